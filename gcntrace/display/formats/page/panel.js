// The panel under the graph: a cell's result and arithmetic, or what there is to say of a node.
const working = byId("working");
const instructions = [...working.children];
const FEW_SOURCES = 8;
const MORE = /(?<=… )\((\d+ more)\)/;
const NOT_KEPT = "The page has no room for this cell's arithmetic. Use --explain, or choose fewer steps with --show.";

const button = (text, onclick) => make("button", { type: "button", textContent: text, onclick });
const remark = (text, className = "quiet") => make("p", { className, textContent: text });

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

// The button that was pressed is gone afterwards, and Tab should reach the next ones.
const keepFocus = () => working.focus({ preventScroll: true });

function follow(address, trail) {
  holdCell(address, cellAt(address), trail);
  keepFocus();
}

function listSources({ uses = [], unlisted }, trail, open) {
  const listed = open && uses.length > 1.5 * FEW_SOURCES ? uses.slice(0, FEW_SOURCES) : uses;
  const list = make("p", { className: "maths sources" });
  for (const address of listed) {
    const text = data.values[address];
    const canFollow = address in data.cells;
    list.append(canFollow ? button(text, () => follow(address, trail)) : make("span", { textContent: text }), " ");
  }
  if (listed.length < uses.length) list.append(button(`${uses.length - listed.length} more`, open));
  else if (unlisted) list.append(`and ${unlisted} more; --explain with --full writes every term.`);
  return uses.length ? [list] : [];
}

function describeCell(choice) {
  const { address, trail, isOpen } = choice;
  const about = data.cells[address];
  if (!about) return [remark(NOT_KEPT)];
  const open = () => {
    update({ held: { trail: [], ...choice, isOpen: true } });
    keepFocus();
  };
  const lines = (isOpen && about.opened) || about.lines;
  const parts = lines.map((line) => written(line, !isOpen && about.opened && open));
  if (lines[0].split("  (")[0] !== data.values[address]) parts.unshift(written(data.values[address]));
  parts[0].classList.add("strong");
  parts.splice(1, 0, remark(about.remark ?? "", ""), remark(data.meanings[data.lights[about.light].meaning]));
  if (!state.held) return [...parts, remark("Click it, or press Enter, to follow its sources.")];
  parts.push(...listSources(about, [...trail, address], !isOpen && open));
  if (trail.length) parts[0].prepend(button("← Back", () => follow(trail.at(-1), trail.slice(0, -1))), " ");
  return [...parts, remark(choice.element ? "" : "This cell is outside the part that is shown.")];
}

// These are markup in which Python has escaped every name.
function describeNode(node) {
  const label = data.labels ? describeLabel(node) : [];
  return [...label, make("div", { innerHTML: data.fields[node]?.text ?? "" })];
}

watch(
  () => [chosen()],
  (choice) => {
    const parts = !choice ? instructions : choice.address ? describeCell(choice) : describeNode(choice.node);
    working.replaceChildren(...parts);
    working.classList.toggle("held", state.held !== null);
    working.scrollTop = 0;
  },
);
working.tabIndex = 0;
