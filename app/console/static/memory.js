// Keep a form's choices through a reload and Back. A new visit starts afresh, and no choice is out of sight.

import { controlsOf, isChanged, isTick } from "./values.js";

const keyOf = (control) =>
  JSON.stringify([control.name, control.dataset.key, isTick(control) && control.value]);

export function remember(form, place) {
  const kept = new Map(history.state?.[place]);
  for (const control of controlsOf(form).filter((each) => kept.has(keyOf(each)))) {
    control[isTick(control) ? "checked" : "value"] = kept.get(keyOf(control));
    control.closest("details")?.setAttribute("open", "");
  }
  document.addEventListener("change", ({ target }) => {
    if (target.form !== form) return;
    const changed = controlsOf(form).filter((each) => each.name && isChanged(each));
    history.replaceState(
      {
        ...history.state,
        [place]: changed.map((each) => [keyOf(each), isTick(each) ? each.checked : each.value]),
      },
      "",
    );
  });
}

// Show this page at another address, such as that of a dataset's revision, with the choices made so far.
export function moveTo(address) {
  history.replaceState(history.state, "", address);
  location.reload();
}

export function countChanges(details) {
  const count = () => {
    const changed = [...details.querySelectorAll("input, select, textarea")].filter(isChanged).length;
    details.querySelector("summary").dataset.changed = changed ? `${changed} set` : "";
  };
  for (const event of ["change", "toggle"]) details.addEventListener(event, count);
}
