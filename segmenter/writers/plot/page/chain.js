// The chosen chain: its rows wrapped to the window, and a cursor that shows one residue's values.

const PAPER_COLUMNS = 60, MOST_COLUMNS = 80;

let shown = null, columns = 0;
let pointedAt = -1, isByPointer = false;
const places = new Map(); // where the keyboard was in each protein
const cursor = svg("rect", { ...PEN, id: "cursor", y: RULER, width: CELL });

function fittingColumns() {
  const most = Math.floor((byId("chain").clientWidth - LEFT - RIGHT) / CELL), step = most < 40 ? 5 : 10;
  return Math.max(10, Math.min(MOST_COLUMNS, most - (most % step)));
}

function wrapChain(wanted) {
  columns = wanted;
  replaceAll(byId("chain"), drawRows(shown, columns));
  byId("legend").replaceChildren(drawLegend(shown, rowWidth(columns)));
  cursor.setAttribute("height", rowHeight(shown) - RULER - BETWEEN + 1);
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
  byId("go").value = byId("not-found").textContent = "";
  wrapChain(fittingColumns());
  showSegments();
}

function hideResidue() {
  pointedAt = -1;
  cursor.remove();
  byId("tooltip").hidden = true;
}

const swatch = ({ colour, shade }) => html("i", { class: shade, style: `background:${colour}` });

function valuesOf(output, index) {
  const { target } = output, named = (states) => target.states[states[index]]?.name ?? "unknown";
  const lines = [html("b", {}, `${target.name}: ${named(output.states)}`), `, confidence ${output.confidence[index]}`];
  if (target.quantity) lines.push(`\n${target.quantityName} ${output.quantityAt(output.expected(index))}`);
  if (output.observed) lines.push(`\nobserved: ${named(output.observed)}`);
  if (output.readings?.(index) >= 0) lines.push(`, ${target.quantityName} ${output.quantityAt(output.readings(index))}`);
  const chances = target.classes.map((letter) => {
    const state = target.states[letter];
    return html("span", {}, swatch(state), `${output.probability(index, letter).toFixed(2)} ${state.name}`);
  });
  return html("section", {}, ...lines, html("div", {}, ...chances));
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
  cursor.setAttribute("x", LEFT + (index % columns) * CELL);
  rowOf(index).append(cursor);
  const tooltip = byId("tooltip"), isVeiled = shown.targets.some((target) => veiled(shown, target, index, index + 1).length);
  tooltip.replaceChildren(
    html("b", {}, residueName(index)),
    ...(isVeiled ? [html("div", { class: "faint" }, RUN.veilMeaning)] : []),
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

function moveTo(wanted) {
  const index = Math.max(0, Math.min(wanted, shown.length - 1));
  places.set(shown.protein, index);
  byId("chain").focus({ preventScroll: true });
  rowOf(index).scrollIntoView({ block: "nearest" });
  showResidue(index, false);
}
const place = () => places.get(shown.protein) ?? 0;

function followPointer(event) {
  const row = event.target.closest("svg");
  if (!row) return leave();
  const at = row.getBoundingClientRect();
  const column = Math.floor((((event.clientX - at.left) * rowWidth(columns)) / at.width - LEFT) / CELL);
  const index = Number(row.dataset.start) + column;
  if (column < 0 || column >= columns || index >= shown.length) return leave();
  if (event.type === "pointerdown") places.set(shown.protein, index);
  if (index !== pointedAt) showResidue(index, true);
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

function rewrap() {
  if (shown && fittingColumns() !== columns) wrapChain(fittingColumns());
}

byId("chain").addEventListener("pointermove", followPointer);
byId("chain").addEventListener("pointerdown", followPointer);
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
