// Presentation only: every number, and every cell's sources, come from the embedded data.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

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
  for (const element of all(".current, .used, .span")) element.classList.remove("current", "used", "span");
  clearGraph();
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
  lightGraph(nodes, edges);
  say(lines);
}

function pinNode(node) {
  clear();
  say(showNode(node));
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

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target }) => target.dataset?.cell && showCell(target));
}
document.addEventListener("click", ({ target }) => {
  if (target.closest(".node")) pinNode(target.closest(".node"));
  else if (!target.closest("td[data-cell], aside")) clear();
});
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") clear();
  else if (target.dataset?.cell && key in ARROWS) move(target, ...ARROWS[key]);
  else if (target.dataset?.node && (key === "Enter" || key === " ")) pinNode(target);
  else return;
  event.preventDefault();
});
for (const matrix of all(".matrix")) matrix.querySelector("td[data-cell]")?.setAttribute("tabindex", 0);

byId("working").hidden = false;
