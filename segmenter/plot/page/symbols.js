// The marks that pictures are made of, as SVG. Lengths are in pixels.

const CELL = 12, CARTOON = 20, STRIP = 10;
const RESIDUES_PER_TURN = { H: 3.6, G: 3.0, I: 4.4 }, ARCH_HEIGHT = { T: -16, S: 11 };
const HATCH_PITCH = 9;
const LEAST_LUMINANCE = 0.3; // of a colour on a dark page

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

// Lines that end between words, or inside a word that is too long for one.
function wrapped(text, room, font) {
  const lines = [];
  let line = "";
  for (const letter of text.trim()) {
    if (textWidth(line + letter, font) > room) {
      const cut = line.lastIndexOf(" ") + 1 || line.length;
      lines.push(line.slice(0, cut));
      line = line.slice(cut);
    }
    line += letter;
  }
  return line ? [...lines, line] : lines;
}

function luminance(channels) {
  const [red, green, blue] = channels.map((channel) => (channel / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

// On a dark page, each colour that would be lost is replaced by a paler one of its hue.
function adoptColours(target) {
  const rules = Object.values(target.states).map((state) => {
    measurer.fillStyle = "gray";
    measurer.fillStyle = state.colour; // only a colour gets through, so the rule holds nothing else
    const colour = (state.colour = /^#/.test(measurer.fillStyle) ? measurer.fillStyle : "#808080");
    let channels = colour.match(/\w\w/g).map((pair) => parseInt(pair, 16));
    while (luminance(channels) < LEAST_LUMINANCE) channels = channels.map((own) => Math.min(255, 1.02 * own + 5));
    const paler = `rgb(${channels.map(Math.round)})`;
    return `[fill="${colour}"]{fill:${paler}} [stroke="${colour}"]{stroke:${paler}}
            [data-colour="${colour}"]{background:${paler}!important}`;
  });
  document.head.append(html("style", { media: "screen and (prefers-color-scheme: dark)" }, rules.join("")));
}

const swatch = ({ colour }) => html("i", { "data-colour": colour, style: `background:${colour}` });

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

const isLoop = (target, letter) => target.symbols === "membrane" && !SETTINGS.membrane.features.includes(letter);

function band([upper, lower], left, right, middle, attributes) {
  return box(left, right, middle + (upper * CARTOON) / 2, ((lower - upper) * CARTOON) / 2, attributes);
}

// `ends` is false if the segment goes on in the next row.
function symbol(target, letter, left, right, middle, ends = true) {
  const { colour, family } = target.states[letter], reach = CARTOON / 2;
  if (target.symbols === "membrane") {
    return [band(SETTINGS.membrane.extents[letter], left, right, middle, isLoop(target, letter) ? FAINT : { fill: colour })];
  }
  if (target.symbols === "strip") {
    return [box(left, right, middle - STRIP / 2, STRIP, { fill: colour, class: letter === target.background ? "pale" : "" })];
  }
  if (family === "H") return ribbon(letter, colour, left, right, middle);
  if (family === "E") {
    const neck = ends ? Math.max(left, right - 1.4 * CELL) : right;
    const head = ends ? `v${-reach / 2}L${right},${middle} ${neck},${middle + reach}` : "";
    return [path(`M${left},${middle - reach / 2}H${neck}${head}V${middle + reach / 2}H${left}Z`, { fill: colour })];
  }
  const d = `M${left},${middle}Q${(left + right) / 2},${middle + (ARCH_HEIGHT[letter] ?? 0)} ${right},${middle}`;
  return [path(d, { fill: "none", stroke: colour, "stroke-width": letter in ARCH_HEIGHT ? 4 : 3 })];
}

// Fades what is there, and hatches it.
function hatch(left, right, top, foot) {
  let d = "";
  for (let sum = HATCH_PITCH * Math.ceil((left + top) / HATCH_PITCH); sum < right + foot; sum += HATCH_PITCH) {
    d += `M${[Math.max(left, sum - foot), Math.min(right, sum - top)].map((x) => [x, sum - x]).join(" ")}`;
  }
  const fade = box(left, right, top, foot - top, { class: "paper", fill: "#fff", opacity: 0.5 });
  return svg("g", { class: "mask" }, fade, path(d, { stroke: "#a98bbb", "stroke-width": 0.7 }));
}
