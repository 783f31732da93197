"use strict";
// One chain's cartoon, tracks and per-residue values. Text from the input only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const STATES = JSON.parse(byId("states").textContent);
const FAMILIES = [...new Set(Object.values(STATES).map((state) => state.family))];

const COLUMNS = 80, CELL = 12, LEFT = 50, WIDTH = LEFT + COLUMNS * CELL + 24, HEIGHT = 144;
const MIDDLE = 14, REACH = 10, BASELINE = 41, TRACKS_TOP = 48, TRACK = 19, TRACK_PITCH = 22;
const TRACKS_FOOT = TRACKS_TOP + (FAMILIES.length - 1) * TRACK_PITCH + TRACK;
const RESIDUES_PER_TURN = { H: 3.6, G: 3.0, I: 4.4 }, ARCH_HEIGHT = { T: -16, S: 11 };

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function ribbon(state, left, right) {
  const width = Math.min(1.1 * CELL, 0.6 * (right - left));
  const halfTurns = Math.max(1, Math.round((2 * (right - left - width / 2)) / CELL / RESIDUES_PER_TURN[state]));
  const sides = ["", ""];
  for (let face = 0; face <= halfTurns; face++) {
    const from = Math.max(face - 0.5, 0), to = Math.min(face + 0.5, halfTurns);
    const edge = Array.from({ length: 9 }, (_, step) => {
      const phase = from + ((to - from) * step) / 8;
      return [left + (phase / halfTurns) * (right - left - width), MIDDLE - REACH * Math.sin(Math.PI * phase)];
    });
    sides[face % 2] += `M${edge.join(" ")} ${edge.reverse().map(([x, y]) => [x + width, y]).join(" ")}Z`;
  }
  return sides.map((d, front) => svg("path", { d, fill: STATES[state].colour, opacity: front ? 1 : 0.5 }));
}

function symbol(state, left, right, ends) {
  const { colour, family } = STATES[state];
  if (family === "H") return ribbon(state, left, right);
  if (family === "E") {
    const neck = ends ? Math.max(left, right - 1.4 * CELL) : right;
    const head = ends ? `v${-REACH / 2}L${right},${MIDDLE} ${neck},${MIDDLE + REACH}` : "";
    const d = `M${left},${MIDDLE - REACH / 2}H${neck}${head}V${MIDDLE + REACH / 2}H${left}Z`;
    return [svg("path", { d, fill: colour })];
  }
  const d = `M${left},${MIDDLE}Q${(left + right) / 2},${MIDDLE + (ARCH_HEIGHT[state] ?? 0)} ${right},${MIDDLE}`;
  return [svg("path", { d, fill: "none", stroke: colour, "stroke-width": state in ARCH_HEIGHT ? 4 : 3 })];
}

function track(chain, family, start, end, foot) {
  const heights = new Array(end - start).fill(0);
  const members = chain.classes.filter((state) => STATES[state].family === family && state !== family);
  const layers = [family, ...members].map((state) => {
    const k = chain.classes.indexOf(state);
    let d = `M${LEFT},${foot}`;
    for (let column = 0; column < heights.length; column++) {
      heights[column] += chain.percent(start + column, k);
      d += `V${(foot - (TRACK * heights[column]) / 100).toFixed(1)}h${CELL}`;
    }
    return svg("path", { d: `${d}V${foot}Z`, fill: STATES[state].colour });
  });
  return [
    svg("rect", { x: LEFT, y: foot - TRACK, width: heights.length * CELL, height: TRACK, fill: "#f2f2f2" }),
    ...layers.reverse(),
    svg("text", { x: LEFT - 6, y: foot - 5, "text-anchor": "end" }, STATES[family].name),
  ];
}

