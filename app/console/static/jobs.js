// Follow a job until it ends.

import { root } from "./api.js";

// The stream is closed for good if the job was removed or the key revoked. The page then says which.
const RETRY_MILLISECONDS = 3000;

export function follow(bar) {
  const events = new EventSource(`${root}jobs/${bar.dataset.follow}/events`);
  events.onerror = () =>
    events.readyState === EventSource.CLOSED && setTimeout(() => location.reload(), RETRY_MILLISECONDS);
  events.onmessage = ({ data }) => {
    const {
      state,
      finished_at,
      progress: { stage, done, total },
    } = JSON.parse(data);
    if (finished_at) {
      events.close();
      return location.reload();
    }
    if (done) Object.assign(bar, { max: total, value: done });
    Object.assign(document.getElementById("state"), { textContent: state, className: `badge ${state}` });
    document.getElementById("stage").textContent =
      state === "queued"
        ? "Waiting for a free worker."
        : `${stage === "queued" ? "Running" : stage[0].toUpperCase() + stage.slice(1)}: ${done} of ${total} done.`;
  };
}
