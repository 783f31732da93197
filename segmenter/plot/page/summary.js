// The table of proteins. It shows a page of rows at a time, so that a whole proteome stays responsive.

const PAGE_ROWS = 100;
const NARROWEST_NAME = 100; // pixels; with less for an id, the table's rows wrap

// A column with no `format` holds text. More are added as the proteins that have them load.
const fields = [], headings = [];

// `picked` is the protein that the reader asked for, and `chosen` the one that is drawn. They differ while
// a filter leaves the first out.
const view = { sort: "#", ascending: true, first: 0, rows: [], listed: [], picked: undefined, chosen: undefined };

function addField(field) {
  const heading = html("th", { scope: "col", class: field.format ? "" : "text" }, html("button", {}, field.title));
  heading.addEventListener("click", () => {
    view.ascending = view.sort !== field.title || !view.ascending;
    view.sort = field.title;
    relist();
    showPage(0);
    remember();
  });
  fields.push(field);
  headings.push(heading);
  byId("summary").tHead.rows[0].lastChild.before(heading);
  view.rows = [];
}

function addFieldsOf({ cells, groups }) {
  for (const [title, cell] of Object.entries(cells)) {
    if (fields.some((field) => field.title === title)) continue;
    if (typeof cell === "string") addField({ title, value: (protein) => protein.cells[title] ?? "" });
    else {
      const format = (value) => (value === -Number.MAX_VALUE ? "" : value.toFixed(cell[1]));
      addField({ title, value: (protein) => protein.cells[title]?.[0] ?? -Number.MAX_VALUE, format });
    }
  }
  groups.forEach(offerGroup);
}

function offerGroup(name) {
  const menu = byId("group"), others = [...menu.options].slice(1);
  if (others.some((option) => option.value === name)) return;
  menu.add(new Option(name, name), others.find((option) => option.value > name));
  menu.hidden = byId("types").hidden = false;
}

// The first target along the chain, or along the columns of its alignment, so that the rows line up.
function overview(protein) {
  const [target] = protein.targets, width = protein.width || protein.length, outlines = new Map();
  const outline = (first, last, height) => {
    const step = protein.width ? 1 : last - first;
    let d = "";
    for (let at = first; at < last; at += step) {
      d += `M${protein.width ? protein.columns[at] - 1 : at},${(14 - height) / 2}h${step}v${height}h${-step}Z`;
    }
    return d;
  };
  for (const [letter, first, last] of runs(protein.states)) {
    const { colour, family } = target.states[letter], isPlain = letter === target.background || isLoop(target, letter);
    outlines.set(colour, (outlines.get(colour) ?? "") + outline(first, last, { H: 14, C: 2 }[family] ?? (isPlain ? 2 : 8)));
  }
  const masked = (target.isMasked ? disordered(protein) : []).map(([, first, last]) => outline(first, last, 14));
  return svg(
    "svg",
    { viewBox: `0 0 ${width} 14`, preserveAspectRatio: "none", "aria-hidden": true },
    ...Array.from(outlines, ([colour, d]) => svg("path", { d, fill: colour })),
    svg("path", { d: masked.join(""), opacity: 0.7 }),
  );
}

function cell(field, protein) {
  const value = field.value(protein);
  if (field.format) return html("td", { "data-title": field.title }, field.format(value));
  if (!field.isName) return html("td", { class: "text", "data-title": field.title }, value);
  return html("td", { class: "text name", title: value }, field.chooses ? html("button", { tabindex: -1 }, value) : value);
}

function tableRow(protein) {
  const row = html("tr", {}, ...fields.map((field) => cell(field, protein)), html("td", {}, overview(protein)));
  row.addEventListener("click", () => {
    awaited = null;
    view.picked = protein;
    choose();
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
  const table = byId("summary"), rows = [...table.tBodies[0].rows], own = rows[view.rows.indexOf(view.chosen)];
  for (const row of rows) row.setAttribute("aria-current", row === own);
  makeTabStop(table, (own ?? rows[0])?.querySelector("button"));
  return own;
}

// Rows that have not changed are left alone, with their focus and their place, as more proteins load.
function fillPage() {
  const { first } = view, total = view.listed.length, last = Math.min(first + PAGE_ROWS, total);
  const range = total > first ? `${whole(first + 1)} to ${whole(last)} of ${whole(total)}` : "No proteins";
  const wanted = view.listed.slice(first, last), [body] = byId("summary").tBodies;
  let kept = 0;
  while (kept < wanted.length && wanted[kept] === view.rows[kept]) kept++;
  [...body.rows].slice(kept).forEach((row) => row.remove());
  body.append(...wanted.slice(kept).map(tableRow));
  view.rows = wanted;
  const words = byId("filter").value.trim();
  byId("range").textContent = range;
  byId("listed").textContent = [range, byId("group").value, words && `with the words: ${words}`].filter(Boolean).join(", ");
  byId("previous").hidden = byId("next").hidden = total <= PAGE_ROWS;
  byId("previous").disabled = first === 0;
  byId("next").disabled = last === total;
  fitTable();
  markChosen();
}

function showPage(first) {
  view.first = first;
  fillPage();
  byId("scroller").scrollTop = 0;
}

// If the filter leaves out the picked protein, the first that it lists is drawn. If it lists none, nothing changes.
function choose() {
  view.chosen = view.listed.includes(view.picked) ? view.picked : (view.listed[0] ?? view.chosen ?? view.picked);
  byId("missing").textContent = "";
  document.title = view.chosen ? `${view.chosen.id.slice(0, 100)}: predictions` : "Predictions";
  markChosen();
  showChain(view.chosen);
}

const pageOfChosen = () => PAGE_ROWS * Math.floor(Math.max(0, view.listed.indexOf(view.chosen)) / PAGE_ROWS);

// Turns to a page, and scrolls only the table to the chosen protein's row.
function revealChosen(first = pageOfChosen()) {
  showPage(first);
  const scroller = byId("scroller"), row = markChosen()?.getBoundingClientRect();
  if (row) scroller.scrollTop = row.bottom - scroller.getBoundingClientRect().bottom + 2;
}

function relist() {
  const words = byId("filter").value.toLowerCase().split(/\s+/), group = byId("group").value, { ascending } = view;
  const field = fields.find(({ title }) => title === view.sort) ?? fields[0];
  const compare = field.format ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  view.listed = proteins
    .filter((protein) => (!group || protein.groups.includes(group)) && words.every((word) => protein.words.includes(word)))
    .sort((a, b) => (ascending ? 1 : -1) * compare(field.value(a), field.value(b)));
  headings.forEach((heading, n) =>
    heading.setAttribute("aria-sort", fields[n] !== field ? "none" : ascending ? "ascending" : "descending"),
  );
}

function turnPage(step) {
  showPage(view.first + step);
  remember("replaceState");
}

byId("summary").tHead.rows[0].append(html("th", { scope: "col", "aria-label": "Overview" }));
addField({ title: "#", value: (protein) => protein.number, format: whole });
addField({ title: "Id", value: (protein) => protein.id, isName: true, chooses: true });
addField({ title: "Description", value: (protein) => protein.description, isName: true });
addField({ title: "Length", value: (protein) => protein.length, format: whole });
byId("group").add(new Option("All types", ""));
navigateByArrows(byId("summary"));
byId("previous").addEventListener("click", () => turnPage(-PAGE_ROWS));
byId("next").addEventListener("click", () => turnPage(PAGE_ROWS));
