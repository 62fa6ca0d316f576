// What the tools do with their points, and the card that a width or a scale opens.

// Within this distance, in px of the photograph, the store takes two gauge readings for one.
const SAME_GAUGE_PX = 5;
// And within this one of a crack, it takes a reading for that crack's.
const GAUGE_REACH_PX = 12;

class Measuring {
  constructor(page) {
    Object.assign(this, { page, lengths: {} });
    this.layer = L.layerGroup().addTo(page.viewer.map);
    this.tools = new Tools(page.viewer, {
      onPick: (name) => this.#picked(name),
      onPlace: (point) => this.click(point),
      onDone: (name, points) => this.#done(name, points),
      extras: (name) => this.#extras(name),
    });
    $("task").addEventListener("keydown", (event) => event.key === "Escape" && document.activeElement.blur());
  }

  click(point) {
    const { tools, page } = this;
    if (tools.name === "cut" && !tools.points.length && page.drawing.pieceAt(point, 5)) tools.finish([point]);
    else tools.add(point);
  }

  /** Go to the gauge field, at the point last read or else on the chosen crack. */
  async gauge() {
    const piece = this.page.chosen;
    if (!this.spot) this.tools.pick("width");
    if (!this.spot && piece) await this.#read([piece.x_px, piece.y_px]);
    $("task").querySelector("input")?.focus();
    $("task").querySelector("input")?.select();
  }

  /** Draw the reading again, as after an edit. */
  drawReading() {
    if (!this.spot) return;
    const { page } = this, { point, reading } = this.spot;
    const gauge = page.details?.gauges.find(({ x_px, y_px }) => Math.hypot(x_px - point[0], y_px - point[1]) <= SAME_GAUGE_PX);
    const onCrack = page.drawing.pieceAt(point, GAUGE_REACH_PX * page.viewer.scale)?.layer === "cracks";
    this.#card(readingCard(reading, gauge, page.photograph, {
      onCrack,
      onGauge: (width_mm) => page.edit({ kind: "gauge", points: [gauge ? [gauge.x_px, gauge.y_px] : point], width_mm }),
      onClose: () => this.tools.pick("select"),
    }));
  }

  #card(content) {
    $("task").hidden = !content;
    put($("task"), content);
    $("side").scrollTop = 0;
  }

  #picked(name) {
    this.spot = this.asked = null;
    this.layer.clearLayers();
    this.#card(null);
    if (name === "select") return;
    this.page.choose(null);
    this.page.drawing.hover(null);
    // Have the photograph decoded while the user aims. A fault shows when the tool is used.
    if (name === "width" || name === "trace") request(photographPath(this.page.photograph.name, "/pixels")).catch(() => {});
  }

  #extras(name) {
    const { page } = this, remove = (label, edit) => button(label, () => {
      page.edit(edit);
      this.tools.pick("select");
    });
    if (name === "outline" && page.details?.outline) return remove("Remove the outline", { kind: "outline", points: [] });
    const ownScale = ["points", "rectangle"].includes(page.photograph.scale_source);
    return TOOLS[name].adjustable && ownScale && remove("Remove this scale", { kind: "scale" });
  }

  #done(name, points) {
    if (name === "width") return this.#read(points[0]);
    if (!TOOLS[name].adjustable) return this.page.edit({ kind: name, points });
    this.#card(scaleCard(name, this.lengths, {
      onClose: () => this.tools.pick("select"),
      onScale: async (lengths) => {
        Object.assign(this.lengths, lengths);
        const saved = await this.page.edit({ kind: "scale", points: [...points], ...lengths });
        if (saved && this.tools.points === points) this.tools.pick("select");
      },
    }));
    $("task").querySelector("input").focus();
    $("task").querySelector("input").select();
  }

  async #read(point) {
    const { page } = this, asked = (this.asked = {});
    const radius = Math.max(6, Math.min(60, 14 / page.viewer.scale));
    // Clicking a gauge's mark goes back to that reading.
    const gauge = page.details?.gauges.find(({ x_px, y_px }) => Math.hypot(x_px - point[0], y_px - point[1]) * page.viewer.scale < 9);
    if (gauge) point = [gauge.x_px, gauge.y_px];
    const query = new URLSearchParams({ x: point[0], y: point[1], radius });
    const { reading } = await request(photographPath(page.photograph.name, `/width?${query}`)).catch((error) => {
      toast(error.message);
      return { reading: null };
    });
    if (asked !== this.asked) return;
    if (reading && !gauge) point = [reading.x_px, reading.y_px];
    this.spot = { point, reading };
    this.layer.clearLayers();
    const style = { className: "calliper", interactive: false, smoothFactor: 0 };
    if (reading) L.polyline(calliper(reading).map((line) => line.map(toMap)), style).addTo(this.layer);
    if (!reading || page.viewer.scale < 2) L.circleMarker(toMap(point), { ...style, radius: 16 }).addTo(this.layer);
    this.drawReading();
  }
}
