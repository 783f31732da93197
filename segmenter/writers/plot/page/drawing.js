// A chain's rows and legend as SVG. Lengths are in pixels.

const CELL = 12, LEFT = 66, RIGHT = 22;
const RULER = 24, LETTERS = 20, CARTOON = 20, STRIP = 10, TRACK = 26, WITHIN = 3, BETWEEN = 8;
const RESIDUES_PER_TURN = { H: 3.6, G: 3.0, I: 4.4 }, ARCH_HEIGHT = { T: -16, S: 11 };
const HATCH_PITCH = 9;

const INK = { class: "ink", fill: "#1a1a1a" }, FAINT = { class: "faint", fill: "#595959" };
const PEN = { class: "pen", fill: "none", stroke: "#1a1a1a" };
const PENCIL = { class: "pencil", fill: "none", stroke: "#595959" };
const DASHED = { ...PENCIL, "stroke-dasharray": "4 3" };

const tidy = (path) => path.replace(/\d+\.\d{3,}/g, (number) => +Number(number).toFixed(2));
const path = (d, attributes) => svg("path", { d: tidy(d), ...attributes });
const box = (left, right, top, height, attributes) =>
  svg("rect", { x: left, y: top, width: right - left, height, ...attributes });
const sheet = (width, height, ...children) =>
  svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": "sans-serif", "font-size": 11 }, ...children);

const measurer = html("canvas").getContext("2d");
function textWidth(text, font = "11px") {
  measurer.font = `${font} sans-serif`;
  return measurer.measureText(text).width;
}

function shortened(text, room, font) {
  const letters = [...text].slice(0, 400);
  if (textWidth(text, font) <= room) return text;
  while (letters.length && textWidth(`${letters.join("")}…`, font) > room) letters.pop();
  return `${letters.join("")}…`;
}

// The class that keeps a state's colour visible, and its background quiet, on a dark page.
function shade(target, letter) {
  measurer.fillStyle = target.states[letter].colour;
  const [red, green, blue] = measurer.fillStyle.match(/\w\w/g).map((pair) => parseInt(pair, 16));
  if (letter === target.background && !target.cartoon) return "pale";
  return 0.3 * red + 0.59 * green + 0.11 * blue < 80 ? "deep" : "";
}
for (const target of RUN.targets) for (const letter of target.classes) target.states[letter].shade = shade(target, letter);

function ribbon(letter, colour, left, right, middle) {
  const width = Math.min(1.1 * CELL, 0.6 * (right - left)), least = right - left < 3 * CELL ? 1 : 2;
  const halfTurns = Math.max(least, Math.round((2 * (right - left - width / 2)) / CELL / RESIDUES_PER_TURN[letter]));
  const sides = ["", ""];
  for (let face = 0; face <= halfTurns; face++) {
    const from = Math.max(face - 0.5, 0), to = Math.min(face + 0.5, halfTurns);
    const edge = Array.from({ length: 9 }, (_, step) => {
      const phase = from + ((to - from) * step) / 8;
      return [left + (phase / halfTurns) * (right - left - width), middle - (CARTOON / 2) * Math.sin(Math.PI * phase)];
    });
    sides[face % 2] += `M${edge.join(" ")} ${edge.reverse().map(([x, y]) => [x + width, y]).join(" ")}Z`;
  }
  return sides.map((d, front) => path(d, { fill: colour, opacity: front ? 1 : 0.5 }));
}

// `ends` is false if the segment goes on in the next row.
function symbol(target, letter, left, right, middle, ends = true) {
  const { colour, family, shade } = target.states[letter], reach = CARTOON / 2;
  if (!target.cartoon) return [box(left, right, middle - STRIP / 2, STRIP, { fill: colour, class: shade })];
  if (family === "H") return ribbon(letter, colour, left, right, middle);
  if (family === "E") {
    const neck = ends ? Math.max(left, right - 1.4 * CELL) : right;
    const head = ends ? `v${-reach / 2}L${right},${middle} ${neck},${middle + reach}` : "";
    return [path(`M${left},${middle - reach / 2}H${neck}${head}V${middle + reach / 2}H${left}Z`, { fill: colour })];
  }
  const d = `M${left},${middle}Q${(left + right) / 2},${middle + (ARCH_HEIGHT[letter] ?? 0)} ${right},${middle}`;
  return [path(d, { fill: "none", stroke: colour, "stroke-width": letter in ARCH_HEIGHT ? 4 : 3, class: shade })];
}

