// The form that starts a study.

import { Refusal } from "./api.js";
import { send } from "./forms.js";

export const actions = {
  study(form, { sweep, values, targets = {}, ...request }) {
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
      ...request,
      targets: Object.fromEntries(open.map((id) => [id, targets[id]])),
      sweep: sweep ? { [sweep]: values } : {},
    });
  },
};
