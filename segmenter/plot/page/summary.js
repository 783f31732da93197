// The table of proteins. It shows a page of rows at a time, so that a whole proteome stays responsive.

const PAGE_ROWS = 100;

const proteins = Array.from(document.querySelectorAll("script.protein"), (element, index) => {
  const protein = JSON.parse(element.textContent), length = protein.states.length;
  const counts = Object.fromEntries(FAMILIES.map((family) => [family, 0]));
  let confidence = 0;
  for (const run of protein.states.matchAll(/(.)\1*/g)) counts[STATES[run[1]].family] += run[0].length;
  for (let at = 0; at < length; at++) confidence += protein.confidence.charCodeAt(at) - 48;
  return { ...protein, number: index + 1, length, counts, meanConfidence: confidence / length };
});

const whole = (value) => value.toLocaleString("en");
const tenths = (value) => value.toFixed(1);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// A column with no `format` holds text.
const FIELDS = [
  { title: "#", value: (protein) => protein.number, format: whole },
  { title: "Id", value: (protein) => protein.id, chooses: true },
  { title: "Description", value: (protein) => protein.description },
  { title: "Length", value: (protein) => protein.length, format: whole },
  ...FAMILIES.map((family) => ({
    title: `${capitalised(STATES[family].name)} %`,
    value: (protein) => (100 * protein.counts[family]) / protein.length,
    format: tenths,
  })),
  { title: "Confidence", value: (protein) => protein.meanConfidence, format: tenths },
];

const view = { field: FIELDS[0], ascending: true, first: 0, listed: proteins, chosen: proteins[0] };

function overview(protein) {
  const canvas = html("canvas", { width: 320, height: 28, "aria-hidden": true });
  const pen = canvas.getContext("2d"), scale = canvas.width / protein.length;
  for (const run of protein.states.matchAll(/(.)\1*/g)) {
    const height = { H: 28, E: 16, C: 4 }[STATES[run[1]].family];
    pen.fillStyle = STATES[run[1]].colour;
    pen.fillRect(run.index * scale, (canvas.height - height) / 2, run[0].length * scale, height);
  }
  return canvas;
}

function cell(field, protein) {
  const value = field.value(protein);
  if (field.format) return html("td", {}, field.format(value));
  return html("td", { class: "text", title: value }, field.chooses ? html("button", {}, value) : value);
}

function tableRow(protein) {
  const cells = FIELDS.map((field) => cell(field, protein));
  const row = html("tr", { "aria-current": protein === view.chosen }, ...cells, html("td", {}, overview(protein)));
  row.addEventListener("click", () => {
    view.chosen = protein;
    for (const other of row.parentNode.children) other.setAttribute("aria-current", other === row);
    showChain(protein);
  });
  return row;
}

function showPage(first) {
  view.first = first;
  const total = view.listed.length, last = Math.min(first + PAGE_ROWS, total);
  byId("summary").tBodies[0].replaceChildren(...view.listed.slice(first, last).map(tableRow));
  byId("range").textContent = total ? `${whole(first + 1)} to ${whole(last)} of ${whole(total)}` : "No proteins";
  byId("previous").hidden = byId("next").hidden = total <= PAGE_ROWS;
  byId("previous").disabled = first === 0;
  byId("next").disabled = last === total;
  byId("scroller").scrollTop = 0;
}

function relist() {
  const wanted = byId("filter").value.trim().toLowerCase(), { field, ascending } = view;
  const compare = field.format ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  view.listed = proteins
    .filter((protein) => `${protein.id} ${protein.description}`.toLowerCase().includes(wanted))
    .sort((a, b) => (ascending ? 1 : -1) * compare(field.value(a), field.value(b)));
  headings.forEach((heading, n) =>
    heading.setAttribute("aria-sort", FIELDS[n] !== field ? "none" : ascending ? "ascending" : "descending"),
  );
  showPage(0);
}

const headings = FIELDS.map((field) => {
  const heading = html("th", { scope: "col", class: field.format ? "" : "text" }, html("button", {}, field.title));
  heading.addEventListener("click", () => {
    view.ascending = view.field !== field || !view.ascending;
    view.field = field;
    relist();
  });
  return heading;
});

byId("summary").tHead.rows[0].append(...headings, html("th", { scope: "col", class: "text" }, "Structure"));
byId("filter").addEventListener("input", relist);
byId("previous").addEventListener("click", () => showPage(view.first - PAGE_ROWS));
byId("next").addEventListener("click", () => showPage(view.first + PAGE_ROWS));
const residues = proteins.reduce((sum, protein) => sum + protein.length, 0);
byId("totals").textContent = `${counted(proteins.length, "protein")}, ${counted(residues, "residue")};`;
relist();
if (view.chosen) showChain(view.chosen);