// Fades what is there, and hatches it.
function veil(left, right, top, foot) {
  let d = "";
  for (let sum = HATCH_PITCH * Math.ceil((left + top) / HATCH_PITCH); sum < right + foot; sum += HATCH_PITCH) {
    d += `M${[Math.max(left, sum - foot), Math.min(right, sum - top)].map((x) => [x, sum - x]).join(" ")}`;
  }
  const fade = box(left, right, top, foot - top, { class: "paper", fill: "#fff", opacity: 0.62 });
  return svg("g", { class: "veil" }, fade, path(d, { stroke: "#a98bbb", "stroke-width": 0.7 }));
}

function bars(heights, base, tip, attributes) {
  const steps = heights.map((height) => `V${(base + (tip - base) * Math.min(height, 1)).toFixed(1)}h${CELL}`);
  return path(`M${LEFT},${base}${steps.join("")}V${base}Z`, attributes);
}

function track(output, indices, top) {
  const { target } = output, foot = top + TRACK;
  const marks = [box(LEFT, LEFT + indices.length * CELL, top, TRACK, { class: "ground", fill: "#f0f0f0" })];
  if (target.quantity) return [...marks, bars(indices.map(output.expected), foot, top, { fill: "#8fa7ba" })];
  for (const [letters, base, tip] of [[target.rising, foot, top], [target.hanging, top, foot]]) {
    const totals = indices.map(() => 0);
    const layers = letters.map((letter) => {
      indices.forEach((index, n) => (totals[n] += output.probability(index, letter)));
      return bars(totals, base, tip, { fill: target.states[letter].colour, class: target.states[letter].shade });
    });
    marks.push(svg("g", { opacity: 0.7 }, ...layers.reverse()));
  }
  return marks;
}

const parsedNumber = (label) => /^(-?\d+)(.*)$/.exec(label ?? "");

function jumpsAt(chain, index) {
  const [before, own] = [index - 1, index].map((at) => parsedNumber(chain.numbers[at]));
  return Boolean(before && own) && ![0, 1].includes(own[1] - before[1]);
}

// Labels above ticks, the most useful first, with an insertion code in place of its tick.
function ruler(chain, indices, edge, foot) {
  const parsed = (index) => parsedNumber(chain.label(index)), code = (index) => parsed(index)?.[2];
  const numbered = indices.filter(parsed), jumps = numbered.filter((index) => jumpsAt(chain, index));
  const wanted = [
    ...jumps,
    ...numbered.filter((index) => index === indices[0] || !parsed(index - 1)),
    ...numbered.filter((index) => !code(index) && code(index + 1)),
    ...numbered.filter((index) => !code(index) && parsed(index)[1] % 10 === 0),
    ...numbered.filter((index) => jumpsAt(chain, index + 1) || chain.numbers[index + 1] === ""),
  ];
  const marks = [], taken = [], centred = { ...FAINT, "text-anchor": "middle" };
  for (const index of wanted) {
    const x = edge(index + 0.5), label = shortened(chain.label(index), 2 * RIGHT + CELL), reach = textWidth(label) / 2 + 2;
    if (taken.some(([other, itsReach]) => Math.abs(x - other) < reach + itsReach)) continue;
    taken.push([x, reach]);
    marks.push(svg("text", { ...centred, class: "faint number", x, y: RULER - 9 }, label));
    if (!code(index)) marks.push(path(`M${x},${RULER}v-5`, PENCIL));
  }
  for (const index of numbered.filter(code)) {
    marks.push(svg("text", { ...centred, x: edge(index + 0.5), y: RULER, "font-size": 8 }, code(index)));
  }
  return [...marks, ...jumps.map((index) => path(`M${edge(index)},${RULER - 5}V${foot}`, { ...DASHED, class: "pencil jump" }))];
}

const laneHeight = (target) => (target.cartoon ? CARTOON : STRIP) + WITHIN;
const rowHeight = (chain) =>
  chain.outputs.reduce(
    (sum, { target, observed }) => sum + (observed ? 2 : 1) * laneHeight(target) + TRACK + BETWEEN,
    RULER + LETTERS,
  );
const rowWidth = (columns) => LEFT + columns * CELL + RIGHT;

