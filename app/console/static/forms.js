// Send a form to the API, and go on to the page that it names.

import { clearAlert, showAlert } from "./alerts.js";
import { call, root } from "./api.js";
import { moveTo } from "./memory.js";
import { valuesOf } from "./values.js";

// An action returns this to stay on the page.
export const STAY = Symbol();

export const send = (form, values) =>
  call(form.getAttribute("data-call"), Object.keys(values).length ? values : null);

function goOn(form, reply) {
  const then = form.getAttribute("data-then");
  if (then === null) return location.reload();
  const address = root + then.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(reply[name]));
  if (form.hasAttribute("data-in-place")) moveTo(address + location.search);
  else location.assign(address);
}

export function connect(form, action = send) {
  let isBusy = false;
  const setBusy = (busy) => form.setAttribute("aria-busy", (isBusy = busy));
  form.addEventListener("input", ({ target }) => target.removeAttribute("aria-invalid"));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy) return;
    clearAlert(form);
    setBusy(true);
    try {
      const reply = await action(form, valuesOf(form));
      if (reply !== STAY) return goOn(form, reply);
    } catch (refusal) {
      showAlert(form, refusal);
    }
    setBusy(false);
  });
}
