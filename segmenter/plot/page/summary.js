// The table of proteins. It shows a page of rows at a time, so that a whole proteome stays responsive.

const PAGE_ROWS = 100;

// A column with no `format` holds text. More are added as the proteins that have them load.
const fields = [], headings = [];

// `picked` is the protein that the reader asked for, and `chosen` the one that is drawn. They differ if the reader has
// picked none, or a filter leaves it out. The table `follows` a picked protein until it is sorted. `absent` is an id
// that the address asked for in vain.
const view = {
  sort: "#", ascending: true, topic: "", first: 0, rows: [], listed: [],
  picked: undefined, chosen: undefined, follows: false, absent: null,
};

function addField(field) {
  const heading = html("th", { scope: "col", class: field.format ? "" : "text" }, html("button", {}, field.title));
  heading.addEventListener("click", () => {
    view.ascending = view.sort !== field.title || !view.ascending;
    view.sort = field.title;
    Object.assign(view, { follows: false, absent: null });
    relist();
    choose();
    showPage(0);
    remember();
  });
  fields.push(field);
  headings.push(heading);
  byId("summary").tHead.rows[0].lastChild.before(heading);
  view.rows = [];
}

function addFieldsOf({ cells, groups }) {
  for (const [title, [, places, topic]] of Object.entries(cells)) {
    if (fields.some((field) => field.title === title)) continue;
    const blank = places === null ? "" : -Number.MAX_VALUE;
    const format = places !== null && ((value) => (value === blank ? "" : value.toFixed(places)));
    addField({ title, topic, format, value: (protein) => protein.cells[title]?.[0] ?? blank });
    for (const note of document.querySelectorAll("[data-column]")) note.hidden &&= note.dataset.column !== title;
    const menu = byId("topic"), isOffered = [...menu.options].some((option) => option.value === topic);
    if (topic && !isOffered) menu.add(new Option(`Columns: ${topic.toLowerCase()}`, topic), topic === SETTINGS.topic ? 0 : null);
    menu.hidden = menu.length < 2;
  }
  groups.forEach(offerGroup);
}

// All the columns do not fit across a screen, so the reader chooses a topic.
const isOnView = (field) => !field.topic || field.topic === view.topic || field.title === view.sort || byId("topic").hidden;

function offerGroup(name) {
  const menu = byId("group"), others = [...menu.options].slice(1);
  if (others.some((option) => option.value === name)) return;
  menu.add(new Option(name, name), others.find((option) => option.value > name));
  menu.hidden = false;
}

// The first target along the chain, or along the columns of its alignment, so that the rows line up.
function overview(protein) {
  const [target] = protein.targets, width = protein.width || protein.length, outlines = new Map();
  const outline = (first, last, height, top = (14 - height) / 2) => {
    const step = protein.width ? 1 : last - first;
    let d = "";
    for (let at = first; at < last; at += step) {
      d += `M${protein.width ? protein.columns[at] - 1 : at},${top}h${step}v${height}h${-step}Z`;
    }
    return d;
  };
  for (const [letter, first, last] of runs(protein.states)) {
    const { colour, family } = target.states[letter], isPlain = letter === target.background || isLoop(target, letter);
    outlines.set(colour, (outlines.get(colour) ?? "") + outline(first, last, { H: 14, C: 2 }[family] ?? (isPlain ? 2 : 8)));
  }
  const masked = (target.isMasked ? disordered(protein) : []).map(([, first, last]) => outline(first, last, 14));
  const covered = protein.covered.map(([start, end]) => outline(start - 1, end, 3, 16));
  return svg(
    "svg",
    { viewBox: `0 0 ${width} 19`, preserveAspectRatio: "none", "aria-hidden": true },
    ...Array.from(outlines, ([colour, d]) => svg("path", { d, fill: colour })),
    svg("path", { d: masked.join(""), opacity: 0.7 }),
    svg("path", { class: "covered", d: covered.join(""), fill: SETTINGS.templateShades.at(-1)[1] }),
  );
}

function cell(field, protein) {
  const value = field.value(protein);
  if (field.format) return html("td", { "data-title": field.title }, field.format(value));
  if (!field.isName) return html("td", { class: "text long", "data-title": field.title, title: value }, value);
  return html("td", { class: "text name", title: value }, field.chooses ? html("button", { tabindex: -1 }, value) : value);
}

function tableRow(protein) {
  const row = html("tr", {}, ...fields.filter(isOnView).map((field) => cell(field, protein)), html("td", {}, overview(protein)));
  row.addEventListener("click", () => {
    pick(protein);
    remember();
    // Wrapped rows fill a phone's screen, where the choice would seem to do nothing.
    if (byId("summary").classList.contains("wrapped")) byId("facts").scrollIntoView({ block: "nearest" });
  });
  return row;
}

function pick(protein) {
  awaited = null;
  Object.assign(view, { picked: protein, follows: true, absent: null });
  choose();
}

function fitTable() {
  const table = byId("summary");
  table.classList.remove("wrapped");
  table.classList.toggle("wrapped", table.offsetWidth > byId("scroller").clientWidth + 1);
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
  if (headings.some((heading, n) => heading.hidden === isOnView(fields[n]))) view.rows = [];
  headings.forEach((heading, n) => (heading.hidden = !isOnView(fields[n])));
  byId("topic").value = view.topic;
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

// Without a picked protein among those listed, the first is drawn.
function choose() {
  const { listed, picked, absent } = view, isVain = !listed.length && proteins.length > 0 && !isLoading;
  view.chosen = absent !== null ? undefined : listed.includes(picked) ? picked : listed[0];
  byId("missing").textContent = absent !== null ? `No listed protein has the id ${absent}.` : isVain ? "No protein matches." : "";
  document.title = view.chosen ? `${view.chosen.id.slice(0, 100)}: predictions` : "Predictions";
  markChosen();
  showChain(view.chosen);
}

const pageOfChosen = () => PAGE_ROWS * Math.floor(Math.max(0, view.listed.indexOf(view.chosen)) / PAGE_ROWS);

// Turns to a page, and scrolls only the table to the chosen protein's row.
function revealChosen(first = pageOfChosen()) {
  showPage(first);
  const scroller = byId("scroller"), row = markChosen()?.getBoundingClientRect();
  if (row && view.follows) scroller.scrollTop = row.bottom - scroller.getBoundingClientRect().bottom + 2;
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
byId("group").add(new Option("All proteins", ""));
navigateByArrows(byId("summary"));
byId("topic").addEventListener("change", (event) => {
  view.topic = event.target.value;
  fillPage();
  remember();
});
byId("previous").addEventListener("click", () => turnPage(-PAGE_ROWS));
byId("next").addEventListener("click", () => turnPage(PAGE_ROWS));
