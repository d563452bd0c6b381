// Try one row, and show the calls that would do the same.

import { root } from "./api.js";
import { element, percent } from "./elements.js";
import { send, STAY } from "./forms.js";

const MOST_SHOWN = 8;

function rowOf(form) {
  // 8.500 stays text, for the model to judge: its training file may have meant 8500.
  const cell = ({ value, dataset }) =>
    value.trim() === ""
      ? null
      : dataset.type === "number" && isFinite(value) && !/\.\d\d0$/.test(value)
        ? Number(value)
        : value;
  return Object.fromEntries(
    [...form.querySelectorAll("[data-key]")].map((input) => [input.dataset.key, cell(input)]),
  );
}

function bars(rows) {
  const line = ([name, bar, text]) =>
    element(
      "tr",
      {},
      element("th", {}, name),
      element("td", { className: "bar" }, element("progress", bar)),
      element("td", { className: "number" }, text),
    );
  return element("table", {}, element("tbody", {}, ...rows.map(line)));
}

// The first few pairs of a name and a share, and the sum of the rest.
function abridged(shares, noun) {
  if (shares.length <= MOST_SHOWN) return shares;
  const rest = shares.slice(MOST_SHOWN - 1);
  const sum = rest.reduce((total, [, share]) => total + share, 0);
  return [...shares.slice(0, MOST_SHOWN - 1), [`The other ${rest.length} ${noun}`, sum]];
}

function reasons(label, { baseline, contributions }) {
  const bySize = Object.entries(contributions).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const largest = abridged(bySize, "columns");
  const max = Math.max(Math.abs(largest[0][1]), 0.01);
  const points = (share) =>
    (100 * share).toLocaleString("en", {
      signDisplay: "exceptZero",
      minimumFractionDigits: 1,
      maximumFractionDigits: 1,
    });
  return [
    element("h3", {}, "Reasons"),
    element(
      "p",
      { className: "quiet" },
      `A typical row has a ${percent(baseline)} chance of “${label}”. Each column adds or takes away these points.`,
    ),
    bars(
      largest.map(([name, share]) => [
        name,
        { max, value: Math.abs(share), className: share < 0 ? "against" : "" },
        points(share),
      ]),
    ),
  ];
}

function shown(
  { version, predictions: [label], classes, probabilities: [chances], explanations, warnings = [] },
  rule,
) {
  const likeliest = classes.map((each, place) => [each, chances[place]]).sort((a, b) => b[1] - a[1]);
  const notice = (text, tone = "") => element("p", { className: `notice ${tone}` }, text);
  return [
    element("p", { className: "verdict" }, "Prediction: ", element("strong", {}, String(label))),
    element("p", { className: "quiet" }, `From version ${version}.`),
    ...(likeliest[0][0] === label ? [] : [notice(`“${likeliest[0][0]}” is likelier. ${rule}`)]),
    ...warnings.map(({ column, problem }) =>
      notice(`${column ? `Column “${column}”` : "This row"}: ${problem}. Trust the answer less.`, "warn"),
    ),
    bars(
      abridged(likeliest, "classes").map(([each, value]) => [String(each), { value }, percent(value)]),
    ),
    ...(explanations ? reasons(label, explanations[0]) : []),
  ];
}

function showCalls(form) {
  const [text, row, { model, keyed }] = [
    JSON.stringify,
    rowOf(form),
    document.getElementById("calls").dataset,
  ];
  const body = text({ model, rows: [row] }).replaceAll("'", "'\\''");
  const key = keyed ? ' -H "Authorization: Bearer $TWINSERVE_API_KEY"' : "";
  const cells = Object.entries(row).map(
    ([name, value]) => `${text(name)}: ${value === null ? "None" : text(value)}`,
  );
  document.getElementById("curl").textContent = `curl ${root}predict${key} --json '${body}'`;
  document.getElementById("python").textContent = [
    "from twinserve_client import Client\n",
    `client = Client(${text(root.href.slice(0, -1))})`,
    `answer = client.predict(${text(model)}, [{${cells.join(", ")}}])`,
    "print(answer.predictions)",
  ].join("\n");
}

export function watchRow(form) {
  showCalls(form);
  form.addEventListener("input", () => {
    document.getElementById("answer").replaceChildren();
    showCalls(form);
  });
}

export const actions = {
  async predict(form, { model }) {
    const [output, row] = [document.getElementById("answer"), rowOf(form)];
    output.replaceChildren();
    const answer = await send(form, { model, rows: [row], probabilities: true, explain: true });
    if (JSON.stringify(row) !== JSON.stringify(rowOf(form))) return STAY;
    output.append(...shown(answer, output.dataset.rule));
    output.scrollIntoView({ block: "nearest" });
    return STAY;
  },
};
