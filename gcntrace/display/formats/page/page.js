// Presentation only: every number, and every cell's sources, come from the embedded data.
// Events change `state` through `update`, and each part of the page is drawn from it by `watch`.
"use strict";
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const data = JSON.parse(byId("data").textContent);

const state = {
  held: null, // {node}, or a cell: {address, element, trail, isOpen}
  pointed: null, // a cell under the pointer or the focus, which shows while nothing is held
  picked: null, // the fill of the class that is chosen in the legend
  colouring: data.colouring, // these two are positions in the data's lists
  weighting: data.weighting,
};
const watchers = [];

// Draws whenever one of the inputs has changed.
function watch(inputs, draw) {
  let before = null;
  watchers.push(() => {
    const now = inputs();
    if (!before || now.some((x, k) => x !== before[k])) draw(...now);
    before = now;
  });
}

function update(changes) {
  Object.assign(state, changes);
  for (const watcher of watchers) watcher();
}

const chosen = () => state.held ?? state.pointed;
const letGo = () => update({ held: null, pointed: null, picked: null });

// A matrix may stand in several equations. The one that makes it is preferred.
function cellAt(address) {
  const selector = `td[data-cell="${address}"]`;
  return document.querySelector(`.result ${selector}`) ?? document.querySelector(selector);
}

// The trail holds the addresses that were followed to get here.
function holdCell(address, element, trail = []) {
  update({ held: { address, element, trail }, picked: null });
  element?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

// A second click lets go.
function toggle(element) {
  const { cell, node } = element.dataset;
  if (cell ? element === state.held?.element : node === state.held?.node) letGo();
  else if (cell) holdCell(cell, element);
  else update({ held: { node, element }, picked: null });
}

watch(
  () => [chosen()],
  (choice) => {
    for (const element of all(".current, .used, .span")) element.classList.remove("current", "used", "span");
    if (!choice?.address) return;
    choice.element?.classList.add("current");
    const { uses = [], spans = [] } = data.cells[choice.address] ?? {};
    const used = new Set(uses);
    for (const td of all("td[data-cell]")) if (used.has(td.dataset.cell)) td.classList.add("used");
    for (const [key, row, column] of spans) {
      const line = row === null ? `[data-cell^="${key}:"][data-cell$=",${column}"]` : `[data-cell^="${key}:${row},"]`;
      for (const td of all(line)) td.classList.add("span");
    }
  },
);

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
  if (state.held) holdCell(next.dataset.cell, next);
}

function focusOn(element) {
  if (element?.tabIndex < 0) element.tabIndex = -1; // which lets it take the focus
  element?.focus();
}

function point(element) {
  const address = element?.dataset?.cell;
  if (element !== state.pointed?.element) update({ pointed: address ? { address, element } : null });
}

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const CHOOSABLE = "[data-cell], [data-node]";
const CONTROLS = "#working, .frame, a, button, input, label, select";
// Not pointerover, which also comes when the page shifts under a pointer at rest.
document.addEventListener("pointermove", ({ target }) => point(target));
document.documentElement.addEventListener("pointerleave", () => point(null));
document.addEventListener("focusin", ({ target }) => point(target));
document.addEventListener("click", (event) => {
  if (event.composedPath().some((x) => x.matches?.(CONTROLS))) return;
  const element = event.target.closest(CHOOSABLE);
  if (element) toggle(element);
  else if (getSelection().isCollapsed) letGo();
});
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const [held, first] = [state.held?.element, byId("working").querySelector("button")];
  if (key === "Escape") {
    if (target.closest("#working")) focusOn(cellAt(state.held?.trail?.[0]) ?? held);
    letGo();
  } else if (key === "Tab" && !event.shiftKey && target === held && first) first.focus();
  else if (key === "Tab" && event.shiftKey && target === first && held) focusOn(held);
  else if (target.dataset?.cell && key in ARROWS) move(target, ...ARROWS[key]);
  else if (target.matches(CHOOSABLE) && (key === "Enter" || key === " ")) toggle(target);
  else return;
  event.preventDefault();
});
for (const matrix of all(".matrix")) matrix.querySelector("td[data-cell]")?.setAttribute("tabindex", 0);
