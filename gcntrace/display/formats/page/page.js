// Presentation only: every number, and every cell's sources, come from the embedded data.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

const working = byId("working");
const instructions = [...working.children];
const FEW_SOURCES = 8;
const MORE = /(?<=… )\((\d+ more)\)/;
const NOT_KEPT = "The page has no room for this cell's arithmetic. Use --explain, or choose fewer steps with --show.";
let pinned = null; // the address of a cell, or a node's element

function button(text, onclick) {
  return make("button", { type: "button", textContent: text, onclick });
}

function remark(...parts) {
  const paragraph = make("p", { className: "quiet" });
  paragraph.append(...parts);
  return paragraph;
}

// A line may break between terms, but not inside a number or a name. With `open`, "9 more" is a button.
function written(line, open) {
  const paragraph = make("p", { className: "maths" });
  for (const term of line.split(/ (?=[-+=] )|  /)) {
    const span = make("span", { textContent: term });
    const [before, more, after] = term.split(MORE);
    if (open && more) span.replaceChildren(before, "(", button(more, open), ")", after);
    paragraph.append(span, " ");
  }
  return paragraph;
}

function fill(elements) {
  working.replaceChildren(...elements);
  working.classList.toggle("pinned", pinned !== null);
  working.scrollTop = 0;
}

function say(lines) {
  fill(lines.map((line) => written(line)));
}

function unmark() {
  for (const element of all(".current, .used, .span")) element.classList.remove("current", "used", "span");
  clearGraph();
}

function clear() {
  pinned = null;
  unmark();
  fill(instructions);
}

// A matrix may stand in several equations. The one that makes it is preferred.
function cellAt(address) {
  const selector = `td[data-cell="${address}"]`;
  return document.querySelector(`.result ${selector}`) ?? document.querySelector(selector);
}

function markSources({ uses = [], spans = [], light }) {
  const used = new Set(uses);
  for (const td of all("td[data-cell]")) if (used.has(td.dataset.cell)) td.classList.add("used");
  for (const [key, row, column] of spans) {
    const line = row === null ? `[data-cell^="${key}:"][data-cell$=",${column}"]` : `[data-cell^="${key}:${row},"]`;
    for (const td of all(line)) td.classList.add("span");
  }
  lightGraph(...data.lights[light]);
}

// The trail holds the addresses that were followed to get here.
function sourceList({ uses = [], unlisted }, trail, open) {
  const listed = open && uses.length > 1.5 * FEW_SOURCES ? uses.slice(0, FEW_SOURCES) : uses;
  const list = make("p", { className: "maths sources" });
  for (const address of listed) {
    const text = data.sources[address];
    const canFollow = address in data.cells;
    list.append(canFollow ? button(text, () => follow(address, trail)) : make("span", { textContent: text }), " ");
  }
  if (listed.length < uses.length) list.append(button(`${uses.length - listed.length} more`, open));
  else if (unlisted) list.append(`and ${unlisted} more; --explain with --full writes every term.`);
  return uses.length ? [list] : [];
}

function describe(address, trail = [], isOpen = false) {
  const about = data.cells[address];
  if (!about) return fill([remark(NOT_KEPT)]);
  const open = () => {
    pinned = address;
    describe(address, trail, true);
    working.focus({ preventScroll: true });
  };
  const lines = (isOpen && about.opened) || about.lines;
  const parts = lines.map((line) => written(line, !isOpen && about.opened && open));
  if (pinned === null) return fill([...parts, remark("Click it, or press Enter, to hold it and follow its sources.")]);
  parts.push(...sourceList(about, [...trail, address], !isOpen && open));
  if (trail.length) parts.unshift(remark(button("← Back", () => follow(trail.at(-1), trail.slice(0, -1)))));
  const where = cellAt(address) ? "" : "This cell is outside the part that is shown. ";
  fill([...parts, remark(where, "Esc or a click on blank space lets go.")]);
}

function showCell(address, cell, trail) {
  unmark();
  cell?.classList.add("current");
  if (address in data.cells) markSources(data.cells[address]);
  describe(address, trail);
}

function pinCell(address, cell, trail) {
  pinned = address;
  showCell(address, cell, trail);
  cell?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function follow(address, trail) {
  pinCell(address, cellAt(address), trail);
  working.focus({ preventScroll: true }); // the button is gone, and Tab should reach the next ones
}

// A second click lets go.
function toggle(element) {
  if (element === pinned || (pinned !== null && element.classList.contains("current"))) return clear();
  if (element.dataset.cell) return pinCell(element.dataset.cell, element);
  pinned = element;
  unmark();
  say(showNode(element));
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
  if (pinned !== null) pinCell(next.dataset.cell, next);
}

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const CHOOSABLE = "td[data-cell], .node";
// Not pointerover, which also comes when the page shifts under a pointer at rest.
let pointedAt = null;
document.addEventListener("pointermove", ({ target }) => {
  if (target !== pointedAt && pinned === null && target.dataset?.cell) showCell(target.dataset.cell, target);
  pointedAt = target;
});
document.addEventListener("focusin", ({ target }) => {
  if (pinned === null && target.dataset?.cell) showCell(target.dataset.cell, target);
});
document.addEventListener("click", (event) => {
  const chosen = event.target.closest(CHOOSABLE);
  const isControl = event.composedPath().some((x) => x.matches?.("#working, a, button, label, select, summary"));
  if (chosen) toggle(chosen);
  else if (!isControl && getSelection().isCollapsed) clear();
});
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") clear();
  else if (target.dataset?.cell && key in ARROWS) move(target, ...ARROWS[key]);
  else if (target.matches(CHOOSABLE) && (key === "Enter" || key === " ")) toggle(target);
  else return;
  event.preventDefault();
});
for (const matrix of all(".matrix")) matrix.querySelector("td[data-cell]")?.setAttribute("tabindex", 0);
working.tabIndex = 0;
working.hidden = false;

// Paper does not scroll, so a wide matrix is printed as blocks of columns.
const PAPER_WIDTH = 46; // rem

function columnBlocks(table) {
  const room = PAPER_WIDTH * parseFloat(getComputedStyle(document.documentElement).fontSize);
  const cells = [...table.tBodies[0].rows[0].cells];
  const labels = cells.filter((cell) => cell.tagName === "TH");
  const blocks = [];
  for (const cell of cells.slice(labels.length)) {
    const block = blocks.at(-1);
    const width = block && [...block, cell].reduce((sum, x) => sum + x.offsetWidth + 2, 0);
    if (block && width <= room) block.push(cell);
    else blocks.push([...labels, cell]);
  }
  return blocks.map((block) => block.map((cell) => cell.cellIndex));
}

function withColumns(table, columns) {
  const part = make("table", { className: "part" });
  for (const group of table.children) {
    const copy = part.appendChild(group.cloneNode());
    for (const row of group.rows) copy.insertRow().append(...columns.map((j) => row.cells[j].cloneNode(true)));
  }
  return part;
}

addEventListener("beforeprint", () => {
  const measured = all(".matrix table").map((table) => [table, columnBlocks(table)]);
  for (const [table, blocks] of measured) {
    if (blocks.length > 1) table.after(...blocks.map((columns) => withColumns(table, columns)));
  }
});
addEventListener("afterprint", () => all(".matrix .part").forEach((part) => part.remove()));

