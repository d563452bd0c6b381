"use strict";

// Each form names its action. An action calls the API, and what it throws is shown in that form.

// A proxy may serve everything under a sub-path.
const root = new URL(document.body.dataset.root, location);
const visit = (path) => location.assign(root + path);

async function call(method, path, body, headers = {}) {
  headers["X-Twinserve-Console"] = "1"; // Shows that the call is this page's: another site's could not send it.
  if (body && !(body instanceof FormData)) {
    body = JSON.stringify(body);
    headers["Content-Type"] = "application/json";
  }
  const reply = await fetch(root + path, { method, body, headers }).catch(() => {
    throw new Error("The server did not answer. Check that it is running, then try again.");
  });
  const answer = await reply.json().catch(() => ({}));
  if (!reply.ok) throw new Error(answer.detail ?? `The server answered ${reply.status}.`);
  return answer;
}

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const filled = (data) => [...data].filter(([, value]) => value !== "");
const numbersIn = (text) => text.split(",").map((each) => (each.trim() && isFinite(each) ? Number(each) : each));

function rowOf(form) {
  // 8.500 stays text, for the model to judge: its training file may have meant 8500.
  const cell = ({ value, dataset }) =>
    value.trim() === "" ? null : dataset.type === "number" && isFinite(value) && !/\.\d\d0$/.test(value) ? Number(value) : value;
  return Object.fromEntries([...form.querySelectorAll("[data-column]")].map((input) => [input.dataset.column, cell(input)]));
}

const actions = {
  async key(form, data) {
    await call("POST", `console/key?root=${encodeURIComponent(root.pathname)}`, null, { Authorization: `Bearer ${data.get("key").trim()}` });
    location.reload();
  },
  async upload(form, data) {
    const sent = new FormData();
    for (const [name, value] of filled(data)) sent.append(name, value);
    form.querySelector("strong").textContent = data.get("file").name;
    try {
      visit(`console/datasets/${(await call("POST", "datasets", sent)).id}`);
    } catch (error) {
      form.querySelector("details").open = true;
      throw error;
    }
  },
  async train(form, data) {
    const exclude = [...document.querySelectorAll("[data-use]:not(:checked)")].map((box) => box.dataset.use);
    visit(`console/jobs/${(await call("POST", "train", { ...Object.fromEntries(filled(data)), exclude })).id}`);
  },
  async study(form, data) {
    const request = {
      datasets: data.getAll("datasets"),
      algorithms: data.getAll("algorithms"),
      noise: { kind: data.get("kind"), levels: numbersIn(data.get("levels")) },
      folds: Number(data.get("folds")),
      sweep: data.get("swept") ? { [data.get("swept")]: numbersIn(data.get("values")) } : {},
    };
    visit(`console/jobs/${(await call("POST", "studies", request)).id}`);
  },
  async cancel(form) {
    await call("POST", `jobs/${form.dataset.job}/cancel`);
    location.reload();
  },
  async promote(form) {
    await call("PUT", form.dataset.path, { version: Number(form.dataset.version) });
    location.reload();
  },
  async predict(form) {
    const output = form.querySelector("output");
    output.replaceChildren();
    const answer = await call("POST", "predict", { model: form.dataset.model, rows: [rowOf(form)], probabilities: true });
    const likeliest = answer.classes.map((label, place) => [label, answer.probabilities[0][place]]).sort((a, b) => b[1] - a[1]);
    const rows = likeliest.slice(0, 5).map(([label, chance]) =>
      element("tr", {}, element("th", {}, String(label)), element("td", {}, element("progress", { value: chance })),
        element("td", { className: "number" }, `${(100 * chance).toFixed(1)}%`)));
    output.append("Prediction: ", element("strong", {}, String(answer.predictions[0])), element("table", {}, element("tbody", {}, ...rows)));
  },
};

function showCalls(form) {
  const text = JSON.stringify, row = rowOf(form), model = form.dataset.model;
  const body = text({ model, rows: [row] }).replaceAll("'", "'\\''");
  const key = form.dataset.keyed ? ' -H "Authorization: Bearer $TWINSERVE_API_KEY"' : "";
  const cells = Object.entries(row).map(([name, value]) => `${text(name)}: ${value === null ? "None" : text(value)}`);
  document.getElementById("curl").textContent = `curl ${root}predict${key} --json '${body}'`;
  document.getElementById("python").textContent =
    `from twinserve_client import Client\n\nclient = Client(${text(root.href.slice(0, -1))})\nclient.predict(${text(model)}, [{${cells.join(", ")}}])`;
}

function follow(bar) {
  const events = new EventSource(`${root}jobs/${bar.dataset.follow}/events`);
  events.onmessage = ({ data }) => {
    const { finished_at, progress } = JSON.parse(data);
    if (finished_at) {
      events.close();
      location.reload();
    }
    Object.assign(bar, { max: progress.total, value: progress.done });
    document.getElementById("stage").textContent = `${progress.stage}: ${progress.done} of ${progress.total}`;
  };
}

for (const form of document.querySelectorAll("form[data-action]")) {
  // A field called "dataset" hides the form's own `dataset`.
  const action = form.getAttribute("data-action");
  const alert = form.querySelector("[role=alert]") ?? form.appendChild(element("p", { role: "alert" }));
  const button = form.querySelector("button");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const hadFocus = document.activeElement === button;
    alert.textContent = "";
    button.disabled = true;
    await actions[action](form, new FormData(form)).catch((error) => (alert.textContent = error.message));
    button.disabled = false;
    if (hadFocus) button.focus();
  });
  if (action === "predict") {
    showCalls(form);
    form.addEventListener("input", () => showCalls(form));
  }
}
for (const zone of document.querySelectorAll(".drop")) {
  const input = zone.querySelector("input");
  input.addEventListener("change", () => input.files.length && input.form.requestSubmit());
  for (const name of ["dragenter", "dragleave", "drop"]) {
    zone.addEventListener(name, () => zone.classList.toggle("over", name === "dragenter"));
  }
}
document.querySelectorAll("[data-follow]").forEach(follow);
