// The table of all the labels: its search, its filters, and the CSV of the rows that pass them.
const table = byId("labels");
const labelRows = [...table.tBodies[0].rows];
const rowOf = new Map(labelRows.map((row) => [row.dataset.node, row]));
const [NAME, LABEL, STATUS] = ["node", "label", "status"].map((name) =>
  [...table.tHead.rows[0].cells].findIndex((cell) => cell.textContent === name),
);
const textOf = (row, column) => row.cells[column].textContent;
const passing = () => labelRows.filter((row) => !row.hidden);
Object.assign(state, { search: "", status: "", label: "" });

// The markup is Python's, with every name escaped.
function describeLabel(node) {
  const row = rowOf.get(node);
  const parts = [make("div", { innerHTML: data.labels.reasons[node] ?? "" })];
  if (!(node in data.labels.reasons)) {
    parts.push(remark(`Node ${textOf(row, NAME)}: ${textOf(row, LABEL)}`, "strong"));
    parts.push(remark(data.labels.statuses[data.labels.rows[node][1]], ""));
    parts.push(remark("The page has no room for what decided it. Run fit with --node for that."));
  }
  return node in data.fields ? parts : [...parts, remark("This node is outside the drawing.")];
}

function filter(search, status, label) {
  const wanted = search.trim().toLowerCase();
  for (const row of labelRows) {
    const isNamed = textOf(row, NAME).toLowerCase().includes(wanted);
    row.hidden = !isNamed || ![textOf(row, STATUS), ""].includes(status) || ![textOf(row, LABEL), ""].includes(label);
  }
  byId("save").textContent = `Save ${passing().length} of ${labelRows.length} rows as CSV`;
  const exact = passing().find((row) => textOf(row, NAME).toLowerCase() === wanted);
  table.parentElement.scrollTop = 0;
  if (exact) showRow(exact);
  setStop(exact ?? passing()[0]);
}

// The table is one stop for Tab, and the arrow keys move within it.
function setStop(row) {
  table.querySelector("[tabindex]")?.removeAttribute("tabindex");
  if (row) row.tabIndex = 0;
}

// Only the table scrolls, so that the graph stays under the pointer.
function showRow(row) {
  const box = table.parentElement;
  const isSeen = row.offsetTop > box.scrollTop && row.offsetTop + row.offsetHeight < box.scrollTop + box.clientHeight;
  if (!isSeen) box.scrollTop = row.offsetTop - box.clientHeight / 3;
}

function selectRow(node) {
  table.querySelector(".selected")?.classList.remove("selected");
  const row = rowOf.get(node);
  if (!row) return;
  row.classList.add("selected");
  row.hidden = false;
  showRow(row);
}

watch(() => [state.search, state.status, state.label], filter);
watch(() => [state.held?.node], selectRow);
watchers.push(() => ["search", "status", "label"].forEach((id) => (byId(id).value = state[id])));

for (const [id, column] of [["status", STATUS], ["label", LABEL]]) {
  const texts = [...new Set(labelRows.map((row) => textOf(row, column)))];
  byId(id).append(...texts.sort(new Intl.Collator([], { numeric: true }).compare).map((x) => new Option(x, x)));
}
for (const id of ["search", "status", "label"]) byId(id).oninput = () => update({ [id]: byId(id).value });
byId("save").onclick = () => {
  const kept = passing().map((row) => +row.dataset.node);
  const lines = kept.sort((a, b) => a - b).map((node) => data.labels.rows[node][0]);
  const href = URL.createObjectURL(new Blob([data.labels.header, ...lines], { type: "text/csv" }));
  make("a", { href, download: "labels.csv" }).click();
};
table.onclick = ({ target }) => reveal(target.closest("tr").dataset.node);
table.onkeydown = (event) => {
  const rows = passing();
  const next = rows[rows.indexOf(event.target) + ARROWS[event.key]?.[0]];
  if (!next) return;
  event.preventDefault();
  setStop(next);
  next.focus();
};
