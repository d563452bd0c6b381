// Aliases, canaries and outcomes.

import { call, Refusal, root, step } from "./api.js";
import { send, STAY } from "./forms.js";
import { labelCells } from "./tables.js";

export const actions = {
  // A canary is set together with the live version, which another tab may have changed since this page was read.
  async canary(form, values) {
    const { version } = await call(
      form
        .getAttribute("data-call")
        .replace("PUT", "GET")
        .replace(/\/aliases\/live$/, ""),
    );
    if (version !== values.version)
      throw new Refusal(`Version ${version} has gone live since this page was opened. Reload it first.`);
    return send(form, values);
  },
  alias(form, { alias, version }) {
    if (alias === "live")
      throw new Refusal("To change the live version, press Promote or Roll back above.", [["alias"]]);
    return call(form.getAttribute("data-call").replace(/[^/]+$/, step(alias, "alias")), { version });
  },
  async outcomes(form, { ids: text }) {
    const pairs = text.split("\n").flatMap((line, place) => {
      const [, id, label] = line.match(/^(.+?)\t(.+)$/) ?? line.match(/^(.+?)[,;](.+)$/) ?? [];
      if (line.trim() && !id)
        throw new Refusal(`Line ${place + 1} needs an id and a class, with a comma or a tab between them.`, [
          ["ids"],
        ]);
      return id ? [[id.trim(), label.trim()]] : [];
    });
    const { matched, duplicate, unknown } = await send(form, {
      ids: pairs.map(([id]) => id),
      labels: pairs.map(([, label]) => label),
    });
    const page = new DOMParser().parseFromString(
      await call(`GET ${location.pathname.slice(root.pathname.length)}`),
      "text/html",
    );
    document.getElementById("performance").replaceWith(page.getElementById("performance"));
    document.querySelectorAll("#performance table").forEach(labelCells);
    form.querySelector("textarea").value = "";
    form.querySelector("output").textContent =
      `${matched} matched a prediction, ${duplicate} replaced an earlier outcome, and ${unknown} had an unknown id.`;
    return STAY;
  },
};
