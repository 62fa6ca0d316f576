// One picture to zoom and pan in a dialog: a crack map, a plan, or a photograph to be joined.

class Board {
  view = html("div", { class: "view" });
  ruler = html("div", { class: "ruler" });
  hint = html("div", { class: "floating hint", role: "status" });
  node = html("div", { class: "board" }, this.view, this.hint, html("div", { class: "view-controls", "data-repeats": "" }, this.ruler,
    [["minus", "Zoom out", () => this.map.zoomOut()], ["plus", "Zoom in", () => this.map.zoomIn()], ["fit", "Whole picture", () => this.fit()]]
      .map(([name, title, action]) => button(icon(name), action, { class: "plain", title, "aria-label": title }))));

  /** `onClick(point, event)` hears of a click on the picture, and of Enter for the middle of the view. */
  constructor(onClick) {
    this.map = L.map(this.view, {
      crs: PIXELS, center: [0, 0], zoom: 0, minZoom: -12, maxZoom: CLOSEST_ZOOM, zoomSnap: 0, zoomAnimation: false, keyboardPanDelta: 12,
      zoomControl: false, attributionControl: false, doubleClickZoom: false, boxZoom: false, trackResize: false,
    });
    this.map.createPane("picture").style.zIndex = 100;
    this.marks = L.layerGroup().addTo(this.map);
    const place = (point, event) => this.contains(point) && onClick(point, event);
    this.map
      .on("click", ({ latlng, originalEvent }) => place(toPixel(latlng), originalEvent))
      .on("keypress", ({ originalEvent: event }) => event.key === "Enter" && event.target === this.view && place(toPixel(this.map.getCenter()), event))
      .on("zoomend", () => this.#drawRuler());
    // While it is hidden it has no size, and its view is left as it is.
    new ResizeObserver(() => this.view.clientWidth !== this.width && this.fit()).observe(this.view);
  }

  /** Screen pixels to one of the picture's. */
  get scale() {
    return 2 ** this.map.getZoom();
  }

  contains(point) {
    return Boolean(this.url) && this.bounds.contains(toMap(point));
  }

  /** Show a picture as [width, height] px, or with no `url` none. One that is shown already keeps its view. */
  show(url, size, mmPerPx) {
    this.marks.clearLayers();
    if (url === this.url && mmPerPx === this.mmPerPx) return;
    Object.assign(this, { url, mmPerPx });
    this.picture?.remove();
    if (url) {
      this.bounds = L.latLngBounds(toMap([-0.5, -0.5]), toMap(size.map((side) => side - 0.5)));
      this.picture = L.imageOverlay(url, this.bounds, { pane: "picture" }).addTo(this.map)
        .on("error", () => site.say(notice("bad", "The picture cannot be loaded.")));
    }
    this.fit();
    this.#drawRuler();
  }

  fit() {
    if (!this.url || !this.view.clientWidth) return;
    this.width = this.view.clientWidth;
    this.map.invalidateSize().fitBounds(this.bounds, { padding: [12, 12], animate: false });
  }

  /** A labelled point, which can be dragged. `onMove(point)` hears where to. */
  addPoint(point, className, label, onMove) {
    const icon = L.divIcon({ className, html: html("bdi", {}, label), iconSize: [20, 20] });
    return L.marker(toMap(point), { icon, draggable: true, riseOnHover: true })
      .on("dragend", ({ target }) => onMove(toPixel(target.getLatLng())))
      .addTo(this.marks);
  }

  #drawRuler() {
    this.ruler.style.visibility = this.url && this.mmPerPx ? "" : "hidden";
    if (this.mmPerPx) drawRuler(this.ruler, this.mmPerPx / this.scale, "mm");
  }
}
