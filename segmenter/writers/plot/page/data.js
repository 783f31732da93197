"use strict";
// The page's data, and helpers. Text from the input only ever becomes text nodes and attribute values.

const byId = (id) => document.getElementById(id);
const RUN = JSON.parse(byId("run").textContent);
const UNKNOWN = " ";

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Unlike spread arguments, this takes any number of nodes.
function replaceAll(parent, nodes) {
  const fragment = document.createDocumentFragment();
  for (const node of nodes) fragment.append(node);
  parent.replaceChildren(fragment);
}

const whole = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const credit = (models) => `${models.length ? `Model ${models.join(", ")}, ` : ""}segmenter ${RUN.version}`;

// [letter, first, last] for each run of one letter between `start` and `end`; both pairs are slices.
function runs(letters, start = 0, end = letters.length) {
  const found = [];
  for (let first = start, last; first < end; first = last) {
    for (last = first + 1; last < end && letters[last] === letters[first]; ) last++;
    if ((letters[first] ?? UNKNOWN) !== UNKNOWN) found.push([letters[first], first, last]);
  }
  return found;
}

const proteins = Array.from(document.querySelectorAll("script.protein"), (element, index) => {
  const protein = JSON.parse(element.textContent);
  return {
    ...protein,
    element,
    number: index + 1,
    length: protein.states[0].length,
    targets: protein.targets.map((at) => RUN.targets[at]),
    veil: protein.states[protein.disorder] ?? "",
    words: `${protein.id} ${protein.description}`.toLowerCase(),
  };
});

// The stretches in which a target's states mean little.
const veiled = (protein, target, start, end) =>
  runs(protein.veil, start, end).filter(([letter]) => letter === target.veiledBy);

// A protein with its values for each residue.
function unpack(protein) {
  const values = JSON.parse(protein.element.nextElementSibling.textContent);
  const fractions = (text) => {
    const bytes = atob(text);
    return (at) => (bytes.charCodeAt(at) > 100 ? NaN : bytes.charCodeAt(at) / 100);
  };
  const outputs = values.outputs.map((output, n) => {
    const target = protein.targets[n], { classes, range: [low, high] } = target, flat = fractions(output.percent);
    return {
      ...output,
      target,
      states: protein.states[n],
      probability: (index, letter) => flat(index * classes.length + classes.indexOf(letter)),
      expected: output.expected && fractions(output.expected),
      readings: output.readings && fractions(output.readings),
      quantityAt: (height) => (low + height * (high - low)).toFixed(2),
    };
  });
  const label = (index) => (values.numbers.length ? values.numbers[index] : String(index + 1));
  return { ...protein, ...values, protein, outputs, label };
}
