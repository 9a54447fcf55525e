// The graph's marks and colours. It follows page.js in one script, and uses its helpers and data.
const graph = document.querySelector(".graph");
const nodes = all(".node");

function clearGraph() {
  for (const element of all(".lit, .focused")) element.classList.remove("lit", "focused");
}

function light(litNodes, isLit) {
  graph.classList.toggle("focused", litNodes.length > 0);
  for (const node of nodes) node.classList.toggle("lit", litNodes.includes(+node.dataset.node));
  for (const edge of all(".edge")) edge.classList.toggle("lit", isLit(...edge.dataset.ends.split(" ").map(Number)));
}

// Each edge is a [row, column] of A.
function lightGraph(litNodes, edges) {
  light(litNodes, (a, b) => edges.some(([s, t]) => (s === a && t === b) || (s === b && t === a)));
}

// Marks the node's receptive field, and returns the lines that describe it.
function showNode(node) {
  const field = data.fields[node.dataset.node];
  light(field.nodes, (a, b) => field.nodes.includes(a) && field.nodes.includes(b));
  return [field.text];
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

if (data.start !== null) {
  byId("step").append(...[...new Set(data.colourings.map((x) => x.step))].map((key) => new Option(key)));
  byId("step").value = data.colourings[data.start].step;
  byId("step").addEventListener("change", listColumns);
  byId("column").addEventListener("change", paint);
  byId("controls").hidden = false;
  listColumns();
}
