// The graph's marks and colours. It follows page.js in one script, and uses its helpers and data.
const graph = document.querySelector(".graph");
const nodes = all(".node");
const HOP_COLOURS = ["#e5a800", "#12a594", "#a55eea", "#e5689b"]; // then again; the badge has the number
let weighting = data.weightings.find((x) => x.name === data.firstWeighting);
let relight = () => {}; // puts the marks back when the edges have been redrawn

const endsOf = (element) => element.dataset.ends.split(" ").map(Number);

function clearGraph() {
  relight = () => {};
  for (const element of all(".graph .badge")) element.remove();
  for (const element of [graph, ...graph.querySelectorAll(".lit, .near")]) {
    element.classList.remove("lit", "near", "focused", "chosen");
    element.style.removeProperty("--hop");
    delete element.dataset.hop;
  }
}

// Each edge is a [row, column] of A.
function lightGraph(litNodes, edges) {
  const pairs = new Set(edges.map(String));
  const isLit = (a, b) => pairs.has(`${a},${b}`) || (!weighting.isDirected && pairs.has(`${b},${a}`));
  graph.classList.toggle("focused", litNodes.length > 0);
  for (const node of nodes) node.classList.toggle("lit", litNodes.includes(+node.dataset.node));
  for (const element of all("[data-ends]")) {
    const [a, b] = endsOf(element);
    element.classList.toggle("lit", isLit(a, b));
    element.classList.toggle("near", a === b && litNodes.includes(a));
  }
  relight = () => lightGraph(litNodes, edges);
}

// After how many hops the source reaches the node. It is undefined if it never does.
function hopsTo(node, source) {
  const field = data.fields[node];
  return field.hops[field.nodes.indexOf(source)];
}

function markHop(element, hop) {
  element.classList.add("lit");
  element.dataset.hop = hop;
  if (hop) element.style.setProperty("--hop", HOP_COLOURS[(hop - 1) % HOP_COLOURS.length]);
}

function addBadge(node, hop) {
  const ring = node.querySelector(".ring").r.baseVal.value;
  const size = 3.5 + ring / 5;
  node.insertAdjacentHTML(
    "beforeend",
    `<g class="badge" transform="translate(${0.8 * ring} ${-0.8 * ring})">` +
      `<circle r="${size}"/><text dy=".35em" font-size="${1.4 * size}">${hop}</text></g>`,
  );
}

// Marks who reaches the node at each hop and along which edges, and returns the lines that say so.
function showNode(chosen) {
  const id = chosen.dataset.node;
  clearGraph();
  graph.classList.add("focused");
  chosen.classList.add("chosen");
  for (const node of nodes) {
    const hop = hopsTo(id, +node.dataset.node);
    if (hop !== undefined) markHop(node, hop);
    if (hop) addBadge(node, hop);
  }
  const passes = (far, near) => hopsTo(id, far) === hopsTo(id, near) + 1 && hopsTo(near, far) === 1;
  const pairs = new Set(all(".edge").map((edge) => String(endsOf(edge))));
  for (const element of all("[data-ends]")) {
    const [a, b] = endsOf(element);
    const [near, far] = data.rowsGather ? [a, b] : [b, a];
    if (passes(far, near)) markHop(element, hopsTo(id, far));
    else if (!pairs.has(`${b},${a}`) && passes(near, far)) markHop(element, hopsTo(id, near));
    else if (a === b && a === +id) element.classList.add("near");
  }
  relight = () => showNode(chosen);
  const { label, text, rings } = data.fields[id];
  return [...label, text, ...rings];
}

// The legends and the edges are markup in which Python has escaped every name.
function paint() {
  const step = byId("step").value;
  const colouring = data.colourings.filter((x) => x.step === step)[byId("column").selectedIndex];
  nodes.forEach((node, k) => {
    node.querySelector(".disc").setAttribute("fill", colouring.fills[k]);
    node.querySelector("title").textContent = `${node.getAttribute("aria-label")}: ${colouring.texts[k]}`;
  });
  byId("legend").innerHTML = colouring.legend;
}

function drawEdges() {
  weighting = data.weightings[byId("weighting").selectedIndex];
  byId("edges").innerHTML = weighting.edges;
  byId("meaning").textContent = weighting.meaning;
  relight();
}

function listColumns() {
  const names = data.colourings.filter((x) => x.step === byId("step").value).map((x) => x.column);
  byId("column").replaceChildren(...names.map((name) => new Option(name)));
  byId("column").hidden = names.length < 2;
}

if (data.start !== null) {
  const start = data.colourings[data.start];
  byId("step").append(...[...new Set(data.colourings.map((x) => x.step))].map((key) => new Option(key)));
  byId("step").value = start.step;
  listColumns();
  byId("column").selectedIndex = data.colourings.filter((x) => x.step === start.step).indexOf(start);
  paint();
  byId("step").addEventListener("change", listColumns);
  for (const id of ["step", "column"]) byId(id).addEventListener("change", paint);
  byId("colouring").hidden = false;
}
if (data.weightings.length > 1) {
  byId("weighting").append(...data.weightings.map((x) => new Option(x.name)));
  byId("weighting").value = weighting.name;
  byId("weighting").addEventListener("change", drawEdges);
  byId("weighting").parentElement.hidden = false;
}
