// A form's fields as the body of its call. A name is a path, such as "noise.levels", and `data-key` is one more step.

import { Refusal } from "./api.js";

// A field called "elements" or "dataset" would hide the form's own property of that name.
export const controlsOf = (form) =>
  [...document.querySelectorAll("input, select, textarea")].filter((each) => each.form === form);

export const isTick = (control) => ["checkbox", "radio"].includes(control.type);

export function isChanged(control) {
  if (isTick(control)) return control.checked !== control.defaultChecked;
  if (control.options)
    return (
      control.selectedIndex !==
      Math.max(
        [...control.options].findIndex((each) => each.defaultSelected),
        0,
      )
    );
  return control.value !== control.defaultValue;
}

export function listIn(text, name) {
  // Such as the weight of each class.
  if (text.includes("{"))
    try {
      return JSON.parse(`[${text}]`);
    } catch {
      throw new Refusal(`Write ${text} with each name in quotes, such as {"yes": 3, "no": 1}.`, [[name]]);
    }
  const parts = text.split(/[\s;]+/).map((each) => each.replace(/^,|,$/g, ""));
  const unclear = parts.find((each) => /^\d+,\d+$/.test(each));
  if (unclear)
    throw new Refusal(
      `Write ${unclear} as ${unclear.replace(",", ".")} for one number, or as ${unclear.replace(",", ", ")} for two.`,
      [[name]],
    );
  const typed = (each) =>
    isFinite(each) ? Number(each) : /^(true|false|null)$/.test(each) ? JSON.parse(each) : each;
  return parts
    .flatMap((each) => each.split(","))
    .filter(Boolean)
    .map((each) => typed(each.replaceAll('"', "")));
}

function valueOf(control, earlier) {
  const { as } = control.dataset;
  if (as === "ticked" || as === "unticked")
    return [...(earlier ?? []), ...(control.checked === (as === "ticked") ? [control.value] : [])];
  if (as === "json") return JSON.parse(control.value);
  if (control.type === "checkbox") return control.checked;
  if (as === "list") return listIn(control.value, control.name);
  if (as === "percent") return control.valueAsNumber / 100;
  return control.type === "number" ? control.valueAsNumber : control.value;
}

export function valuesOf(form) {
  // With no prototype, since a column may be called "constructor".
  const values = Object.create(null);
  for (const control of controlsOf(form)) {
    const isLeftOut =
      control.matches(":disabled, :is([type=radio], [type=checkbox][data-as=json]):not(:checked)") ||
      ("ifChanged" in control.dataset && !isChanged(control));
    if (!control.name || control.value === "" || isLeftOut) continue;
    const path = [...control.name.split("."), ...("key" in control.dataset ? [control.dataset.key] : [])];
    const last = path.pop();
    const parent = path.reduce((above, name) => (above[name] ??= Object.create(null)), values);
    parent[last] = valueOf(control, parent[last]);
  }
  return values;
}
