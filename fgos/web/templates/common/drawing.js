// The cracks that lie over the photograph, and their numbers.
// A crack has `centrelines`, a box (`left_px` and so on), a point on it (`x_px`, `y_px`) and a `label`.

const CHOSEN_COLOUR = "#00e0ff";

/** A subclass gives `shape(crack, options)`, a Leaflet layer, and `restyle(crack, shape)`. */
class Drawing {
  constructor(viewer) {
    Object.assign(this, { viewer, map: viewer.map, shapes: new Map(), selection: new Set(), numbered: true });
    this.map.createPane("cracks").style.zIndex = 350;
    this.renderer = L.canvas({ pane: "cracks", padding: 0.3 });
    this.labels = L.layerGroup().addTo(this.map);
    this.map.on("zoomend", () => this.#restyleAll()).on("moveend resize", () => this.number());
  }

  /** Draw these cracks in place of what was there, the first on top. */
  show(cracks) {
    for (const shape of this.shapes.values()) shape.remove();
    const options = { renderer: this.renderer, interactive: false, smoothFactor: 0.4 };
    this.shapes = new Map(cracks.map((crack) => [crack, this.shape(crack, options)]));
    this.#restyleAll();
    for (const shape of [...this.shapes.values()].reverse()) shape.addTo(this.map);
    this.number();
  }

  select(cracks) {
    this.selection = new Set(cracks);
    this.#restyleAll();
    this.number();
  }

  hover(crack) {
    if (crack === this.hovered) return;
    const changed = [this.hovered, crack].filter((each) => this.shapes.has(each));
    this.hovered = crack;
    for (const each of changed) this.restyle(each, this.shapes.get(each));
    $("map").classList.toggle("over-crack", Boolean(crack));
  }

  /** The crack nearest to a point of the photograph, if one is within `reach` px of the screen. */
  crackAt([x, y], reach, among = this.shapes.keys()) {
    let nearest = null, least = reach / this.viewer.scale;
    for (const crack of among) {
      if (Math.max(crack.left_px - x, x - crack.right_px, crack.top_px - y, y - crack.bottom_px, 0) > least) continue;
      const away = this.distance(crack, [x, y]);
      if (away < least) [nearest, least] = [crack, away];
    }
    return nearest;
  }

  /** From a point to a crack, in px of the photograph. */
  distance(crack, point) {
    return distanceToLines(point, [[[crack.x_px, crack.y_px]], ...crack.centrelines]);
  }

  /** Places on the screen, as for `placeLabels`, that numbers keep clear of. */
  taken() {
    return [];
  }

  /** Number the chosen cracks, and those that are not `unnumbered`. */
  number() {
    this.labels.clearLayers();
    if (!this.numbered) return;
    const { map, selection } = this, size = map.getSize(), scale = this.viewer.scale;
    const origin = map.latLngToContainerPoint([0, 0]);
    const toScreen = ([x, y]) => [origin.x + x * scale, origin.y + y * scale];
    const cracks = [...this.shapes.keys()].filter((crack) => !crack.unnumbered || selection.has(crack))
      .sort((a, b) => selection.has(b) - selection.has(a));
    for (const { crack, half, x, y } of placeLabels(cracks, toScreen, [size.x, size.y], this.taken(toScreen))) {
      const icon = L.divIcon({
        className: `number ${selection.has(crack) ? "chosen" : crack.layer ?? ""}`,
        html: html("span", {}, crack.label),
        iconSize: [2 * half - 2, LABEL_HEIGHT - 2],
      });
      // The click goes on to the map, where a tool may want it.
      L.marker(map.containerPointToLatLng([x, y]), { icon, keyboard: false, bubblingMouseEvents: true })
        .on("click", (event) => (event.originalEvent.crack = crack))
        .addTo(this.labels);
    }
  }

  #restyleAll() {
    for (const [crack, shape] of this.shapes) this.restyle(crack, shape);
  }
}
