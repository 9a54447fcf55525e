// Presentation only: every number, and every cell's sources, come from the embedded data.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const graph = document.querySelector(".graph");
const nodes = all(".node");

function say(lines) {
  byId("working").replaceChildren(
    ...lines.map((line) => {
      // A line may break between terms, but not inside a number or a name.
      const paragraph = make("p", { className: "maths" });
      for (const term of line.split(/ (?=[-+=] )/)) paragraph.append(make("span", { textContent: term }), " ");
      return paragraph;
    }),
  );
}

function clear() {
  for (const element of all(".current, .used, .span, .lit, .focused")) {
    element.classList.remove("current", "used", "span", "lit", "focused");
  }
}

function lightGraph(litNodes, isLit) {
  graph.classList.toggle("focused", litNodes.length > 0);
  for (const node of nodes) node.classList.toggle("lit", litNodes.includes(+node.dataset.node));
  for (const edge of all(".edge")) edge.classList.toggle("lit", isLit(...edge.dataset.ends.split(" ").map(Number)));
}

function showCell(cell) {
  const about = data.cells[cell.dataset.cell];
  if (!about) return;
  const { lines, uses = [], spans = [], nodes = [], edges = [] } = about;
  const mark = (selector, name) => all(`td${selector}`).forEach((td) => td.classList.add(name));
  clear();
  cell.classList.add("current");
  for (const address of uses) mark(`[data-cell="${address}"]`, "used");
  for (const [key, row, column] of spans) {
    mark(row === null ? `[data-cell^="${key}:"][data-cell$=",${column}"]` : `[data-cell^="${key}:${row},"]`, "span");
  }
  lightGraph(nodes, (a, b) => edges.some(([s, t]) => s === Math.min(a, b) && t === Math.max(a, b)));
  say(lines);
}

function showField(node) {
  const field = data.fields[node.dataset.node];
  clear();
  lightGraph(field.nodes, (a, b) => field.nodes.includes(a) && field.nodes.includes(b));
  say([field.text]);
}

// Each matrix is one stop for Tab, and the arrow keys move within it.
function move(cell, down, right) {
  const rows = [...cell.closest("tbody").rows];
  let [i, j, next] = [rows.indexOf(cell.parentElement), cell.cellIndex];
  do next = rows[(i += down)]?.cells[(j += right)];
  while (next && !next.dataset.cell);
  if (!next) return;
  cell.removeAttribute("tabindex");
  next.tabIndex = 0;
  next.focus();
}

function paint() {
  const step = byId("step").value;
  const colouring = data.colourings.filter((x) => x.step === step)[byId("column").selectedIndex];
  nodes.forEach((node, k) => {
    node.querySelector(".disc").setAttribute("fill", colouring.fills[k]);
    node.querySelector("title").textContent = `${node.getAttribute("aria-label")}: ${colouring.texts[k]}`;
  });
  byId("legend").hidden = step !== "labels";
}

function listColumns() {
  const names = data.colourings.filter((x) => x.step === byId("step").value).map((x) => x.column);
  byId("column").replaceChildren(...names.map((name) => new Option(name)));
  byId("column").hidden = names.length < 2;
  paint();
}

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target }) => target.dataset?.cell && showCell(target));
}
document.addEventListener("click", ({ target }) => {
  if (target.closest(".node")) showField(target.closest(".node"));
  else if (!target.closest("td[data-cell], aside")) clear();
});
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") clear();
  else if (target.dataset?.cell && key in ARROWS) move(target, ...ARROWS[key]);
  else if (target.dataset?.node && (key === "Enter" || key === " ")) showField(target);
  else return;
  event.preventDefault();
});
for (const matrix of all(".matrix")) matrix.querySelector("td[data-cell]")?.setAttribute("tabindex", 0);

byId("working").hidden = false;
if (data.start !== null) {
  byId("step").append(...[...new Set(data.colourings.map((x) => x.step))].map((key) => new Option(key)));
  byId("step").value = data.colourings[data.start].step;
  byId("step").addEventListener("change", listColumns);
  byId("column").addEventListener("change", paint);
  byId("controls").hidden = false;
  listColumns();
}
