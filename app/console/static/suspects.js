// Review suspect rows, and make a revision of the choices.

import { Refusal } from "./api.js";
import { send } from "./forms.js";

export function watchReview(form) {
  const count = () => {
    const ticked = (choice) => form.querySelectorAll(`[value=${choice}]:checked`).length;
    document.getElementById("tally").textContent =
      `${ticked("accept")} accepted, ${ticked("keep")} rejected, ${ticked("drop")} to drop.`;
  };
  form.addEventListener("change", count);
  count();
}

export const actions = {
  mend(form, { target }) {
    const rows = (choice) =>
      [...form.querySelectorAll(`[value=${choice}]:checked`)].map(
        (each) => each.closest("[data-row]").dataset,
      );
    const labels = Object.fromEntries(
      rows("accept").map(({ row, suggested }) => [row, JSON.parse(suggested)]),
    );
    const drop = rows("drop").map(({ row }) => Number(row));
    if (!rows("accept").length && !drop.length)
      throw new Refusal("Nothing would change. Accept a suggestion or drop a row first.");
    return send(form, { labels, drop, target });
  },
};
