// The graph's colours, edges and marks, and the menus that choose them.
const graph = document.querySelector(".graph");
const nodes = all(".node");
const HOP_COLOURS = ["#e5a800", "#12a594", "#a55eea", "#e5689b"]; // then again; the badge has the number

const endsOf = (element) => element.dataset.ends.split(" ").map(Number);
const lightOf = (choice) => data.lights[data.cells[choice?.address]?.light];
const columnsOf = (step) => data.colourings.filter((x) => x.step === step);

// The drawing follows a cell: to its layer and head, and if it is held, to its column.
const shownWeighting = () => data.weightings[lightOf(chosen())?.weighting ?? state.weighting];

function shownColouring() {
  const [, step, ...place] = state.held?.address?.match(/(.*):(\d+),(\d+)/) ?? [];
  return columnsOf(step).find((x) => x.position === +place[x.axis]) ?? data.colourings[state.colouring];
}

// The legends and the edges are markup in which Python has escaped every name.
function paint(colouring) {
  if (!colouring) return;
  nodes.forEach((node, k) => {
    node.querySelector(".disc").setAttribute("fill", colouring.fills[k]);
    node.querySelector("title").textContent = `${node.getAttribute("aria-label")}: ${colouring.texts[k]}`;
  });
  byId("legend").innerHTML = colouring.legend;
  byId("column").replaceChildren(...columnsOf(colouring.step).map((x) => new Option(x.column)));
  byId("column").hidden = byId("column").length < 2;
}

function drawEdges(weighting) {
  byId("edges").innerHTML = weighting.edges;
  byId("meaning").textContent = weighting.meaning;
}

// Each of a light's edges is a [row, column] of A.
function markCell(light, weighting) {
  const pairs = new Set(light.edges.map(String));
  for (const node of nodes) {
    node.classList.toggle("lit", light.nodes.includes(+node.dataset.node));
    node.classList.toggle("earlier", light.earlier.includes(+node.dataset.node));
  }
  for (const element of all("[data-ends]")) {
    const [a, b] = endsOf(element);
    element.classList.toggle("lit", pairs.has(`${a},${b}`) || (!weighting.isDirected && pairs.has(`${b},${a}`)));
    element.classList.toggle("near", a === b && light.nodes.includes(a));
  }
}

// After how many hops the source reaches the node. It is undefined if it never does.
function hopsTo(node, source) {
  const field = data.fields[node];
  const hop = field.hops[field.nodes.indexOf(source)];
  return data.labels && hop > 1 ? undefined : hop; // more colours would drown those of the labels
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
    `<g class="badge" transform="translate(${ring} ${-ring})"><g>` +
      `<circle r="${size}"/><text dy=".35em" font-size="${1.4 * size}">${hop}</text></g></g>`,
  );
}

// Marks who reaches the node at each hop, and along which edges.
function markField(id) {
  for (const node of nodes) {
    const hop = hopsTo(id, +node.dataset.node);
    if (hop !== undefined) markHop(node, hop);
    if (hop) addBadge(node, hop);
    node.classList.toggle("near", data.fields[id].nodes.includes(+node.dataset.node));
    node.classList.toggle("chosen", node.dataset.node === id);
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
}

function mark(choice, picked, weighting, colouring) {
  for (const element of all(".badge")) element.remove();
  for (const element of graph.querySelectorAll(".lit, .near, .earlier")) {
    element.classList.remove("lit", "near", "earlier", "chosen");
    element.style.removeProperty("--hop");
    delete element.dataset.hop;
  }
  if (lightOf(choice)) markCell(lightOf(choice), weighting);
  else if (choice?.node in data.fields) markField(choice.node);
  else if (picked) nodes.forEach((node, k) => node.classList.toggle("lit", colouring.fills[k] === picked));
  for (const key of all("[data-fill]")) key.setAttribute("aria-pressed", key.dataset.fill === picked);
  graph.classList.toggle("focused", Boolean((state.held || (picked && !choice)) && graph.querySelector(".lit")));
}

// Not only on a change: Back may have put another value into a menu.
function setMenus() {
  const colouring = shownColouring();
  byId("step").value = colouring?.step;
  byId("column").selectedIndex = columnsOf(colouring?.step).indexOf(colouring);
  byId("weighting").selectedIndex = data.weightings.indexOf(shownWeighting());
}

watch(() => [shownColouring()], paint);
watch(() => [shownWeighting()], drawEdges);
watch(() => [chosen(), state.picked, shownWeighting(), shownColouring()], mark);
watchers.push(setMenus);

// A cell would overrule the menu, so it is let go.
function choose(changes) {
  update({ held: state.held?.address ? null : state.held, pointed: null, picked: null, ...changes });
}

function chooseColouring(column) {
  choose({ colouring: data.colourings.indexOf(columnsOf(byId("step").value)[column]) });
}

byId("step").append(...[...new Set(data.colourings.map((x) => x.step))].map((key) => new Option(key)));
byId("weighting").append(...data.weightings.map((x) => new Option(x.name)));
byId("colouring").hidden = !data.colourings.length;
byId("weighting").parentElement.hidden = data.weightings.length < 2;
byId("step").onchange = () => chooseColouring(0);
byId("column").onchange = () => chooseColouring(byId("column").selectedIndex);
byId("weighting").onchange = () => choose({ weighting: byId("weighting").selectedIndex });
byId("legend").onclick = ({ target }) => {
  const fill = target.closest("[data-fill]")?.dataset.fill;
  if (fill) update({ held: null, picked: fill === state.picked ? null : fill });
};
