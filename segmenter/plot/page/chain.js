// The chosen chain: its rows wrapped to the window, and a cursor that shows one residue's values.

const PAPER_COLUMNS = 60, MOST_COLUMNS = 80;
const MOST_CHANCES = 8; // classes listed for one residue

let shown = null, columns = 0;
let pointedAt = -1, isByPointer = false;
const places = new Map(); // where the keyboard was in each protein
const cursor = svg("rect", { ...PEN, id: "cursor", y: RULER, width: CELL });

function fittingColumns() {
  const fitting = (kind) => Math.floor((byId("chain").clientWidth - marginOf(kind) - RIGHT) / CELL);
  const wide = fitting(WIDE_COLUMNS), narrow = Math.min(fitting(0), WIDE_COLUMNS - 1);
  return wide >= WIDE_COLUMNS ? Math.min(MOST_COLUMNS, wide - (wide % 10)) : Math.max(10, narrow - (narrow % 5));
}

function wrapChain(wanted) {
  columns = wanted;
  replaceAll(byId("chain"), drawRows(shown, columns));
  byId("legend").replaceChildren(drawLegend(shown, rowWidth(columns)));
  cursor.setAttribute("height", rowHeight(shown) - RULER - BETWEEN - WITHIN + 1);
  hideResidue();
}

function showChain(protein) {
  if (protein === shown?.protein) return;
  byId("detail").hidden = byId("skip").hidden = !protein;
  hideResidue();
  shown = protein && unpack(protein);
  if (!shown) return;
  byId("name").textContent = shown.id;
  byId("description").textContent = shown.description;
  byId("facts").textContent = shown.facts;
  const details = Object.entries(shown.details);
  replaceAll(byId("calls"), details.flatMap(([title, lines]) => [html("dt", {}, title), html("dd", {}, lines.join("\n"))]));
  byId("go").value = byId("not-found").textContent = "";
  wrapChain(fittingColumns());
  showSegments();
  noteAnchor();
}

function hideResidue() {
  pointedAt = -1;
  cursor.remove();
  byId("tooltip").hidden = true;
}

const measured = (track, value) => (track.circular ? `${Math.round(value)}°` : value.toFixed(2));

function valuesOf(output, index) {
  const { target } = output, named = (states) => target.states[states[index]]?.name ?? "unknown";
  const lines = [html("b", {}, `${target.title}: ${named(output.states)}`), `, confidence ${output.confidence[index]}`];
  if (output.observed) lines.push(`\nobserved: ${named(output.observed)}`);
  for (const track of target.tracks.filter((track) => track.value)) {
    const reading = output.readings.get(track.value)?.[index];
    lines.push(`\n${track.label} ${measured(track, output.values.get(track.value)[index])}`);
    if (Number.isFinite(reading)) lines.push(`, observed ${measured(track, reading)}`);
  }
  let letters = output.values.size && !target.hasLane ? [] : target.classes;
  if (letters.length > MOST_CHANCES) {
    letters = [...letters].sort((a, b) => output.probability(index, b) - output.probability(index, a)).slice(0, MOST_CHANCES);
  }
  const chances = letters.map((letter) => {
    const state = target.states[letter];
    return html("span", {}, swatch(state), `${output.probability(index, letter).toFixed(2)} ${state.name}`);
  });
  return html("section", {}, ...lines, html("div", {}, ...chances));
}

function templateOf(index) {
  const template = shown.templates[shown.leading[index]];
  return html("div", {}, template ? `Template ${template.name}, ${template.percent}% identical` : "No template");
}

function residueName(index) {
  const label = shown.label(index), parts = [`${shown.sequence[index]}${/^\d/.test(label) ? "" : " "}${label}`.trim()];
  if (label !== String(index + 1)) parts.push(`position ${index + 1}`);
  if (shown.columns.length) parts.push(`column ${shown.columns[index]}`);
  return parts.join(", ");
}

const rowOf = (index) => byId("chain").children[Math.floor(index / columns)];

function showResidue(index, byPointer) {
  [pointedAt, isByPointer] = [index, byPointer];
  cursor.setAttribute("x", marginOf(columns) + (index % columns) * CELL);
  rowOf(index).append(cursor);
  const tooltip = byId("tooltip"), isMasked = shown.mask[index] === SETTINGS.disordered && shown.targets.some((target) => target.isMasked);
  tooltip.replaceChildren(
    html("b", {}, residueName(index)),
    ...(isMasked ? [html("div", { class: "faint" }, SETTINGS.maskMeaning)] : []),
    ...(shown.isTemplated ? [templateOf(index)] : []),
    ...shown.outputs.map((output) => valuesOf(output, index)),
  );
  tooltip.hidden = false;
  // Beside the residue if there is room, and otherwise under it. It lies on the page, and scrolls with it.
  const at = cursor.getBoundingClientRect(), view = document.documentElement;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const beside = [at.right + 8, at.left - 8 - width].find((x) => x >= 0 && x + width <= view.clientWidth);
  const top = beside === undefined ? at.top + LETTERS + CARTOON : Math.max(0, Math.min(at.top, view.clientHeight - height - 4));
  tooltip.style.left = `${scrollX + (beside ?? Math.max(0, (view.clientWidth - width) / 2))}px`;
  tooltip.style.top = `${scrollY + top}px`;
}

