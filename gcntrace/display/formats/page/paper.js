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

