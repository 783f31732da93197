// A chain's rows and legend as SVG. Lengths are in pixels.

const RIGHT = 28, RULER = 30, LETTERS = 20, TRACK = 22, ANGLES = 40, TEMPLATES = 15, WITHIN = 4, BETWEEN = 3;
const WIDE_COLUMNS = 40; // with fewer, the margin is narrow and its labels take two lines
const SHADING = 0.22;

const marginOf = (columns) => (columns < WIDE_COLUMNS ? 78 : 140);
const rowWidth = (columns) => marginOf(columns) + columns * CELL + RIGHT;
const laneHeight = (target) => (target.symbols === "strip" ? STRIP + 2 : CARTOON) + WITHIN;
const trackHeight = (track) => (track.circular ? ANGLES : TRACK) + WITHIN;
const outputHeight = ({ target, observed }) =>
  (target.hasLane + Boolean(observed)) * laneHeight(target) + target.tracks.reduce((sum, track) => sum + trackHeight(track), BETWEEN);
const rowHeight = (chain) =>
  chain.drawn.reduce((sum, output) => sum + outputHeight(output), RULER + LETTERS + (chain.leading ? TEMPLATES + WITHIN : 0));

function bars(heights, left, top, foot, attributes) {
  const steps = heights.map((height) => `V${(foot + (top - foot) * Math.min(height, 1)).toFixed(1)}h${CELL}`);
  return path(`M${left},${foot}${steps.join("")}V${foot}Z`, attributes);
}

// A continuous value, or stacked probabilities. Without a lane of states above it, it is tinted along their segments.
function drawTrack(output, track, indices, edge, top, foot) {
  const { target } = output, [start, end] = [indices[0], indices.at(-1) + 1], [low, high] = track.bounds;
  const marks = [box(edge(start), edge(end), top, foot - top, { class: "ground", fill: "#f0f0f0" })];
  const heightOf = (value) => Math.max(0, Math.min(1, (value - low) / (high - low)));
  const dashes = (values, width) =>
    indices
      .filter((at) => !Number.isNaN(values[at]))
      .map((at) => `M${edge(at + 0.5) - width / 2},${foot + (top - foot) * heightOf(values[at])}h${width}`)
      .join("");
  if (track.value) {
    const values = output.values.get(track.value), readings = output.readings.get(track.value);
    if (track.circular) marks.push(path(dashes(values, 4), { fill: "none", stroke: "#5b87ab", "stroke-width": 4 }));
    else marks.push(bars(indices.map((at) => heightOf(values[at])), edge(start), top, foot, { fill: "#8fa7ba" }));
    return readings ? [...marks, path(dashes(readings, 0.6 * CELL), PEN)] : marks;
  }
  for (const [letter, first, last] of target.hasLane ? [] : runs(output.states, start, end)) {
    const tint = { class: "shading", fill: target.states[letter].colour, opacity: SHADING };
    if (track.letters.includes(letter)) marks.push(box(edge(first), edge(last), top, foot - top, tint));
  }
  const totals = indices.map(() => 0);
  const layers = track.letters.map((letter) => {
    indices.forEach((at, n) => (totals[n] += output.probability(at, letter)));
    return bars(totals, edge(start), top, foot, { fill: target.states[letter].colour });
  });
  return [...marks, svg("g", { class: "bars", opacity: 0.7 }, ...layers.reverse())];
}

const templateFill = (shade) => ({ class: `template shade-${shade}`, fill: SETTINGS.templateShades[shade][1] });

