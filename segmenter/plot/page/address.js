// The address holds the whole view, so that Back works and a link can be shared.

let awaited = null; // the address's query, until the protein that it names has loaded
let lastEdit = null; // the filter's text and whether it grew or shrank, while one search is being typed

const namesakes = (id) => proteins.filter((protein) => protein.id === id);

function remember(method = "pushState") {
  const { chosen } = view, copy = namesakes(chosen?.id).indexOf(chosen) + 1;
  const entries = {
    protein: awaited?.get("protein") ?? chosen?.id,
    copy: awaited ? awaited.get("copy") : copy > 1 && copy,
    filter: byId("filter").value,
    type: byId("group").value,
    sort: (view.sort !== "#" || !view.ascending) && view.sort,
    order: !view.ascending && "descending",
    page: view.first !== pageOfChosen() && view.first / PAGE_ROWS + 1,
  };
  const address = `#${new URLSearchParams(Object.entries(entries).filter(([, value]) => value))}`;
  if (address !== location.hash) history[method](null, "", address);
  lastEdit = null;
}

function followAddress() {
  const query = new URLSearchParams(location.hash.slice(1)), group = query.get("type") ?? "";
  byId("filter").value = query.get("filter") ?? "";
  if (group) offerGroup(group);
  byId("group").value = group;
  Object.assign(view, { sort: query.get("sort") ?? "#", ascending: query.get("order") !== "descending" });
  [awaited, lastEdit, view.picked, view.chosen] = [query, null, undefined, undefined];
  showProteins();
}

// Lists the proteins that have loaded, and draws the one that the address names as soon as it is among them.
function showProteins() {
  relist();
  const id = awaited?.get("protein") ?? null, named = namesakes(id)[(awaited?.get("copy") ?? 1) - 1];
  if (awaited && (named || !isLoading || (id === null && view.listed.length))) {
    const first = PAGE_ROWS * (parseInt(awaited.get("page")) - 1);
    [awaited, view.picked] = [null, named ?? view.listed[0]];
    choose();
    revealChosen(first >= 0 && first < view.listed.length ? first : pageOfChosen());
    if (id !== null && view.chosen !== named) byId("missing").textContent = `No listed protein has the id ${id}.`;
    return;
  }
  if (!awaited && !view.listed.includes(view.chosen)) choose();
  fillPage();
}

// One search makes one entry in the history, not one for each letter. Deleting or replacing it starts the next.
function isSameSearch(text) {
  if (!lastEdit) return false;
  const isLonger = text.length === lastEdit.text.length + 1 || text.startsWith(lastEdit.text);
  return isLonger || (!lastEdit.grew && text.length === lastEdit.text.length - 1);
}

function applyFilter(method) {
  awaited = null;
  relist();
  choose();
  revealChosen();
  remember(method);
}

function fitWindow() {
  fitTable();
  rewrap();
}

byId("filter").addEventListener("input", ({ target: { value: text } }) => {
  const grew = text.length > (new URLSearchParams(location.hash.slice(1)).get("filter") ?? "").length;
  applyFilter(isSameSearch(text) ? "replaceState" : "pushState");
  lastEdit = { text, grew };
});
byId("filter").addEventListener("change", () => (lastEdit = null));
byId("group").addEventListener("change", () => applyFilter("pushState"));
addEventListener("popstate", followAddress);
addEventListener("resize", () => matchMedia("print").matches || fitWindow());
addEventListener("beforeprint", () => {
  byId("summary").classList.toggle("wrapped", fields.length > 12); // more do not fit across a sheet
  byId("skipped").open = true;
  if (shown) wrapChain(PAPER_COLUMNS);
});
addEventListener("afterprint", fitWindow);