// The values may lie under the residue. As much of them is brought into view as leaves the residue there too.
function holdResidue(index) {
  places.set(shown.protein, index);
  showResidue(index, false);
  const overflow = byId("tooltip").getBoundingClientRect().bottom + 4 - document.documentElement.clientHeight;
  if (overflow > 0) scrollBy(0, Math.ceil(Math.min(overflow, cursor.getBoundingClientRect().top - 1)));
  noteAnchor();
}

function moveTo(wanted) {
  const index = Math.max(0, Math.min(wanted, shown.length - 1));
  byId("chain").focus({ preventScroll: true });
  rowOf(index).scrollIntoView({ block: "nearest" });
  holdResidue(index);
}
const place = () => places.get(shown.protein) ?? 0;

// The residue under a pointer, or -1.
function residueAt(event) {
  const row = event.target.closest("svg"), at = row?.getBoundingClientRect();
  if (!row) return -1;
  const column = Math.floor((((event.clientX - at.left) * rowWidth(columns)) / at.width - marginOf(columns)) / CELL);
  const index = Number(row.dataset.start) + column;
  return column < 0 || column >= columns || index >= shown.length ? -1 : index;
}

// A finger that moves is scrolling the page, and picks nothing.
function followPointer(event) {
  if (event.pointerType === "touch") return;
  const index = residueAt(event);
  if (index < 0) leave();
  else if (index !== pointedAt) showResidue(index, true);
}

function followClick(event) {
  const index = residueAt(event);
  if (index < 0) return;
  if (isByPointer && index === pointedAt) places.set(shown.protein, index);
  else holdResidue(index);
}

function leave() {
  if (isByPointer) hideResidue();
}

function followKeys(event) {
  if (event.key === "Escape") hideResidue();
  const screen = columns * Math.max(1, Math.floor(innerHeight / rowHeight(shown)));
  const step = {
    ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns,
    PageUp: -screen, PageDown: screen, Home: -shown.length, End: shown.length,
  }[event.key];
  if (!step || event.altKey || event.metaKey) return; // with these, the arrows are Back and Forward
  event.preventDefault();
  moveTo(place() + step);
}

// Takes "86", or "Q86" if that is the residue there. A structure's residues go by their own numbers.
function goTo(text) {
  const wanted = text.replace(/[\s,]/g, "").toUpperCase();
  const labels = Array.from(shown.sequence, (_, at) => shown.label(at).toUpperCase());
  const index = labels.findIndex((label, at) => label && (wanted === label || wanted === shown.sequence[at] + label));
  const numbered = labels.filter(Boolean), other = wanted.length > 1 && /^[A-Z]/.test(wanted) ? labels.indexOf(wanted.slice(1)) : -1;
  const hint = other >= 0 ? `it is ${residueName(other)}` : `the numbers run from ${numbered[0]} to ${numbered.at(-1)}`;
  byId("not-found").textContent = index < 0 && wanted ? `No residue ${text.trim()}: ${hint}.` : "";
  if (index >= 0) moveTo(index);
}

// What the reader is looking at, and how far down the window. It is noted beforehand, because a browser
// has already moved everything by the time that it reports a new size.
let anchor = null, anchoredWidth = innerWidth, restoredTo = -1;

function noteAnchor() {
  const chain = byId("chain").getBoundingClientRect(), { top, bottom } = cursor.getBoundingClientRect();
  const atResidue = (index) => () => rowOf(index);
  let find = null;
  if (!shown) return;
  if (pointedAt >= 0 && !isByPointer && bottom > 0 && top < innerHeight) find = atResidue(pointedAt);
  else if (chain.top < 0 && chain.bottom < innerHeight / 2) find = () => byId("segments-heading");
  else if (chain.top < 0) find = atResidue(Math.min(shown.length - 1, columns * Math.ceil(-chain.top / rowHeight(shown))));
  anchor = find && { find, top: find().getBoundingClientRect().top };
}

function rewrap() {
  const held = isByPointer ? -1 : pointedAt, isRewrapped = shown && fittingColumns() !== columns;
  if (isRewrapped) wrapChain(fittingColumns());
  const hasMoved = isRewrapped || innerWidth !== anchoredWidth;
  anchoredWidth = innerWidth;
  if (!shown || !hasMoved) return;
  if (anchor) scrollBy(0, anchor.find().getBoundingClientRect().top - Math.min(anchor.top, innerHeight - RULER - LETTERS));
  restoredTo = scrollY;
  if (held >= 0) showResidue(held, false);
}

addEventListener("scroll", () => {
  if (scrollY === restoredTo || innerWidth !== anchoredWidth) return;
  restoredTo = -1;
  noteAnchor();
});
byId("chain").addEventListener("pointermove", followPointer);
byId("chain").addEventListener("click", followClick);
byId("chain").addEventListener("mouseleave", leave);
byId("chain").addEventListener("blur", hideResidue);
byId("chain").addEventListener("keydown", followKeys);
// Tab comes back to the place that was left, not to the top of a long chain.
byId("chain").addEventListener("keyup", (event) => event.key === "Tab" && moveTo(place()));
byId("go").addEventListener("keydown", (event) => event.key === "Enter" && goTo(event.target.value));
byId("skip").addEventListener("click", (event) => {
  event.preventDefault(); // the address names the protein, and must go on doing so
  byId("detail").scrollIntoView();
  moveTo(place());
});
