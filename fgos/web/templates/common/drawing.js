// What lies over the photograph: its pieces (cracks, doubtful and rejected ones), their numbers, and marks.

const COLOURS = { cracks: "#ff1f5a", added: "#9420ff", doubtful: "#ffb000", rejected: "#7d8ba1", chosen: "#00e0ff" };
const colourOf = (piece) => COLOURS[piece.layer === "cracks" && piece.edited ? "added" : piece.layer];

/** The [x, y] corners of a ring that is stored as its first corner and the steps from there. */
function ringPoints(steps) {
  const points = [];
  for (let index = 0, x = 0, y = 0; index < steps.length; index += 2) {
    points.push([(x += steps[index]), (y += steps[index + 1])]);
  }
  return points;
}

class Drawing {
  constructor(viewer) {
    this.viewer = viewer;
    this.map = viewer.map;
    this.shapes = new Map();
    this.gauges = [];
    this.numbered = true;
    this.map.createPane("pieces").style.zIndex = 350;
    this.renderer = L.canvas({ pane: "pieces", padding: 0.3 });
    this.marks = L.layerGroup().addTo(this.map);
    this.labels = L.layerGroup().addTo(this.map);
    this.map.on("zoomend", () => this.#restyle()).on("moveend resize", () => this.number());
  }

  /** Draw these pieces, and the marks among `details`, in place of what was there. */
  show(pieces, details) {
    for (const shape of this.shapes.values()) shape.remove();
    const options = { renderer: this.renderer, interactive: false, smoothFactor: 0.4, fillOpacity: 1 };
    this.shapes = new Map(pieces.map((piece) => {
      const solid = piece.rings?.every((ring) => ring.length > 4);
      const lines = piece.rings?.map(ringPoints) ?? piece.centrelines;
      // A ring of one or two pixels has no inside, and a line needs two points.
      const shape = solid ? L.polygon(lines.map((line) => line.map(toMap)), options)
        : L.polyline(lines.map((line) => [...line, line[piece.rings ? 0 : line.length - 1]].map(toMap)),
          { ...options, fill: Boolean(piece.rings) });
      return [piece, shape];
    }));
    this.#restyle();
    for (const shape of [...this.shapes.values()].reverse()) shape.addTo(this.map);
    this.#mark(details);
    this.number();
  }

  choose(piece) {
    this.chosen = piece;
    this.#restyle();
    this.number();
  }

  hover(piece) {
    if (piece === this.hovered) return;
    const changed = [this.hovered, piece];
    this.hovered = piece;
    for (const each of changed) this.shapes.get(each)?.setStyle(this.#style(each));
    $("map").classList.toggle("over-piece", Boolean(piece));
  }

  /** The piece nearest to a point of the photograph, if one is within `reach` px of the screen. */
  pieceAt([x, y], reach) {
    let nearest = null, least = reach / this.viewer.scale;
    const at = L.point(x, y);
    for (const piece of this.shapes.keys()) {
      if (Math.max(piece.left_px - x, x - piece.right_px, piece.top_px - y, y - piece.bottom_px) > least) continue;
      const half = (piece.mask_width_px ?? piece.width_median_px) / 2;
      for (const line of [[[piece.x_px, piece.y_px]], ...piece.centrelines]) {
        line.forEach((point, index) => {
          const away = L.LineUtil.pointToSegmentDistance(at, L.point(point), L.point(line[index - 1] ?? point)) - half;
          if (away < least) [nearest, least] = [piece, away];
        });
      }
    }
    return nearest;
  }

  number() {
    this.labels.clearLayers();
    if (!this.numbered) return;
    const { map } = this, size = map.getSize(), scale = this.viewer.scale;
    const origin = map.latLngToContainerPoint([0, 0]);
    const toScreen = ([x, y]) => [origin.x + x * scale, origin.y + y * scale];
    const pieces = [...this.shapes.keys()].sort((a, b) => (b === this.chosen) - (a === this.chosen));
    const readings = this.gauges.map(({ x_px, y_px }) => toScreen([x_px, y_px]))
      .map(([x, y]) => ({ x: x - 38, y: y + 14, half: 38 }));
    for (const { piece, half, x, y } of placeLabels(pieces, toScreen, [size.x, size.y], readings)) {
      const icon = L.divIcon({
        className: `number ${piece === this.chosen ? "chosen" : piece.layer}`,
        html: html("span", {}, piece.label),
        iconSize: [2 * half - 2, LABEL_HEIGHT - 2],
      });
      // The click goes on to the map, where a tool may want it.
      L.marker(map.containerPointToLatLng([x, y]), { icon, keyboard: false, bubblingMouseEvents: true })
        .on("click", (event) => (event.originalEvent.piece = piece))
        .addTo(this.labels);
    }
  }

  #style(piece) {
    // A ring runs through the centres of the edge's pixels, so the stroke adds their outer halves.
    const pixels = piece.rings ? 1 : piece.mask_width_px ?? piece.width_median_px;
    const least = piece === this.chosen || piece === this.hovered ? 3.5 : 1.8;
    const color = piece === this.chosen ? COLOURS.chosen : colourOf(piece);
    return { color, weight: Math.max(least, pixels * this.viewer.scale) };
  }

  #restyle() {
    for (const [piece, shape] of this.shapes) shape.setStyle(this.#style(piece));
  }

  #mark(details) {
    this.marks.clearLayers();
    this.gauges = details?.gauges ?? [];
    if (!details) return;
    const add = (layer) => layer.addTo(this.marks);
    const region = (rings, className) =>
      add(L.polygon(rings.map((ring) => ring.map(toMap)), { className, interactive: false }));
    const label = (point, className, text) => add(L.marker(toMap(point), {
      icon: L.divIcon({ className, html: html("span", {}, text), iconSize: [10, 10] }),
      interactive: false, keyboard: false,
    }));
    if (details.outline) {
      const { image_width_px: width, image_height_px: height } = this.viewer.photograph;
      const frame = [[0, 0], [width, 0], [width, height], [0, height]].map(([x, y]) => [x - 0.5, y - 0.5]);
      region([frame, details.outline], "left-out");
    }
    for (const ring of details.excluded ?? []) region([ring], "left-out");
    const scale = details.scale_points ?? [];
    if (scale.length) region([scale], "scale-mark");
    for (const point of scale) label(point, "scale-point", "");
    for (const gauge of this.gauges) label([gauge.x_px, gauge.y_px], "gauge-mark", `${gauge.width_mm} mm`);
  }
}
