// The list of segments, and what can be copied and saved.

const ALL_TARGETS = "all"; // no target has this name
let listedTarget = null;

function segmentsOf(output) {
  const { target } = output;
  return runs(output.states).map(([letter, first, last], n) => {
    const masked = target.isMasked ? disordered(shown, first, last).reduce((count, [, from, to]) => count + to - from, 0) : 0;
    return { target, letter, first, last, masked, probability: (output.means[n] / 10_000).toFixed(4) };
  });
}

const listedSegments = () =>
  shown.outputs.filter(({ target }) => [target.name, ALL_TARGETS].includes(byId("target").value)).flatMap(segmentsOf);

// Only the name leads to the residues, so that the rest of the row can be selected as text.
function segmentRow({ target, letter, first, last, masked, probability }) {
  const state = target.states[letter], end = (index) => shown.label(index) || `position ${index + 1}`;
  const name = byId("target").value === ALL_TARGETS ? `${target.title}: ${state.name}` : state.fullName;
  const note = masked ? html("span", { class: "faint" }, masked === last - first ? " (disordered)" : " (partly disordered)") : "";
  const button = html("button", { tabindex: -1 }, name);
  button.addEventListener("click", () => moveTo(first));
  return html(
    "tr",
    {},
    html("td", { class: "text" }, swatch(state), button, note),
    ...[end(first), end(last - 1), last - first, probability].map((value) => html("td", {}, value)),
  );
}

function listSegments() {
  const table = byId("segments");
  byId("copied").textContent = "";
  replaceAll(table.tBodies[0], listedSegments().map(segmentRow));
  byId("segments-scroller").scrollTop = 0;
  makeTabStop(table, table.querySelector("td button"));
}

function showSegments() {
  const choices = shown.targets.map(({ title, name }) => [title, name]);
  if (choices.length > 1) choices.push(["All targets", ALL_TARGETS]);
  byId("target").replaceChildren(...choices.map(([title, name]) => new Option(title, name, false, name === listedTarget)));
  listSegments();
}

// A cell is quoted where its readers need that. Text is also kept from being run as a spreadsheet's formula.
const quoted = (text) => (/["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
const textCell = (text) => quoted(/^\s*[=+\-@]/.test(text) ? `'${text}` : text);
const numberCell = (index) => (/^-?\d+[A-Za-z]?$/.test(shown.label(index)) ? shown.label(index) : textCell(shown.label(index)));

// Each field is [heading, a function from an item to its value].
const tsv = (fields, items) =>
  [fields.map(([heading]) => textCell(heading)), ...items.map((item) => fields.map(([, value]) => value(item)))]
    .map((cells) => `${cells.join("\t")}\n`)
    .join("");

function segmentTable() {
  const fields = [
    ["id", () => textCell(shown.id)],
    ["target", ({ target }) => textCell(target.name)],
    ["state", ({ letter }) => quoted(letter)],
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
  const blocks = shown.outputs.map((output, n) => {
    const { name, classes } = output.target;
    return [
      [n ? name : "state", (at) => quoted(output.states[at])],
      ...(n ? [] : [["confidence", (at) => output.confidence[at]]]),
      ...classes.map((letter) => [`${n ? `${name}_` : ""}p_${letter}`, (at) => output.probability(at, letter).toFixed(2)]),
      ...Array.from(output.values, ([heading, values]) => [heading, (at) => values[at].toFixed(2)]),
    ];
  });
  const places = shown.columns.length ? [["column", (at) => shown.columns[at]]] : [];
  if (shown.numbers.length) places.push(["chain", () => textCell(shown.chain)], ["number", numberCell]);
  blocks.splice(SETTINGS.placesAfter, 0, places);
  fields.push(...blocks.flat());
  if (shown.isTemplated) {
    const templateAt = (at) => shown.templates[shown.leading[at]];
    fields.push(["template", (at) => textCell(templateAt(at)?.name ?? "")], ["identity", (at) => templateAt(at)?.identity ?? ""]);
  }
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
navigateByArrows(byId("segments"));
byId("copy").addEventListener("click", () => copy(segmentTable()));
byId("save-segments").addEventListener("click", () => save(segmentTable(), "text/tab-separated-values", ".segments.tsv"));
byId("save-table").addEventListener("click", () => save(residueTable(), "text/tab-separated-values", ".tsv"));
byId("save-picture").addEventListener("click", () =>
  save(new XMLSerializer().serializeToString(drawPicture(shown, PAPER_COLUMNS)), "image/svg+xml", ".svg"),
);
