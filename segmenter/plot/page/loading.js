// Takes in the elements of data that follow this script, as the browser reads them.

const LOADING_PAUSE = 200; // the least milliseconds between looks

let isLoading = true, lastRead = document.currentScript, ending = null, residues = 0;
const models = new Set();

function addTarget(target) {
  adoptColours(target);
  targets.push(target);
  for (const note of document.querySelectorAll("[data-value]")) {
    if (target.tracks.some((track) => track.value === note.dataset.value)) note.hidden = false;
  }
}

function addProtein(summary, valuesElement) {
  proteins.push({
    ...summary,
    valuesElement,
    number: proteins.length + 1,
    length: summary.states.length,
    targets: summary.targets.map((at) => targets[at]),
    words: `${summary.id} ${summary.description}`.toLowerCase(),
  });
  addFieldsOf(summary);
  residues += summary.states.length;
  if (summary.model) models.add(summary.model);
}

// An element is whole once the line end after it has come.
function readElements() {
  const contentOf = (element) => JSON.parse(element.textContent);
  for (let element; (element = lastRead.nextElementSibling)?.nextSibling; lastRead = element) {
    if (element.className === "target") addTarget(contentOf(element));
    if (element.className === "values") addProtein(contentOf(lastRead), element);
    if (element.className === "end") ending = contentOf(element);
  }
}

function update() {
  readElements();
  byId("totals").textContent = `${counted(proteins.length, "protein")}, ${counted(residues, "residue")}. ${credit([...models])}.`;
  showProteins();
  rewrap(); // drawing may have brought a scroll bar
}

function listSkipped({ skipped, skippedCount }) {
  const [heading, list] = byId("skipped").children, unlisted = skippedCount - skipped.length;
  heading.textContent = `${counted(skippedCount, "record")} skipped`;
  replaceAll(list, [...skipped, ...(unlisted > 0 ? [`and ${whole(unlisted)} more`] : [])].map((line) => html("li", {}, line)));
  Object.assign(byId("skipped"), { hidden: !skippedCount, open: skippedCount <= 3 });
}

function keepLoading() {
  if (!isLoading) return;
  const began = performance.now();
  update();
  setTimeout(keepLoading, Math.max(LOADING_PAUSE, 4 * (performance.now() - began))); // most of the time is for loading
}

// Unlike DOMContentLoaded, this also comes when the loading is stopped or the connection breaks.
document.addEventListener("readystatechange", () => {
  if (!isLoading) return;
  isLoading = false;
  update();
  const warning = `This file is incomplete: it ends after ${counted(proteins.length, "protein")}. Copy it or make it again.`;
  fill(byId("loading"), { class: ending ? "" : "cut" }, []).textContent = ending ? "" : warning;
  if (ending) listSkipped(ending);
});

const typedEarly = byId("filter").value;
byId("loading").textContent = "Loading more proteins…";
followAddress();
if (typedEarly) {
  byId("filter").value = typedEarly;
  applyFilter("pushState");
}
setTimeout(keepLoading, LOADING_PAUSE);
