// The two aligned pictures, one over the other, with the stretches of crack drawn on top.

const BLINK_MS = 700;
const NUMBERED = 60;
// By the state of a stretch: its colour, and its words in the legend.
const STRETCHES = {
  same: ["#ffffff", "Unchanged"],
  unclear: ["#ffb000"],
  unseen: ["#ffb000", "Not seen"],
  lost: ["#3ee08f", "Gone"],
  narrower: ["#38c6ff", "Narrower"],
  wider: ["#ff4d3d", "Wider"],
  added: ["#ff5ce1", "New"],
};

const map = L.map("map", {
  crs: L.CRS.Simple, minZoom: -8, maxZoom: 4, zoomSnap: 0, preferCanvas: true,
  zoomControl: false, attributionControl: false, keyboard: false,
});
map.createPane("earlier").style.zIndex = 250;
map.createPane("later").style.zIndex = 260;
const drawn = L.layerGroup().addTo(map);
const outline = L.layerGroup().addTo(map);
const place = ([x, y]) => [-y, x];
const paths = (lines) => lines.map((line) => line.map(place));
let whole = null;
let timer = null;

function showVisit(later) {
  $("stage").classList.toggle("earlier", !later);
  $("before").ariaPressed = String(!later);
  $("after").ariaPressed = String(later);
}

function blink(on) {
  clearInterval(timer);
  timer = on ? setInterval(() => showVisit($("stage").classList.contains("earlier")), BLINK_MS) : null;
  $("blink").ariaPressed = String(on);
}

function holdVisit(later) {
  blink(false);
  showVisit(later);
}

function fitWhole() {
  if (whole) map.fitBounds(whole, { animate: false });
}

function drawPair({ number, shape: [height, width], cracks }, onChoose) {
  drawn.clearLayers();
  outline.clearLayers();
  whole = L.latLngBounds(place([0, 0]), place([width, height]));
  fitWhole();
  L.imageOverlay(`pairs/${number}-before.jpg`, whole, { pane: "earlier" }).addTo(drawn);
  L.imageOverlay(`pairs/${number}-after.jpg`, whole, { pane: "later" }).addTo(drawn);
  for (const [state, [color]] of Object.entries(STRETCHES)) {
    const quiet = ["same", "unclear", "unseen"].includes(state);
    // Dotted or translucent, so that the crack can be seen to blink beneath.
    const style = quiet ? { weight: 2, opacity: 0.8, dashArray: "1 6" } : { weight: 9, opacity: 0.4 };
    for (const crack of cracks.filter((each) => each.lines[state])) {
      L.polyline(paths(crack.lines[state]), { color, ...style }).on("click", () => onChoose(crack)).addTo(drawn);
    }
  }
  for (const crack of cracks.filter(hasChanged).slice(0, NUMBERED)) {
    const longest = Object.values(crack.lines).flat().reduce((a, b) => (b.length > a.length ? b : a));
    const width = 12 + 7 * String(crack.crack).length;
    const label = L.divIcon({ className: "number", html: crack.crack, iconSize: [width, 18], iconAnchor: [-8, -4] });
    L.marker(place(longest[longest.length >> 1]), { icon: label, keyboard: false })
      .on("click", () => onChoose(crack)).addTo(drawn);
  }
}

function zoomTo(crack) {
  outline.clearLayers();
  const points = paths(Object.values(crack.lines).flat()).flat();
  if (!points.length) return;
  const tight = L.latLngBounds(points);
  const box = L.latLngBounds([tight.getSouth() - 15, tight.getWest() - 15], [tight.getNorth() + 15, tight.getEast() + 15]);
  L.rectangle(box, { color: "#00e0ff", weight: 1.5, fill: false, interactive: false }).addTo(outline);
  map.fitBounds(box, { padding: [50, 60], maxZoom: 1.5, animate: false });
}

function hideDrawing() {
  $("hide").ariaPressed = String($("stage").classList.toggle("bare"));
}

put($("legend"), Object.values(STRETCHES).reverse().map(([colour, words]) =>
  words && html("span", {}, html("i", { style: `background: ${colour}` }), words)));
map.on("zoomend", () => $("stage").classList.toggle("close", map.getZoom() > 1.6));
showVisit(true);
blink(!matchMedia("(prefers-reduced-motion: reduce)").matches);
