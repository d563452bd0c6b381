// Choose a file, and upload it with its reading options.

import { clearAlert } from "./alerts.js";
import { call, Refusal, step } from "./api.js";
import { send } from "./forms.js";

const chosen = new WeakMap();
const storedChoice = (form) => form.querySelector("[name=dataset], [name=append]");

function choose(zone, file) {
  const { form } = zone.querySelector("input");
  // Options that were set for one file must not be used on another.
  if (chosen.has(form) && chosen.get(form).name !== file?.name) {
    for (const each of form.querySelectorAll(".offered")) each.remove();
    for (const each of form.querySelectorAll("[name^='upload.']")) each.value = "";
    form.querySelector("details")?.dispatchEvent(new Event("change"));
  }
  if (file) chosen.set(form, file);
  else chosen.delete(form);
  zone.querySelector("strong").textContent = file?.name ?? zone.querySelector("input").ariaLabel;
  clearAlert(form);
}

export function watchDrop(zone) {
  const input = zone.querySelector("input");
  const stored = storedChoice(input.form);
  stored?.addEventListener("change", () => choose(zone, null));
  input.addEventListener("change", () => {
    if (!input.files.length) return;
    choose(zone, input.files[0]);
    // Or the same file, chosen again, would be no change.
    input.value = "";
    if (stored) stored.value = "";
    if ("atOnce" in input.dataset) input.form.requestSubmit();
  });
  for (const name of ["dragenter", "dragleave", "drop"])
    zone.addEventListener(name, () => zone.classList.toggle("over", name === "dragenter"));
}

async function sendFile(form, request, options) {
  const file = chosen.get(form);
  if (!file) throw new Refusal("Choose a file first.");
  // A browser will not read a file that has changed since it was chosen.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Refusal(`${file.name} has changed since you chose it. Drop it or choose it again.`);
    });
  const body = new FormData();
  for (const [name, value] of Object.entries(options))
    body.append(name, typeof value === "object" ? JSON.stringify(value) : value);
  body.append("file", file);
  const bar = form.querySelector(".drop progress");
  // With no value, the bar shows that the server is still reading.
  const onProgress = ({ loaded, total }) =>
    loaded < total ? (bar.value = loaded / total) : bar.removeAttribute("value");
  bar.hidden = false;
  return call(request, body, { onProgress }).finally(() => (bar.hidden = true));
}

// The file gets a name of its own, so that it never becomes the newest dataset of a name in use.
async function withSource(form, { upload, ...values }, purpose, options = {}) {
  const field = storedChoice(form).name;
  if (values[field]) return send(form, values);
  const stem = chosen
    .get(form)
    ?.name.replace(/[/\\:@?#%]/g, "-")
    .slice(0, 80);
  const { id } = await sendFile(form, "POST datasets", {
    ...upload,
    ...options,
    name: `${stem} (${purpose})`,
  });
  return send(form, { ...values, [field]: id }).catch(async (refusal) => {
    await call(`DELETE datasets/${id}`);
    throw refusal;
  });
}

export const actions = {
  upload: (form, { upload = {} }) => sendFile(form, "POST datasets", upload),
  importModel: (form, { name }) => sendFile(form, `POST models/${step(name, "name")}/artifact`, {}),
  reread: (form, { options = {} }) => send(form, { options }),
  async append(form, values) {
    const revision = await withSource(form, values, "appended");
    if (!values.append) await call(`DELETE datasets/${revision.lineage.at(-1).appended}`);
    return revision;
  },
  score: (form, values) => withSource(form, values, "for scoring", { as_written: true }),
  compare(form, values) {
    if (!values.models.length) throw new Refusal("Tick one or more versions.", [["models"]]);
    return withSource(form, values, "for comparing");
  },
};
