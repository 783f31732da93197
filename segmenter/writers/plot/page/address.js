// The address names the chosen protein and the filter, so that Back works and a link can be shared.

let isTyping = false; // a search makes one entry in the history, not one for each letter

const namesakes = (id) => proteins.filter((protein) => protein.id === id);

function remember(typed = false) {
  const query = new URLSearchParams(), { chosen } = view, copy = namesakes(chosen?.id).indexOf(chosen) + 1;
  if (chosen) query.set("protein", chosen.id);
  if (copy > 1) query.set("copy", copy);
  if (byId("filter").value) query.set("filter", byId("filter").value);
  if (`#${query}` !== location.hash) history[typed && isTyping ? "replaceState" : "pushState"](null, "", `#${query}`);
  isTyping = typed;
}

function followAddress() {
  const query = new URLSearchParams(location.hash.slice(1)), id = query.get("protein");
  const named = namesakes(id)[(query.get("copy") ?? 1) - 1];
  isTyping = false;
  byId("filter").value = query.get("filter") ?? "";
  relist();
  choose(named);
  revealChosen();
  if (id !== null && view.chosen !== named) byId("missing").textContent = `No listed protein has the id ${id}.`;
}

function fitWindow() {
  fitTable();
  rewrap();
}

byId("filter").addEventListener("input", () => {
  relist();
  choose(view.chosen);
  revealChosen();
  remember(true);
});
addEventListener("popstate", followAddress);
addEventListener("resize", () => matchMedia("print").matches || fitWindow());
addEventListener("beforeprint", () => {
  byId("summary").classList.toggle("wrapped", FIELDS.length > 12); // more do not fit across a sheet
  byId("skipped").open = true;
  if (shown) wrapChain(PAPER_COLUMNS);
});
addEventListener("afterprint", fitWindow);

describeRun();
followAddress();
rewrap(); // drawing may have brought a scroll bar
