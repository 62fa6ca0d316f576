// The photograph on a Leaflet map: its preview, finer tiles as the view comes close, zoom and pan.

const CLOSEST_ZOOM = 5;
const STILL = matchMedia("(prefers-reduced-motion: reduce)").matches;
// Longitude is x and latitude is y, with (0, 0) the centre of the top left pixel.
const PIXELS = { ...L.CRS.Simple, transformation: new L.Transformation(1, 0.5, 1, 0.5) };
const toMap = ([x, y]) => L.latLng(y, x);
const toPixel = ({ lng, lat }) => [Math.round(lng * 100) / 100, Math.round(lat * 100) / 100];

// A tile at the edge is smaller than the rest, and Leaflet would stretch a bare image.
const Tiles = L.GridLayer.extend({
  createTile({ x, y, z }, done) {
    const image = html("img", { alt: "", src: this.options.url(`${-z}-${x}-${y}.jpg`) });
    const tile = html("div", {}, image);
    image.onload = () => done(null, tile);
    image.onerror = (error) => done(error, tile);
    return tile;
  },
});

/** Make a node a bar of a round length. */
function drawRuler(node, perScreenPixel, unit) {
  const decade = 10 ** Math.floor(Math.log10(110 * perScreenPixel));
  const length = decade * [5, 2, 1].find((times) => times * decade <= 110.01 * perScreenPixel);
  node.style.width = `${length / perScreenPixel}px`;
  node.textContent = `${+length.toPrecision(1)} ${unit}`;
}

class Viewer {
  /** `onMissing(url)` hears of each picture that fails to load. */
  constructor(onMissing) {
    this.onMissing = onMissing;
    this.pictures = [];
    this.levels = [];
    /** Gives {mm_per_px, scale_uniform} for a photograph, for the ruler. */
    this.scaleOf = (photograph) => photograph;
    this.map = L.map("map", {
      crs: PIXELS, center: [0, 0], zoom: 0, minZoom: -12, maxZoom: CLOSEST_ZOOM, zoomSnap: 0,
      zoomControl: false, attributionControl: false, scrollWheelZoom: false, doubleClickZoom: false,
      keyboard: false, boxZoom: false, trackResize: false, fadeAnimation: false, tapHold: false,
    });
    this.map.createPane("preview").style.zIndex = 100;
    this.map.on("zoom", () => this.#sharpen()).on("zoom moveend", () => this.showZoom());
    this.map.on("moveend", () => {
      const aside = this.bounds && this.map.distance(this.map.getCenter(), this.bounds.getCenter()) * this.scale;
      this.whole = Math.abs(this.map.getZoom() - this.fitZoom) < 0.01 && aside < 3;
    });
    $("map").addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      // A pinch on a trackpad arrives as small wheel steps with Ctrl.
      const step = Math.max(-1, Math.min(1, -pixels / (event.ctrlKey ? 60 : 220)));
      this.zoomBy(step, this.map.mouseEventToContainerPoint(event));
    }, { passive: false });
    new ResizeObserver(() => this.#resize()).observe($("map"));
    $("zoom-in").onclick = () => this.zoomBy(1);
    $("zoom-out").onclick = () => this.zoomBy(-1);
    $("zoom-level").onclick = () => this.zoomTo(0);
    $("zoom-fit").onclick = () => this.fit();
    $("hide").onclick = () => {
      $("hide").setAttribute("aria-pressed", !$("hide").matches("[aria-pressed=true]"));
      this.peek(false);
    };
  }

  /** Screen pixels to one of the photograph's. */
  get scale() {
    return 2 ** this.map.getZoom();
  }

  get centre() {
    return toPixel(this.map.getCenter());
  }

  /**
   * Show a photograph, whole or at `view` = [x, y, zoom]. Null shows nothing. It has `image_width_px`,
   * `image_height_px`, a `version` and `urls.preview`, and may have `urls.tiles` with `tiles` = {side, levels}.
   */
  show(photograph, view) {
    this.#halt();
    for (const layer of [...this.pictures, ...this.levels]) layer.remove();
    this.pictures = [];
    this.levels = [];
    this.photograph = photograph;
    $("stage").classList.toggle("empty", !photograph);
    if (!photograph) return;
    const { image_width_px: width, image_height_px: height, urls, tiles, version } = photograph;
    this.bounds = L.latLngBounds(toMap([-0.5, -0.5]), toMap([width - 0.5, height - 0.5]));
    this.#measure();
    const [x, y, zoom] = view ?? [width / 2, height / 2, this.fitZoom];
    this.map.setView(toMap([x, y]), zoom, { reset: true });
    this.addPicture(urls.preview, "preview");
    for (let level = 0; level < (tiles?.levels ?? 0); level++) {
      this.levels.push(new Tiles({
        level, url: (file) => `${urls.tiles}/${file}?v=${version}`, bounds: this.bounds, tileSize: tiles.side,
        minZoom: -Infinity, minNativeZoom: -level, maxNativeZoom: -level, zIndex: 20 - level, updateWhenIdle: false,
      }).on("tileerror", () => this.photograph === photograph && this.onMissing(urls.tiles)));
    }
    this.#sharpen();
    this.showZoom();
  }

