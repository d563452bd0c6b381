// The training form: say what Train would do before it is pressed.

import { call, Refusal } from "./api.js";
import { element } from "./elements.js";
import { send } from "./forms.js";
import { controlsOf, isChanged, listIn, valuesOf } from "./values.js";

function requestOf({ params: lines = "", ...values }) {
  const request = {
    ...values,
    exclude: values.exclude?.filter((each) => each !== values.target),
    params: {},
    grid: {},
  };
  for (const line of lines.split("\n").filter((each) => each.trim())) {
    const [, name, text] = line.match(/^\s*(\w+)\s*=\s*(\S.*)$/) ?? [];
    if (!name)
      throw new Refusal(`Write "${line}" as a name, = and its values, such as C = 0.5, 2.`, [["params"]]);
    const tried = listIn(text, "params");
    if (tried.length > 1) request.grid[name] = tried;
    else request.params[name] = tried[0];
  }
  return request;
}

// The check reads the whole dataset, so only one is under way at a time.
function keepPlanned(form) {
  const plan = document.getElementById("plan");
  const known = new Set(
    [...document.querySelectorAll("#dataset-warnings p")].map((each) => each.textContent),
  );
  let [isChecking, isStale, checked] = [false, false, ""];
  return async function check() {
    if ((isStale = isChecking)) return;
    const { params, folds, algorithm, metric, decision, ...planned } = valuesOf(form);
    const request = requestOf(planned);
    if (checked === JSON.stringify(request)) return;
    checked = JSON.stringify(request);
    if (!request.target) return plan.replaceChildren();
    plan.ariaBusy = isChecking = true;
    try {
      plan.innerHTML = await call("POST console/training-plan", request);
      for (const each of plan.querySelectorAll("p")) if (known.has(each.textContent)) each.remove();
    } catch ({ message }) {
      plan.replaceChildren(element("p", { className: "notice bad" }, message));
    }
    plan.ariaBusy = isChecking = false;
    if (isStale) check();
  };
}

// Another target gets another name, unless the user has typed one.
function keepNamed(form) {
  const [target, model] = ["target", "model"].map((name) => form.querySelector(`[name=${name}]`));
  const named = (column) =>
    column && column !== (model.dataset.predicts ?? column)
      ? `${model.defaultValue.slice(0, 59)} ${column.slice(0, 40)}`.replace(/[/\\:@?#%]/g, "-")
      : model.defaultValue;
  let suggested = isChanged(model) ? named(target.value) : model.value;
  const rename = () => {
    if (model.value === suggested) model.value = named(target.value);
    suggested = named(target.value);
  };
  target.addEventListener("change", rename);
  rename();
}

// A threshold is for one target's classes.
function keepDecisionApt(form) {
  const [target, tick] = ["target", "decision"].map((name) => form.querySelector(`[name=${name}]`));
  if (!tick) return;
  const offer = () => (tick.closest("p").hidden = tick.disabled = target.value !== tick.dataset.predicts);
  target.addEventListener("change", offer);
  offer();
}

export function watchTraining(form) {
  keepNamed(form);
  keepDecisionApt(form);
  const check = keepPlanned(form);
  document.addEventListener("change", ({ target }) => target.form === form && check());
  check();
}

export function watchColumns(form) {
  const mark = () => form.classList.toggle("changed", controlsOf(form).some(isChanged));
  form.addEventListener("change", mark);
  form.addEventListener("reset", () => form.classList.remove("changed"));
}

export const actions = {
  train(form, values) {
    if (document.querySelector("#columns.changed"))
      throw new Refusal("You have changed a type or the target below. Save the columns first, or undo that.");
    return send(form, requestOf(values));
  },
};