// A bar wherever a template counts most, shaded by its identity, over a line where none does.
function drawTemplates({ leading, stretches, templates }, start, end, edge, top) {
  const marks = [box(edge(start), edge(end), top + TEMPLATES / 2 - 0.5, 1, { fill: "#999", opacity: 0.5 })], labelled = new Set();
  const shades = Array.from(leading.slice(start, end), (letter) => templates[letter]?.shade ?? UNKNOWN);
  for (const [shade, first, last] of runs(shades)) {
    marks.push(box(edge(start + first), edge(start + last), top, TEMPLATES, templateFill(shade)));
  }
  for (const [letter, first, last] of runs(stretches, start, end).sort((a, b) => b[2] - b[1] - (a[2] - a[1]))) {
    if (last < end && stretches[last] !== UNKNOWN) marks.push(box(edge(last) - 1, edge(last) + 1, top, TEMPLATES, { class: "paper", fill: "#fff" }));
    const { name, percent } = templates[letter], isShared = runs(leading, first, last).some(([other]) => other !== letter);
    const identity = ` ${percent}%${isShared ? " and others" : ""}`, room = (last - first) * CELL - textWidth(identity) - 6;
    if (labelled.has(letter) || room < Math.min(80, textWidth(name))) continue;
    labelled.add(letter);
    const style = { ...INK, x: edge((first + last) / 2), y: top + 11.5, "font-size": 10, "text-anchor": "middle" };
    marks.push(svg("text", style, shortened(name, room) + identity));
  }
  return svg("g", { "data-lane": "Template" }, ...marks);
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

// Right-aligned in the margin, and on two lines if that helps and there is room.
function marginLabel(text, margin, top, foot, ink) {
  const room = margin - 8, gap = text.lastIndexOf(" "), middle = (top + foot) / 2;
  const isSplit = gap > 0 && foot - top >= CARTOON && textWidth(text) > room;
  const lines = isSplit ? [[text.slice(0, gap), middle - 2], [text.slice(gap + 1), middle + 9]] : [[text, middle + 4]];
  return lines.map(([words, y]) => svg("text", { ...ink, x: margin - 6, y, "text-anchor": "end" }, shortened(words, room)));
}

function drawRow(chain, start, columns) {
  const margin = marginOf(columns), end = Math.min(start + columns, chain.length);
  const edge = (index) => margin + (index - start) * CELL;
  const indices = Array.from({ length: end - start }, (_, column) => start + column);
  const row = fill(sheet(rowWidth(columns), rowHeight(chain)), { "data-start": start }, []);
  let top = RULER + LETTERS;
  const scale = ([low, high], foot) => {
    const ends = [[low, foot], [high, top + 7]];
    row.append(...ends.map(([text, y]) => svg("text", { ...FAINT, x: edge(end) + 3, y, "font-size": 9 }, text)));
  };
  const lane = (target, states, text, ink) => {
    const foot = top + laneHeight(target) - WITHIN, middle = (top + foot) / 2;
    if (target.symbols === "membrane") {
      row.append(band(SETTINGS.membrane.bilayer, edge(start), edge(end), middle, { class: "bilayer", fill: "#efe8d6" }));
      scale(["in", "out"], foot);
    }
    const symbols = runs(states, start, end).flatMap(([letter, first, last]) =>
      symbol(target, letter, edge(first), edge(last), middle, states[last] !== letter),
    );
    row.append(svg("g", { "data-lane": text }, ...symbols), ...marginLabel(text, margin, top, foot, ink));
    top = foot + WITHIN;
  };

  const x = indices.map((index) => edge(index + 0.5)).join(" ");
  const type = { "font-family": '"DejaVu Sans Mono", Menlo, Consolas, monospace', "font-size": 14, "text-anchor": "middle" };
  row.append(svg("text", { ...INK, ...type, class: "ink letters", x, y: RULER + 14 }, chain.sequence.slice(start, end)));
  if (chain.leading) {
    row.append(drawTemplates(chain, start, end, edge, top), ...marginLabel("Template", margin, top, top + TEMPLATES, INK));
    top += TEMPLATES + WITHIN;
  }
  for (const output of chain.drawn) {
    const { target } = output;
    if (output.observed) lane(target, output.observed, "Observed", FAINT);
    const roof = top;
    if (target.hasLane) lane(target, output.states, target.title, INK);
    for (const track of target.tracks) {
      const foot = top + trackHeight(track) - WITHIN;
      row.append(svg("g", { "data-track": track.label }, ...drawTrack(output, track, indices, edge, top, foot)));
      row.append(...marginLabel(track.label, margin, top, foot, target.hasLane ? FAINT : INK));
      if (start === 0) scale(track.bounds, foot);
      top = foot + WITHIN;
    }
    for (const [, first, last] of target.isMasked ? disordered(chain, start, end) : []) {
      row.append(hatch(edge(first), edge(last), roof, top - WITHIN));
    }
    top += BETWEEN;
  }
  row.append(...ruler(chain, indices, edge, top - BETWEEN - WITHIN));
  return row;
}

const drawRows = (chain, columns) =>
  Array.from({ length: Math.ceil(chain.length / columns) }, (_, n) => drawRow(chain, n * columns, columns));

// [text, the width of its mark, a function from the mark's left and middle to its nodes]
function legendKeys(chain) {
  const keys = new Map(), add = (text, width = 0, mark = () => [], key = text) => keys.set(key, [text, width, mark]);
  for (const { target, states, observed } of chain.drawn) {
    const isAbsent = (letter) => target.symbols === "membrane" && !target.tracks.length && !(states + observed).includes(letter);
    for (const letter of target.hasLane || observed ? target.classes : []) {
      if (isLoop(target, letter) || isAbsent(letter)) continue;
      const { fullName, colour } = target.states[letter], width = target.symbols === "cartoon" && letter !== "B" ? 4 * CELL : CELL;
      const plain = target.symbols === "membrane" ? { ...target, symbols: "strip" } : target;
      add(fullName, width, (x, y) => symbol(plain, letter, x, x + width, y), fullName + colour);
    }
    for (const letter of target.hasLane ? [] : target.tracks[0].letters) {
      const { fullName, colour } = target.states[letter];
      add(`predicted ${fullName}`, CELL, (x, y) => [box(x, x + CELL, y - 5, STRIP, { fill: colour, opacity: SHADING + 0.06 })]);
    }
  }
  const any = (test) => chain.drawn.some(test);
  if (chain.mask && any(({ target }) => target.isMasked)) add(SETTINGS.maskMeaning, 24, (x, y) => [hatch(x, x + 24, y - 7, y + 7)]);
  if (any((output) => output.readings.size)) add("observed value", 8, (x, y) => [path(`M${x},${y}h8`, PEN)]);
  if (any((output) => output.observed.includes(UNKNOWN))) add("blank: not observed");
  if (chain.numbers.some((_, at) => jumpsAt(chain, at))) add("numbering jumps", 2, (x, y) => [path(`M${x + 1},${y - 9}v18`, DASHED)]);
  for (const [shade, [, , text]] of chain.leading ? SETTINGS.templateShades.entries() : []) {
    add(text, CELL, (x, y) => [box(x, x + CELL, y - 5, STRIP, templateFill(shade))]);
  }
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

// Browsers place each letter of a text by a list of x values. LibreOffice and librsvg read only the first.
function separateLetters(text) {
  const { x, y, ...type } = Object.fromEntries(Array.from(text.attributes, ({ name, value }) => [name, value]));
  text.replaceWith(svg("g", type, ...x.split(" ").map((own, n) => svg("text", { x: own, y }, text.textContent[n]))));
}

// The whole chain as one picture, the same whatever the window's width and colours.
function drawPicture(chain, columns) {
  const width = rowWidth(columns), left = marginOf(columns), room = width - left - RIGHT;
  const parts = [];
  let y = 6;
  // Whatever opens the file may have a wider font than this browser.
  const paragraph = (text, size, weight, ink) => {
    for (const line of wrapped(text, 0.8 * room, `${weight} ${size}px`)) {
      y += size + 4;
      parts.push(svg("text", { ...ink, x: left, y, "font-size": size, "font-weight": weight }, line));
    }
  };
  paragraph(chain.id, 15, "bold", INK);
  paragraph(chain.description, 12, "normal", INK);
  paragraph(`${chain.facts}. ${chain.caption}`, 11, "normal", FAINT);
  paragraph(credit(chain.model ? [chain.model] : []), 11, "normal", FAINT);
  y += 4;
  const place = (part, x) => {
    parts.push(svg("g", { transform: `translate(${x},${y})` }, ...part.childNodes)); // editors mishandle a nested <svg>
    y += Number(part.getAttribute("height"));
  };
  for (const row of drawRows(chain, columns)) place(row, 0);
  place(drawLegend(chain, room), left);
  const picture = sheet(width, y + 8);
  replaceAll(picture, [box(0, width, 0, y + 8, { fill: "#fff" }), ...parts]);
  picture.querySelectorAll(".letters").forEach(separateLetters);
  return picture;
}