function drawRow(chain, start, columns) {
  const end = Math.min(start + columns, chain.length), edge = (index) => LEFT + (index - start) * CELL;
  const indices = Array.from({ length: end - start }, (_, column) => start + column);
  const row = fill(sheet(rowWidth(columns), rowHeight(chain)), { "data-start": start }, []);
  const label = (text, middle, ink) =>
    row.append(svg("text", { ...ink, x: LEFT - 6, y: middle + 4, "text-anchor": "end" }, shortened(text, LEFT - 6)));
  let top = RULER + LETTERS;
  const lane = (target, states, text, ink) => {
    const middle = top + (laneHeight(target) - WITHIN) / 2;
    const symbols = runs(states, start, end).flatMap(([letter, first, last]) =>
      symbol(target, letter, edge(first), edge(last), middle, states[last] !== letter),
    );
    row.append(svg("g", { "data-lane": text }, ...symbols));
    label(text, middle, ink);
    top += laneHeight(target);
  };

  const x = indices.map((index) => edge(index + 0.5)).join(" ");
  const type = { "font-family": '"DejaVu Sans Mono", Menlo, Consolas, monospace', "font-size": 14, "text-anchor": "middle" };
  row.append(svg("text", { ...INK, ...type, class: "ink letters", x, y: RULER + 14 }, chain.sequence.slice(start, end)));
  for (const output of chain.outputs) {
    const { target } = output;
    if (output.observed) lane(target, output.observed, "observed", FAINT);
    const roof = top;
    lane(target, output.states, target.name, INK);
    const foot = top + TRACK;
    row.append(...track(output, indices, top));
    label(target.quantityName || "probability", top + TRACK / 2, FAINT);
    if (start === 0) {
      const ends = (target.quantity ? target.range : [0, 1]).map((value, n) =>
        svg("text", { ...FAINT, x: edge(end) + 3, y: n ? top + 7 : foot, "font-size": 9 }, value),
      );
      row.append(...ends);
    }
    row.append(...veiled(chain, target, start, end).map(([, first, last]) => veil(edge(first), edge(last), roof, foot)));
    if (output.readings) {
      const known = indices.filter((index) => output.readings(index) >= 0);
      row.append(path(known.map((at) => `M${edge(at + 0.2)},${foot - TRACK * output.readings(at)}h${0.6 * CELL}`).join(""), PEN));
    }
    top = foot + BETWEEN;
  }
  row.append(...ruler(chain, indices, edge, top - BETWEEN));
  return row;
}

const drawRows = (chain, columns) =>
  Array.from({ length: Math.ceil(chain.length / columns) }, (_, n) => drawRow(chain, n * columns, columns));

// [text, the width of its mark, a function from the mark's left and middle to its nodes]
function legendKeys(chain) {
  const keys = new Map(), add = (text, width = 0, mark = () => []) => keys.set(text, [text, width, mark]);
  for (const { target } of chain.outputs) {
    for (const letter of target.classes) {
      const width = target.cartoon && letter !== "B" ? 4 * CELL : CELL;
      add(target.states[letter].name, width, (x, y) => symbol(target, letter, x, x + width, y));
    }
  }
  const any = (test) => chain.outputs.some(test);
  if (any(({ target }) => veiled(chain, target).length)) add(RUN.veilMeaning, 24, (x, y) => [veil(x, x + 24, y - 7, y + 7)]);
  if (any((output) => output.readings)) add("observed value", 8, (x, y) => [path(`M${x},${y}h8`, PEN)]);
  if (any((output) => output.observed.includes(UNKNOWN))) add("blank: not observed");
  if (chain.numbers.some((_, at) => jumpsAt(chain, at))) add("numbering jumps", 2, (x, y) => [path(`M${x + 1},${y - 9}v18`, DASHED)]);
  if (any(({ target }) => target.cartoon)) add("Probability: helix from below, strand from above");
  return keys.values();
}

function drawLegend(chain, width) {
  const marks = [], line = 24;
  let x = 0, middle = line / 2;
  for (const [name, markWidth, mark] of legendKeys(chain)) {
    const indent = markWidth && markWidth + 5, text = shortened(name, width - indent);
    if (x && x + indent + textWidth(text) > width) [x, middle] = [0, middle + line];
    marks.push(...mark(x, middle), svg("text", { ...(markWidth ? INK : FAINT), x: x + indent, y: middle + 4 }, text));
    x += indent + textWidth(text) + 16;
  }
  return sheet(width, middle + line / 2, ...marks);
}

// The whole chain as one picture, the same whatever the window's width and colours.
function drawPicture(chain, columns) {
  const width = rowWidth(columns), room = width - LEFT - RIGHT, legend = drawLegend(chain, room);
  const line = (text, y, font, style) => svg("text", { x: LEFT, y, ...style }, shortened(text, room, font));
  const parts = [
    line(`${chain.id} ${chain.description}`.trim(), 22, "bold 15px", { ...INK, "font-size": 15, "font-weight": "bold" }),
    line(`${chain.facts}. ${credit(chain.model ? [chain.model] : [])}`, 40, "11px", FAINT),
  ];
  let y = 46;
  for (const part of [...drawRows(chain, columns), fill(legend, { x: LEFT }, [])]) {
    parts.push(fill(part, { y }, []));
    y += Number(part.getAttribute("height"));
  }
  const picture = sheet(width, y + 8);
  replaceAll(picture, [box(0, width, 0, y + 8, { fill: "#fff" }), ...parts]);
  return picture;
}