  /** Lay a picture of the whole photograph in a pane of the map, until another photograph is shown. */
  addPicture(url, pane) {
    const { photograph } = this;
    const picture = L.imageOverlay(`${url}?v=${photograph.version}`, this.bounds, { pane, alt: photograph.image });
    this.pictures.push(picture.on("error", () => this.photograph === photograph && this.onMissing(url)).addTo(this.map));
    return picture;
  }

  contains(point) {
    return Boolean(this.photograph) && this.bounds.contains(toMap(point));
  }

  /** Hide what is drawn over the photograph, for as long as a key is held. */
  peek(held) {
    $("stage").classList.toggle("bare", held || $("hide").matches("[aria-pressed=true]"));
  }

  pan(x, y) {
    this.map.panBy([x, y], { animate: false });
  }

  fit() {
    if (this.photograph) this.#fly(this.bounds.getCenter(), this.fitZoom);
  }

  /** Bring a crack into the middle, with some of its surroundings. */
  frame({ left_px, top_px, right_px, bottom_px }) {
    const { x, y } = this.map.getSize();
    const scale = 0.7 * Math.min(x / (right_px - left_px + 40), y / (bottom_px - top_px + 40));
    const zoom = Math.max(this.fitZoom, Math.min(2, Math.log2(scale)));
    // Near an edge, the view stays on the photograph but for a margin.
    const middle = (from, to, window, side) => {
      const half = Math.min(side, (0.9 * window) / 2 ** zoom) / 2;
      return Math.max(half, Math.min(side - half, (from + to) / 2));
    };
    const { image_width_px: width, image_height_px: height } = this.photograph;
    if (zoom < this.fitZoom + 0.3) this.fit();
    else this.#fly(toMap([middle(left_px, right_px, x, width), middle(top_px, bottom_px, y, height)]), zoom);
  }

  zoomBy(step, around) {
    this.zoomTo((this.glide?.zoom ?? this.map.getZoom()) + step, around);
  }

  /** Ease to a zoom. Leaflet's own animation moves in steps, so this drives the map as its pinch does. */
  zoomTo(zoom, around = this.map.getSize().divideBy(2)) {
    const { map } = this, moving = this.glide;
    if (!this.photograph) return;
    zoom = Math.max(map.getMinZoom(), Math.min(CLOSEST_ZOOM, zoom));
    const anchor = moving?.around.equals(around) ? moving.anchor : map.containerPointToLatLng(around);
    this.glide = { ...moving, zoom, around, anchor };
    if (moving) return;
    map._stop()._moveStart(true);
    let before = performance.now();
    const step = (now) => {
      const { zoom, around, anchor } = this.glide;
      const left = STILL ? 0 : (zoom - map.getZoom()) * Math.exp(Math.min(0, before - now) / 55);
      const arrived = Math.abs(left) < 0.005, next = arrived ? zoom : zoom - left;
      const centre = map.project(anchor, next).subtract(around).add(map.getSize().divideBy(2));
      map._move(map.unproject(centre, next), next, { pinch: true });
      before = now;
      if (arrived) this.#halt();
      else this.glide.frame = requestAnimationFrame(step);
    };
    this.glide.frame = requestAnimationFrame(step);
  }

  #halt() {
    if (!this.glide) return;
    cancelAnimationFrame(this.glide.frame);
    this.glide = null;
    this.map._moveEnd(true);
  }

  #fly(centre, zoom) {
    this.#halt();
    this.map.flyTo(centre, zoom, { animate: !STILL, duration: 0.3 });
  }

  #measure() {
    this.map.invalidateSize();
    const { x, y } = this.map.getSize(), { image_width_px, image_height_px } = this.photograph;
    this.fitZoom = Math.min(3, Math.log2(Math.max(1e-3, 0.98 * Math.min(x / image_width_px, y / image_height_px))));
    this.map.options.minZoom = Math.min(0, this.fitZoom - 0.5);
  }

  #resize() {
    if (!this.photograph || !$("map").clientWidth) return;
    const { whole } = this;
    this.#measure();
    if (whole) this.map.setView(this.bounds.getCenter(), this.fitZoom, { animate: false });
  }

  /** Keep on the map only the levels that add detail on this screen. */
  #sharpen() {
    const finest = -Math.log2(this.scale * Math.min(2, devicePixelRatio));
    for (const layer of this.levels) {
      if (layer.options.level > finest - 0.85) layer.addTo(this.map);
      else layer.remove();
    }
    $("stage").classList.toggle("close", this.scale >= 4);
  }

  showZoom() {
    $("zoom-level").textContent = `${Math.round(100 * this.scale)}%`;
    // Under perspective no one bar is true across the view.
    const { mm_per_px, scale_uniform } = this.photograph ? this.scaleOf(this.photograph) : {};
    drawRuler($("ruler"), (scale_uniform ? mm_per_px : 1) / this.scale, scale_uniform ? "mm" : "px");
  }
}