function drawRow(chain, start) {
  const end = Math.min(start + COLUMNS, chain.states.length);
  const edge = (index) => LEFT + (index - start) * CELL;
  const row = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "data-start": start });
  for (const run of chain.states.slice(start, end).matchAll(/(.)\1*/g)) {
    const from = start + run.index, to = from + run[0].length;
    row.append(...symbol(run[1], edge(from), edge(to), chain.states[to] !== run[1]));
  }
  const x = Array.from({ length: end - start }, (_, column) => edge(start + column + 0.5)).join(" ");
  const letters = chain.sequence.slice(start, end);
  row.append(svg("text", { x, y: BASELINE, class: "letters", "text-anchor": "middle" }, letters));
  FAMILIES.forEach((family, n) => row.append(...track(chain, family, start, end, TRACKS_TOP + n * TRACK_PITCH + TRACK)));
  for (let position = start + 1; position <= end; position++) {
    if (position % 10 && position !== start + 1) continue;
    row.append(
      svg("path", { d: `M${edge(position - 0.5)},${TRACKS_FOOT}v4`, stroke: "#595959" }),
      svg("text", { x: edge(position - 0.5), y: TRACKS_FOOT + 15, "text-anchor": "middle" }, position),
    );
  }
  return row;
}

let shown = null, pointedAt = -1;
const cursor = svg("rect", { y: 1, width: CELL, height: TRACKS_FOOT, fill: "none", stroke: "#1a1a1a" });

function showChain(protein) {
  const bytes = atob(protein.percent);
  shown = { ...protein, percent: (index, k) => bytes.charCodeAt(index * protein.classes.length + k) };
  byId("name").textContent = protein.id;
  byId("description").textContent = protein.description;
  const key = (state) => svg("svg", { viewBox: `0 0 ${5 * CELL} ${2 * MIDDLE}` }, ...symbol(state, 0, 5 * CELL, true));
  byId("legend").replaceChildren(
    ...protein.classes.map((state) => html("span", {}, key(state), STATES[state].name)),
    html("span", { class: "faint" }, "Tracks show probability, 0 to 1. Point at a residue for its values."),
  );
  const rows = document.createDocumentFragment();
  for (let start = 0; start < protein.states.length; start += COLUMNS) rows.append(drawRow(shown, start));
  byId("chain").replaceChildren(rows);
  byId("detail").hidden = false;
  hideResidue();
}

function hideResidue() {
  pointedAt = -1;
  cursor.remove();
  byId("tooltip").hidden = true;
}

function showResidue(index) {
  pointedAt = index;
  cursor.setAttribute("x", LEFT + (index % COLUMNS) * CELL);
  byId("chain").children[Math.floor(index / COLUMNS)].append(cursor);
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(
    html("b", {}, `${shown.sequence[index]}${index + 1}: ${STATES[shown.states[index]].name}`),
    html("div", {}, `confidence ${shown.confidence[index]}`),
    ...shown.classes.map((state, k) => {
      const swatch = html("i", { style: `background:${STATES[state].colour}` });
      return html("div", {}, swatch, `${(shown.percent(index, k) / 100).toFixed(2)} ${STATES[state].name}`);
    }),
  );
  tooltip.hidden = false;
  const box = cursor.getBoundingClientRect(), view = document.documentElement;
  const fitsRight = box.right + 8 + tooltip.offsetWidth < view.clientWidth;
  tooltip.style.left = `${Math.max(0, fitsRight ? box.right + 8 : box.left - 8 - tooltip.offsetWidth)}px`;
  tooltip.style.top = `${Math.max(0, Math.min(box.top, view.clientHeight - tooltip.offsetHeight - 4))}px`;
}

function followPointer(event) {
  const row = event.target.closest("svg");
  if (!row) return hideResidue();
  const box = row.getBoundingClientRect();
  const column = Math.floor((((event.clientX - box.left) * WIDTH) / box.width - LEFT) / CELL);
  const index = Number(row.dataset.start) + column;
  if (column < 0 || column >= COLUMNS || index >= shown.states.length) hideResidue();
  else if (index !== pointedAt) showResidue(index);
}

function followKeys(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.key === "Escape") hideResidue();
  if (!step) return;
  event.preventDefault();
  const index = Math.max(0, Math.min(pointedAt + step, shown.states.length - 1));
  byId("chain").children[Math.floor(index / COLUMNS)].scrollIntoView({ block: "nearest" });
  showResidue(index);
}

byId("chain").addEventListener("pointermove", followPointer);
byId("chain").addEventListener("pointerdown", followPointer);
byId("chain").addEventListener("mouseleave", hideResidue);
byId("chain").addEventListener("blur", hideResidue);
byId("chain").addEventListener("keydown", followKeys);
