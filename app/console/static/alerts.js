// Show a refusal in its form, and point at the fields that it is about.

import { root } from "./api.js";
import { element } from "./elements.js";
import { controlsOf, isTick } from "./values.js";

export function clearAlert(form) {
  form.querySelector("[role=alert]").replaceChildren();
  for (const control of controlsOf(form)) control.removeAttribute("aria-invalid");
}

// A file that was refused has no page yet on which to change a column's type, so its form gains the field.
function offerType(form, column) {
  const template = form.querySelector("template");
  if (!template || controlsOf(form).some((each) => each.dataset.key === column)) return;
  const label = template.content.firstElementChild.cloneNode(true);
  label.firstChild.textContent = `Type of ${column}`;
  label.querySelector("select").dataset.key = column;
  label.classList.add("offered");
  template.before(label);
}

// A message cuts a long name short.
const isQuotedAs = (name, quoted) =>
  name === quoted || (quoted.endsWith("…") && Boolean(name?.startsWith(quoted.slice(0, -1))));

function textsOf(control) {
  if (control.options) return [control.selectedOptions[0]?.text];
  return isTick(control) ? [] : [control.value, ...control.value.split(/[\s,=]+/)];
}

function faultyIn(form, { message, fields = [] }) {
  const controls = controlsOf(form).filter((each) => each.type !== "hidden");
  const isMeant = (control, [name, column]) =>
    `.${control.name}`.endsWith(`.${name}`) && (column == null || isQuotedAs(control.dataset.key, column));
  const named = controls.filter((control) => fields.some((field) => isMeant(control, field)));
  if (named.length) return named;
  // Failing a field's name, the first quoted text that some field holds.
  for (const [, quoted] of message.matchAll(/"([^"]+)"/g)) {
    const holding = controls.filter((control) => textsOf(control).some((each) => isQuotedAs(each, quoted)));
    if (holding.length) return holding;
  }
  return [];
}

export function showAlert(form, refusal) {
  const alert = form.querySelector("[role=alert]");
  alert.textContent = refusal.message;
  if ([401, 403].includes(refusal.status) && !form.querySelector("[type=password]")) {
    alert.append(
      " ",
      element(
        "a",
        { href: `${root}console/key?next=${location.pathname.slice(root.pathname.length)}` },
        "Change key",
      ),
    );
  }
  for (const [name, column] of refusal.fields ?? [])
    if (name === "types" && column != null) offerType(form, column);
  const faulty = faultyIn(form, refusal);
  for (const control of faulty) {
    control.setAttribute("aria-invalid", "true");
    control.closest("details")?.setAttribute("open", "");
  }
  faulty[0]?.focus();
  alert.scrollIntoView({ block: "nearest" });
}
