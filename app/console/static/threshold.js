// Move along the precision and recall curve, and turn the choice into a decision.

import { percent } from "./elements.js";
import { send } from "./forms.js";

export function watchThreshold(slider) {
  const points = JSON.parse(slider.dataset.points);
  const [aim, amount] = ["aim", "amount"].map((name) => slider.form.querySelector(`[name=${name}]`));
  const mark = () => {
    const point = points[slider.value];
    const marker = document.getElementById("marker");
    marker.setAttribute("cx", `${100 * point.recall}%`);
    marker.setAttribute("cy", `${100 * (1 - point.precision)}%`);
    for (const each of document.querySelectorAll("[data-shows]")) {
      const value = point[each.dataset.shows];
      each.textContent = each.dataset.shows === "lift" ? `${value.toFixed(1)}×` : percent(value);
    }
    slider.ariaValueText = percent(point.threshold);
  };
  const copy = () => {
    // No probability is above 100%.
    amount.max = aim.value === "threshold" ? 99.9999 : 100;
    amount.value = Math.min(Number((100 * points[slider.value][aim.value]).toPrecision(4)), amount.max);
  };
  slider.addEventListener("input", () => (mark(), copy()));
  aim.addEventListener("change", copy);
  amount.addEventListener("input", () => {
    const gaps = points.map((each) => Math.abs(100 * each[aim.value] - amount.value));
    slider.value = gaps.indexOf(Math.min(...gaps));
    mark();
  });
  mark();
  copy();
}

export const actions = {
  decide: (form, { aim, amount, decision, promote }) =>
    send(form, { decision: { ...decision, [aim]: amount }, promote }).catch((refusal) => {
      throw Object.assign(refusal, { fields: [["amount"]] });
    }),
};
