"use strict";
// The page's data, and helpers. Text from the input only ever becomes text nodes and attribute values.

const byId = (id) => document.getElementById(id);
const SETTINGS = JSON.parse(byId("settings").textContent);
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
const credit = (models) => `${models.length ? `Model ${models.join(", ")}, ` : ""}segmenter ${SETTINGS.version}`;

// [letter, first, last] for each run of one letter between `start` and `end`; both pairs are slices.
function runs(letters, start = 0, end = letters.length) {
  const found = [];
  for (let first = start, last; first < end; first = last) {
    for (last = first + 1; last < end && letters[last] === letters[first]; ) last++;
    if ((letters[first] ?? UNKNOWN) !== UNKNOWN) found.push([letters[first], first, last]);
  }
  return found;
}

// Both grow while the page loads.
const targets = [], proteins = [];

// The stretches in which a fold's states mean little.
const disordered = (protein, start, end) =>
  runs(protein.mask, start, end).filter(([letter]) => letter === SETTINGS.disordered);

const bytesOf = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const floatsOf = (named) =>
  new Map(Object.entries(named).map(([name, text]) => [name, new Float32Array(bytesOf(text).buffer)]));

// A protein with its values for each residue.
function unpack(protein) {
  const values = JSON.parse(protein.valuesElement.textContent);
  const outputs = values.outputs.map((output, n) => {
    const target = protein.targets[n], { classes } = target, percent = bytesOf(output.percent);
    return {
      ...output,
      target,
      probability: (index, letter) => percent[index * classes.length + classes.indexOf(letter)] / 100,
      means: new Uint16Array(bytesOf(output.means).buffer),
      values: floatsOf(output.values),
      readings: floatsOf(output.readings),
    };
  });
  const label = (index) => (values.numbers.length ? values.numbers[index] : String(index + 1));
  return { ...protein, ...values, protein, outputs, drawn: outputs.filter((output) => output.isDrawn), label };
}

// Of a table's buttons only one is a stop for Tab, and the arrow keys move between them.
function makeTabStop(table, button) {
  for (const other of table.tBodies[0].querySelectorAll('[tabindex="0"]')) other.tabIndex = -1;
  if (button) button.tabIndex = 0;
}

function navigateByArrows(table) {
  const [body] = table.tBodies;
  body.addEventListener("focusin", (event) => makeTabStop(table, event.target));
  body.addEventListener("keydown", (event) => {
    const at = event.target.closest("tr").sectionRowIndex, last = body.rows.length - 1;
    const to = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - 10, PageDown: at + 10, Home: 0, End: last }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    body.rows[Math.max(0, Math.min(to, last))].querySelector("button").focus();
  });
  // The heading stays in view while the rows scroll, and must not cover the one that has the focus.
  const covered = () => (getComputedStyle(table.tHead).position === "sticky" ? table.tHead.offsetHeight : 0);
  const keepClear = () => (table.parentNode.style.scrollPaddingTop = `${covered() + 6}px`);
  new ResizeObserver(keepClear).observe(table.tHead);
}
