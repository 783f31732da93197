// The address holds the whole view, so that Back works and a link can be shared.

let awaited = null; // the address's query, until the protein that it names has loaded
let lastEdit = null; // the filter's text and whether it grew or shrank, while one search is being typed

const namesakes = (id) => proteins.filter((protein) => protein.id === id);

// It names a protein only if the reader picked it, since following the address picks it again.
function remember(method = "pushState", at = "") {
  const named = view.chosen === view.picked ? view.chosen : undefined, copy = namesakes(named?.id).indexOf(named) + 1;
  const entries = {
    protein: awaited?.get("protein") ?? view.absent ?? named?.id,
    copy: awaited ? awaited.get("copy") : copy > 1 && copy,
    filter: byId("filter").value,
    type: byId("group").value,
    columns: view.topic !== SETTINGS.topic && view.topic,
    sort: (view.sort !== "#" || !view.ascending) && view.sort,
    order: !view.ascending && "descending",
    page: view.first !== pageOfChosen() && view.first / PAGE_ROWS + 1,
    segments: listedTarget,
    at,
  };
  const address = `#${new URLSearchParams(Object.entries(entries).filter(([, value]) => value))}`;
  if (address !== (location.hash || "#")) history[method](null, "", address);
  lastEdit = null;
}

function followAddress() {
  const query = new URLSearchParams(location.hash.slice(1)), group = query.get("type") ?? "";
  byId("filter").value = query.get("filter") ?? "";
  if (group) offerGroup(group);
  byId("group").value = group;
  Object.assign(view, {
    sort: query.get("sort") ?? "#",
    ascending: query.get("order") !== "descending",
    topic: query.get("columns") ?? SETTINGS.topic,
    picked: undefined,
    absent: null,
  });
  [awaited, lastEdit, listedTarget] = [query, null, query.get("segments")];
  if (shown) showSegments();
  showProteins();
}

// Lists the proteins that have loaded, and draws the one that the address names as soon as it is among them.
function showProteins() {
  relist();
  const id = awaited?.get("protein") ?? null, named = namesakes(id)[(awaited?.get("copy") ?? 1) - 1];
  if (awaited && (named || !isLoading || (id === null && view.listed.length))) {
    const first = PAGE_ROWS * (parseInt(awaited.get("page")) - 1), isAtSegments = awaited.get("at") === "segments";
    Object.assign(view, { picked: named, follows: Boolean(named), absent: view.listed.includes(named) ? null : id });
    awaited = null;
    choose();
    revealChosen(first >= 0 && first < view.listed.length ? first : pageOfChosen());
    if (isAtSegments && shown) scrollToSegments();
    return;
  }
  if (!awaited) choose();
  fillPage();
}

function scrollToSegments() {
  byId("segments-heading").scrollIntoView();
  noteAnchor();
}

function rememberSegments(method) {
  pick(view.chosen);
  remember(method, "segments");
}

// One search makes one entry in the history, not one for each letter. Deleting or replacing it starts the next.
function isSameSearch(text) {
  if (!lastEdit) return false;
  const isLonger = text.length === lastEdit.text.length + 1 || text.startsWith(lastEdit.text);
  return isLonger || (!lastEdit.grew && text.length === lastEdit.text.length - 1);
}

function applyFilter(method) {
  awaited = view.absent = null;
  relist();
  choose();
  revealChosen(view.follows ? pageOfChosen() : 0);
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
byId("target").addEventListener("change", (event) => {
  listedTarget = event.target.value;
  listSegments();
  rememberSegments("replaceState");
});
byId("to-segments").addEventListener("click", (event) => {
  event.preventDefault(); // the rest of the address must stay
  rememberSegments("pushState");
  byId("target").focus({ preventScroll: true });
  scrollToSegments();
});
byId("to-table").addEventListener("click", (event) => {
  event.preventDefault();
  remember();
  byId("summary").querySelector('[tabindex="0"]')?.focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("popstate", followAddress);
addEventListener("resize", () => matchMedia("print").matches || fitWindow());
addEventListener("beforeprint", () => {
  byId("summary").classList.toggle("wrapped", fields.filter(isOnView).length > 12); // more do not fit across a sheet
  byId("skipped").open = true;
  if (shown) wrapChain(PAPER_COLUMNS);
});
addEventListener("afterprint", fitWindow);
