// The list of segments, and what can be copied and saved.

const ALL_TARGETS = "all targets";
let listedTarget = "";

function segmentsOf(output) {
  const { target } = output;
  return runs(output.states).map(([letter, first, last]) => {
    let sum = 0;
    for (let index = first; index < last; index++) sum += output.probability(index, letter);
    const hidden = veiled(shown, target, first, last).reduce((count, [, from, to]) => count + to - from, 0);
    return { target, letter, first, last, hidden, probability: (sum / (last - first)).toFixed(2) };
  });
}

const listedSegments = () =>
  shown.outputs.filter(({ target }) => [target.name, ALL_TARGETS].includes(byId("target").value)).flatMap(segmentsOf);

function segmentRow({ target, letter, first, last, hidden, probability }) {
  const state = target.states[letter], end = (index) => shown.label(index) || `position ${index + 1}`;
  const name = byId("target").value === ALL_TARGETS ? `${target.name}: ${state.name}` : state.name;
  const note = hidden ? html("span", { class: "faint" }, hidden === last - first ? " (disordered)" : " (partly disordered)") : "";
  const row = html(
    "tr",
    {},
    html("td", { class: "text" }, swatch(state), html("button", {}, name), note),
    ...[end(first), end(last - 1), last - first, probability].map((value) => html("td", {}, value)),
  );
  row.addEventListener("click", () => moveTo(first));
  return row;
}

function showSegments() {
  const names = shown.targets.map((target) => target.name);
  if (names.length > 1) names.push(ALL_TARGETS);
  byId("target").replaceChildren(...names.map((name) => new Option(name, name, false, name === listedTarget)));
  byId("copied").textContent = "";
  replaceAll(byId("segments").tBodies[0], listedSegments().map(segmentRow));
}

// A cell that a spreadsheet will not run as a formula, quoted where its readers need that.
function textCell(value) {
  const text = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
const numberCell = (index) => (/^-?\d+[A-Za-z]?$/.test(shown.label(index)) ? shown.label(index) : textCell(shown.label(index)));

// Each field is [heading, a function from an item to its value].
const tsv = (fields, items) =>
  [fields.map(([heading]) => heading), ...items.map((item) => fields.map(([, value]) => value(item)))]
    .map((cells) => `${cells.join("\t")}\n`)
    .join("");

function segmentTable() {
  const fields = [
    ["id", () => textCell(shown.id)],
    ["target", ({ target }) => target.name],
    ["state", ({ letter }) => letter],
    ["start", ({ first }) => first + 1],
    ["end", ({ last }) => last],
    ["length", ({ first, last }) => last - first],
    ["mean_probability", ({ probability }) => probability],
  ];
  if (shown.columns.length) {
    fields.push(["start_column", ({ first }) => shown.columns[first]], ["end_column", ({ last }) => shown.columns[last - 1]]);
  }
  if (shown.numbers.length) {
    fields.push(
      ["chain", () => textCell(shown.chain)],
      ["start_number", ({ first }) => numberCell(first)],
      ["end_number", ({ last }) => numberCell(last - 1)],
    );
  }
  return tsv(fields, listedSegments());
}

function residueTable() {
  const fields = [["id", () => textCell(shown.id)], ["position", (at) => at + 1], ["residue", (at) => shown.sequence[at]]];
  shown.outputs.forEach((output, n) => {
    const { name, classes, quantity } = output.target;
    fields.push([n ? name : "state", (at) => output.states[at]]);
    if (n === 0) fields.push(["confidence", (at) => output.confidence[at]]);
    for (const letter of classes) fields.push([`${n ? `${name}_` : ""}p_${letter}`, (at) => output.probability(at, letter).toFixed(2)]);
    if (quantity) fields.push([quantity, (at) => output.quantityAt(output.expected(at))]);
  });
  if (shown.columns.length) fields.push(["column", (at) => shown.columns[at]]);
  if (shown.numbers.length) fields.push(["chain", () => textCell(shown.chain)], ["number", numberCell]);
  return tsv(fields, Array.from(shown.sequence, (_, at) => at));
}

function save(text, type, ending) {
  const stem = shown.id.slice(0, 120).replace(/^[.-]|[^A-Za-z0-9._-]/g, "_") || "_";
  const address = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href: address, download: stem + ending }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

// Unlike navigator.clipboard, this also works on a page served without HTTPS.
function copy(text) {
  const supply = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", supply);
  byId("copied").textContent = isCopied ? "Copied." : "The browser would not copy; save the segments instead.";
}

byId("segments").tHead.rows[0].append(
  ...["State", "Start", "End", "Length", "Probability"].map((title, n) => html("th", { scope: "col", class: n ? "" : "text" }, title)),
);
byId("target").addEventListener("change", (event) => {
  listedTarget = event.target.value;
  replaceAll(byId("segments").tBodies[0], listedSegments().map(segmentRow));
  byId("copied").textContent = "";
});
byId("copy").addEventListener("click", () => copy(segmentTable()));
byId("save-segments").addEventListener("click", () => save(segmentTable(), "text/tab-separated-values", ".segments.tsv"));
byId("save-table").addEventListener("click", () => save(residueTable(), "text/tab-separated-values", ".tsv"));
byId("save-picture").addEventListener("click", () =>
  save(new XMLSerializer().serializeToString(drawPicture(shown, PAPER_COLUMNS)), "image/svg+xml", ".svg"),
);
