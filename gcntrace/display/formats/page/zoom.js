// Enlarging, moving and zooming the graph. Its text stays readable, or else is hidden.
const [LEFT, TOP, WIDTH, HEIGHT] = graph.getAttribute("viewBox").split(" ").map(Number);
const [LEAST_FONT, NEAR, MOST_ZOOM] = [11.05, 22, 12]; // two are in pixels
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
const scale = () => graph.getScreenCTM().a;
Object.assign(state, { zoom: 1, x: LEFT + WIDTH / 2, y: TOP + HEIGHT / 2, isLarge: false, size: "" });

function look(zoom, x, y) {
  zoom = clamp(zoom, 1, MOST_ZOOM);
  const inside = (at, start, size) => clamp(at, start + size / 2 / zoom, start + size - size / 2 / zoom);
  update({ zoom, x: inside(x, LEFT, WIDTH), y: inside(y, TOP, HEIGHT) });
}

// The point under the pointer stays where it is.
function zoomAt(factor, { clientX, clientY }) {
  const at = new DOMPoint(clientX, clientY).matrixTransform(graph.getScreenCTM().inverse());
  const zoom = clamp(state.zoom * factor, 1, MOST_ZOOM);
  const share = state.zoom / zoom;
  look(zoom, at.x + (state.x - at.x) * share, at.y + (state.y - at.y) * share);
}

function frame(zoom, x, y, isLarge) {
  document.body.classList.toggle("large", isLarge);
  byId("enlarge").textContent = isLarge ? "Close" : "Enlarge";
  graph.classList.toggle("movable", isLarge || zoom > 1);
  graph.setAttribute("viewBox", [x - WIDTH / 2 / zoom, y - HEIGHT / 2 / zoom, WIDTH / zoom, HEIGHT / zoom].join(" "));
}

const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

// Text that had to grow gives way to the discs, and to the text of what is lit.
function fitText() {
  const least = LEAST_FONT / scale();
  const rank = (text) => (text.closest(".chosen") ? 0 : text.closest(".lit") ? 1 : 3) + !text.closest(".node") / 2;
  const texts = all(".graph text:not(.badge *)").sort((a, b) => rank(a) - rank(b));
  const sizeOf = (text) => +text.getAttribute("font-size");
  for (const text of texts) {
    const growth = Math.max(1, least / sizeOf(text));
    const away = (name) => (text.matches(".beside") ? text.getAttribute(name) * (growth - 1) : 0);
    text.style.cssText = `font-size: ${growth * sizeOf(text)}px; translate: ${away("x")}px ${away("y")}px`;
  }
  for (const badge of all(".badge g")) {
    const growth = Math.max(1, least / sizeOf(badge.lastChild));
    badge.style.cssText = growth > 1.6 ? "visibility: hidden" : `scale: ${growth}`;
  }
  const discs = all(".graph .disc").map((disc) => disc.getBoundingClientRect());
  const taken = [];
  const hides = texts.map((text) => {
    const box = text.getBoundingClientRect();
    const others = discs.filter((_, k) => !nodes[k].contains(text));
    return (sizeOf(text) < least && [...taken, ...others].some((x) => meet(x, box))) || !taken.push(box);
  });
  texts.forEach((text, k) => (text.style.visibility = hides[k] ? "hidden" : ""));
  byId("hidden").hidden = !hides.includes(true);
}

// A node that is chosen elsewhere comes into view.
function reveal(node) {
  const place = nodes.find((x) => x.dataset.node === node)?.transform.baseVal[0].matrix;
  const isFar = (at, centre, size) => Math.abs(at - centre) > size / 2 / state.zoom;
  if (place && (isFar(place.e, state.x, WIDTH) || isFar(place.f, state.y, HEIGHT))) look(state.zoom, place.e, place.f);
}

watch(() => [state.zoom, state.x, state.y, state.isLarge], frame);
watch(() => [state.zoom, state.isLarge, state.size, chosen(), state.picked, shownWeighting()], fitText);
new ResizeObserver(() => update({ size: `${graph.clientWidth} ${graph.clientHeight}` })).observe(graph.parentElement);

const pointers = new Map();
let dragged = 0; // pixels since the press
const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
graph.onpointerdown = (event) => {
  pointers.set(event.pointerId, event);
  dragged = 0;
};
graph.onpointerup = graph.onpointercancel = graph.onpointerleave = (event) => pointers.delete(event.pointerId);
graph.onpointermove = (event) => {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  const other = [...pointers.values()].find((x) => x !== before);
  pointers.set(event.pointerId, event);
  dragged += distance(event, before);
  if (other) return zoomAt(distance(event, other) / distance(before, other), other);
  const [across, down] = [event.clientX - before.clientX, event.clientY - before.clientY];
  look(state.zoom, state.x - across / scale(), state.y - down / scale());
};
graph.onwheel = (event) => {
  if (!event.ctrlKey && !state.isLarge) return;
  event.preventDefault();
  zoomAt(2 ** (-event.deltaY / 400), event);
};
// A finger need only come near a node.
graph.onclick = (event) => {
  if (dragged > 5) return;
  const gaps = all(".graph .disc").map((disc) => {
    const { x, y, width } = disc.getBoundingClientRect();
    return distance(event, { clientX: x + width / 2, clientY: y + width / 2 });
  });
  const least = Math.min(...gaps);
  const node = event.target.closest(".node") ?? (least < NEAR && nodes[gaps.indexOf(least)]);
  if (node) toggle(node);
  else letGo();
};
graph.addEventListener("focusin", ({ target }) => reveal(target.dataset.node));
byId("closer").onclick = () => look(state.zoom * 1.5, state.x, state.y);
byId("further").onclick = () => look(state.zoom / 1.5, state.x, state.y);
byId("enlarge").onclick = () => update({ isLarge: !state.isLarge });
document.addEventListener("keydown", ({ key }) => key === "Escape" && !state.held && update({ isLarge: false }), true);
