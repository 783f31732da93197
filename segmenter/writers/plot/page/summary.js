// The table of proteins. It shows a page of rows at a time, so that a whole proteome stays responsive.

const PAGE_ROWS = 100;
const NARROWEST_NAME = 100; // pixels; with less for an id, the table's rows wrap

const decimalPlaces = new Map();
for (const { figures } of proteins) for (const title in figures) decimalPlaces.set(title, figures[title][1]);

// A column with no `format` holds text.
const FIELDS = [
  { title: "#", value: (protein) => protein.number, format: whole },
  { title: "Id", value: (protein) => protein.id, chooses: true },
  { title: "Description", value: (protein) => protein.description },
  { title: "Length", value: (protein) => protein.length, format: whole },
  ...Array.from(decimalPlaces, ([title, decimals]) => ({
    title,
    value: (protein) => protein.figures[title]?.[0] ?? -Number.MAX_VALUE,
    format: (value) => (value === -Number.MAX_VALUE ? "" : value.toFixed(decimals)),
  })),
];

const view = { field: FIELDS[0], ascending: true, first: 0, listed: [], chosen: undefined };

// The first target along the chain, or along the columns of its alignment, so that the rows line up.
function overview(protein) {
  const canvas = html("canvas", { width: 320, height: 28, "aria-hidden": true }), [target] = protein.targets;
  const pen = canvas.getContext("2d"), scale = canvas.width / (protein.width || protein.length);
  const left = (index) => scale * (protein.width ? protein.columns[index] - 1 : index);
  const paint = (first, last, height) => {
    const step = protein.width ? 1 : last - first;
    for (let at = first; at < last; at += step) pen.rect(left(at), (canvas.height - height) / 2, step * scale, height);
    pen.fill();
    pen.beginPath();
  };
  for (const [letter, first, last] of runs(protein.states[0])) {
    pen.fillStyle = target.states[letter].colour;
    paint(first, last, { H: 28, C: 4 }[target.states[letter].family] ?? (letter === target.background ? 4 : 16));
  }
  Object.assign(pen, { globalCompositeOperation: "destination-out", globalAlpha: 0.7 });
  for (const [, first, last] of veiled(protein, target)) paint(first, last, canvas.height);
  return canvas;
}

function cell(field, protein) {
  const value = field.value(protein);
  if (field.format) return html("td", { "data-title": field.title }, field.format(value));
  return html("td", { class: "text", title: value }, field.chooses ? html("button", {}, value) : value);
}

function tableRow(protein) {
  const row = html("tr", {}, ...FIELDS.map((field) => cell(field, protein)), html("td", {}, overview(protein)));
  row.addEventListener("click", () => {
    choose(protein);
    remember();
  });
  return row;
}

function fitTable() {
  const table = byId("summary");
  table.classList.remove("wrapped");
  const isCramped = table.offsetWidth > byId("scroller").clientWidth + 1 || headings[1].offsetWidth < NARROWEST_NAME;
  table.classList.toggle("wrapped", isCramped);
}

function markChosen() {
  const rows = [...byId("summary").tBodies[0].rows];
  rows.forEach((row, n) => row.setAttribute("aria-current", view.listed[view.first + n] === view.chosen));
  return rows[view.listed.indexOf(view.chosen) - view.first];
}

function showPage(first) {
  view.first = first;
  const total = view.listed.length, last = Math.min(first + PAGE_ROWS, total), words = byId("filter").value.trim();
  const range = total ? `${whole(first + 1)} to ${whole(last)} of ${whole(total)}` : "No proteins";
  byId("summary").tBodies[0].replaceChildren(...view.listed.slice(first, last).map(tableRow));
  byId("range").textContent = range;
  byId("listed").textContent = words ? `${range} with the words: ${words}` : range;
  byId("previous").hidden = byId("next").hidden = total <= PAGE_ROWS;
  byId("previous").disabled = first === 0;
  byId("next").disabled = last === total;
  fitTable();
  markChosen();
  byId("scroller").scrollTop = 0;
}

// Only a protein that the filter lists can be drawn; for any other, the first is.
function choose(protein) {
  view.chosen = view.listed.includes(protein) ? protein : view.listed[0];
  byId("missing").textContent = "";
  document.title = view.chosen ? `${view.chosen.id.slice(0, 100)}: predicted structure` : "Predicted structure";
  markChosen();
  showChain(view.chosen);
}

// Turns to the chosen protein's row, and scrolls only the table.
function revealChosen() {
  showPage(PAGE_ROWS * Math.floor(Math.max(0, view.listed.indexOf(view.chosen)) / PAGE_ROWS));
  const scroller = byId("scroller"), row = markChosen()?.getBoundingClientRect();
  if (row) scroller.scrollTop = row.bottom - scroller.getBoundingClientRect().bottom + 2;
}

function relist() {
  const words = byId("filter").value.toLowerCase().split(/\s+/), { field, ascending } = view;
  const compare = field.format ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  view.listed = proteins
    .filter((protein) => words.every((word) => protein.words.includes(word)))
    .sort((a, b) => (ascending ? 1 : -1) * compare(field.value(a), field.value(b)));
  headings.forEach((heading, n) =>
    heading.setAttribute("aria-sort", FIELDS[n] !== field ? "none" : ascending ? "ascending" : "descending"),
  );
}

const headings = FIELDS.map((field) => {
  const heading = html("th", { scope: "col", class: field.format ? "" : "text" }, html("button", {}, field.title));
  heading.addEventListener("click", () => {
    view.ascending = view.field !== field || !view.ascending;
    view.field = field;
    relist();
    showPage(0);
  });
  return heading;
});

function describeRun() {
  const residues = proteins.reduce((sum, protein) => sum + protein.length, 0);
  const models = [...new Set(proteins.map((protein) => protein.model))].filter(Boolean);
  byId("totals").textContent = `${counted(proteins.length, "protein")}, ${counted(residues, "residue")}. ${credit(models)}.`;
  for (const note of document.querySelectorAll("[data-quantity]")) {
    note.hidden = !RUN.targets.some((target) => target.quantity === note.dataset.quantity);
  }
  const [heading, list] = byId("skipped").children, unlisted = RUN.skippedCount - RUN.skipped.length;
  heading.textContent = `${counted(RUN.skippedCount, "record")} skipped`;
  replaceAll(list, [...RUN.skipped, ...(unlisted > 0 ? [`and ${whole(unlisted)} more`] : [])].map((line) => html("li", {}, line)));
  Object.assign(byId("skipped"), { hidden: !RUN.skippedCount, open: RUN.skippedCount <= 3 });
}

byId("summary").tHead.rows[0].append(...headings, html("th", { scope: "col", "aria-label": "Overview" }));
byId("previous").addEventListener("click", () => showPage(view.first - PAGE_ROWS));
byId("next").addEventListener("click", () => showPage(view.first + PAGE_ROWS));
