// The form that starts a study.

import { call, Refusal } from "./api.js";
import { element } from "./elements.js";
import { send } from "./forms.js";

// Suggest the columns that every ticked dataset has.
export function watchStudy(form) {
  const known = {};
  const namesIn = (id) =>
    (known[id] ??= call(`GET datasets/${id}`).then(
      ({ columns }) => columns.map((each) => each.name),
      () => [],
    ));
  form.querySelector("details").addEventListener("focusin", async () => {
    const ticked = [...form.querySelectorAll("[name=datasets]:checked")];
    const [first = [], ...others] = await Promise.all(ticked.map((each) => namesIn(each.value)));
    const shared = first.filter((name) => others.every((each) => each.includes(name)));
    form.querySelector("datalist").replaceChildren(...shared.map((value) => element("option", { value })));
  });
}

export const actions = {
  study(form, { sweep, values, looks, targets = {}, ...request }) {
    for (const name of ["datasets", "algorithms"])
      if (!request[name].length) throw new Refusal(`Tick one or more ${name}.`, [[name]]);
    if (values && !sweep)
      throw new Refusal("Choose the “Parameter to sweep”, or clear “Its values”.", [["sweep"]]);
    if (sweep && !values) throw new Refusal(`Give “Its values” for ${sweep}, or sweep none.`, [["values"]]);
    const open = request.datasets.filter((id) => form.querySelector(`[data-key="${id}"]`));
    const unnamed = open.filter((id) => !targets[id]);
    if (unnamed.length)
      throw new Refusal(
        "Choose the “Column to predict” of each ticked dataset.",
        unnamed.map((id) => ["targets", id]),
      );
    return send(form, {
      ...(looks ? {} : { group: false, time: false }),
      ...request,
      targets: Object.fromEntries(open.map((id) => [id, targets[id]])),
      sweep: sweep ? { [sweep]: values } : {},
    });
  },
};
