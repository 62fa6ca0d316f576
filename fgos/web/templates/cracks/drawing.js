// Cracks, doubtful and rejected pieces as their masks show them, and the marks that a person made.

const COLOURS = { cracks: "#ff1f5a", added: "#9420ff", doubtful: "#ffb000", short: "#ff9db4", rejected: "#7d8ba1" };
const colourOf = (crack) => COLOURS[crack.layer === "cracks" && crack.edited ? "added" : crack.layer];

/** The [x, y] corners of a ring that is stored as its first corner and the steps from there. */
function ringPoints(steps) {
  const points = [];
  for (let index = 0, x = 0, y = 0; index < steps.length; index += 2) {
    points.push([(x += steps[index]), (y += steps[index + 1])]);
  }
  return points;
}

/** Each ring ends where it starts, so that one of a pixel or two can still be drawn as a line. */
const outlineOf = (crack) => (crack.outline ??= crack.rings.map(ringPoints).map((ring) => [...ring, ring[0]]));

/** What a photograph's details leave out of the survey: areas, each a list of rings. */
function leftOut(details, { image_width_px: width, image_height_px: height }) {
  const frame = [[0, 0], [width, 0], [width, height], [0, height]].map(([x, y]) => [x - 0.5, y - 0.5]);
  return [...(details.outline ? [[frame, details.outline]] : []), ...details.excluded.map((ring) => [ring])];
}

class CrackDrawing extends Drawing {
  marks = L.layerGroup().addTo(this.map);
  gauges = [];

  shape(crack, options) {
    const onMap = (lines) => lines.map((line) => line.map(toMap)), outline = outlineOf(crack);
    const solid = outline.filter((ring) => ring.length > 3), thin = outline.filter((ring) => ring.length <= 3);
    return L.featureGroup(present([
      solid.length > 0 && L.polygon(onMap(solid), options),
      thin.length > 0 && L.polyline(onMap(thin), options),
      !outline.length && L.polyline(onMap(crack.centrelines), options),
      crack.bridges.length > 0 && L.polyline(onMap(crack.bridges), { ...options, bridge: true, dashArray: "1 5" }),
    ]));
  }

  restyle(crack, shape) {
    const chosen = this.selection.has(crack), counted = crack.layer === "cracks";
    // What is not counted is drawn finer and paler, so that it does not bury what is.
    const least = chosen || crack === this.hovered ? 3.5 : counted ? 2 : 1;
    const bold = chosen || counted || crack === this.hovered, opacity = bold || crack.check ? 1 : 0.7;
    for (const part of shape.getLayers()) {
      // A ring runs through the centres of the edge's pixels, so the stroke adds their outer halves.
      const weight = part.options.bridge ? 2 : Math.max(least, this.viewer.scale);
      part.setStyle({ color: chosen ? CHOSEN_COLOUR : colourOf(crack), weight, opacity, fillOpacity: bold ? 1 : 0.2 });
    }
  }

  /** From its edge, so that a click inside a wide crack is never nearer to a neighbour. */
  distance(crack, point) {
    return isInside(point, outlineOf(crack)) ? 0 : distanceToLines(point, [...outlineOf(crack), ...crack.centrelines, ...crack.bridges]);
  }

  taken(toScreen) {
    return this.gauges.map(({ x_px, y_px }) => toScreen([x_px, y_px])).map(([x, y]) => ({ x: x - 38, y: y + 14, half: 38 }));
  }

  /** Draw the outline, excluded areas, scale and gauge readings of these details, in place of the last. */
  mark(details) {
    this.marks.clearLayers();
    this.gauges = details?.gauges ?? [];
    if (!details) return;
    const region = (rings, className) =>
      L.polygon(rings.map((ring) => ring.map(toMap)), { className, interactive: false }).addTo(this.marks);
    const label = (point, className, text) => L.marker(toMap(point), {
      icon: L.divIcon({ className, html: html("span", {}, text), iconSize: [10, 10] }),
      interactive: false, keyboard: false,
    }).addTo(this.marks);
    for (const rings of leftOut(details, this.viewer.photograph)) region(rings, "left-out");
    if (details.scale_points.length) region([details.scale_points], "scale-mark");
    for (const point of details.scale_points) label(point, "scale-point", "");
    for (const gauge of this.gauges) label([gauge.x_px, gauge.y_px], "gauge-mark", `${gauge.width_mm} mm`);
  }
}
