// Give each part of a page its behaviour.

import * as access from "./access.js";
import * as files from "./files.js";
import { connect } from "./forms.js";
import { follow } from "./jobs.js";
import { countChanges, moveTo, remember } from "./memory.js";
import * as predict from "./predict.js";
import * as rollout from "./rollout.js";
import * as studies from "./studies.js";
import * as suspects from "./suspects.js";
import { labelCells } from "./tables.js";
import * as threshold from "./threshold.js";
import * as training from "./training.js";

const actions = Object.assign(
  {},
  ...[access, files, predict, rollout, studies, suspects, threshold, training].map((each) => each.actions),
);

const behaviours = {
  "form[data-call]": (form) => connect(form, actions[form.getAttribute("data-action")]),
  "form[data-remember]": remember,
  details: countChanges,
  "table.stacked": labelCells,
  "[data-opens]": (button) => button.addEventListener("click", () => button.nextElementSibling.showModal()),
  "[data-closes]": (button) => button.addEventListener("click", () => button.closest("dialog").close()),
  "[data-goes]": (select) =>
    select.addEventListener("change", () => moveTo(`?${new URLSearchParams(new FormData(select.form))}`)),
  ".drop": files.watchDrop,
  "#train": training.watchTraining,
  "#columns": training.watchColumns,
  "[data-follow]": follow,
  "[data-action=predict]": predict.watchRow,
  "[data-points]": threshold.watchThreshold,
  "[data-action=study]": studies.watchStudy,
  "[data-action=mend]": suspects.watchReview,
};
for (const [selector, give] of Object.entries(behaviours)) document.querySelectorAll(selector).forEach(give);

// A page that the browser kept for Back would show old data, with the last action's choices in its forms.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
