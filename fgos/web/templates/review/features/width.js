// The width at a point, with the brightness across the crack, and a gauge reading for it.

// A click this near a gauge's mark, in px of the screen, goes back to that reading.
const ON_GAUGE_PX = 9;
// Within this distance, in px of the photograph, the store takes two gauge readings for one.
const SAME_GAUGE_PX = 5;
// And within this one of a crack, it takes a reading for that crack's.
const GAUGE_REACH_PX = 12;

/** Brightness across the crack, with the level of the surface and the width that was read. */
function profilePlot({ offsets_px, profile, surface, width_px }) {
  const [width, height, left, below] = [290, 112, 26, 16];
  const [first, last] = [offsets_px[0], offsets_px.at(-1)];
  const [low, high] = [Math.min(...profile, ...surface), Math.max(...profile, ...surface)];
  const x = (offset) => left + ((offset - first) / (last - first)) * (width - left - 6);
  const y = (grey) => height - below - 4 - ((grey - low) / (high - low || 1)) * (height - below - 14);
  const line = (values, name) => svg("polyline", { class: name, points: values.map((grey, i) => [x(offsets_px[i]), y(grey)]).join(" ") });
  const text = (atX, atY, anchor, content) => svg("text", { x: atX, y: atY, "text-anchor": anchor }, String(content));
  return svg("svg", { class: "profile", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Brightness across the crack" },
    svg("rect", { x: x(-width_px / 2), width: x(width_px / 2) - x(-width_px / 2), height: height - below }),
    line(surface, "surface"), line(profile, "grey"),
    [low, high].map((grey) => text(left - 4, y(grey) + 3, "end", Math.round(grey))),
    text(left, height - 4, "start", `${Math.round(first)} px`),
    text(x((first + last) / 2), height - 4, "middle", "brightness across the crack"),
    text(width - 6, height - 4, "end", `+${Math.round(last)} px`));
}

/** Two jaws on the crack's edges, as lines of [x, y]. */
function calliper({ ends: [a, b], direction_deg, width_px }) {
  const angle = (direction_deg * Math.PI) / 180, size = Math.max(5, width_px);
  const along = [Math.cos(angle), -Math.sin(angle)], gap = apart(a, b) || 1;
  const across = [(b[0] - a[0]) / gap, (b[1] - a[1]) / gap];
  const moved = ([x, y], [dx, dy], by) => [x + dx * by, y + dy * by];
  return [[a, -1], [b, 1]].flatMap(([end, side]) =>
    [[moved(end, along, -size), moved(end, along, size)], [end, moved(end, across, side * 2 * size)]]);
}

/** `reading` is null where the photograph gives no width, which is where a gauge matters most. */
function readingCard(reading, gauge, crack, onGauge) {
  const measured = reading && (reading.text_mm ?? reading.text_px);
  return [
    cardHeader(crack ? `Width of crack ${crack.label} here` : "Width at this point", () => page.tools.pick("select")),
    html("p", { class: "reading" },
      html("strong", {}, gauge ? `${gauge.width_mm} mm` : measured ?? "No reading"),
      html("span", {}, gauge ? "by gauge" : reading?.text_mm ? reading.text_px : "with no scale")),
    gauge && reading && notice("quiet", `In the photograph: ${measured}. Both are kept.`),
    crack || gauge
      ? millimetreForm({ width_mm: ["Gauge reading", gauge?.width_mm] }, "Save", ({ width_mm }) => onGauge(width_mm))
      : notice("warning", "No crack is counted here. To give it a gauge reading, first trace it, or keep its piece."),
    gauge && html("p", {}, button("Remove the gauge reading", () => onGauge(null), { class: "link" })),
    reading ? profilePlot(reading) : notice("quiet", "The photograph shows no line here to measure."),
    reading?.width_px < JOB.resolution_limit && notice("quiet", `Under ${JOB.resolution_limit} px wide: at the limit of resolution.`),
    flagNotes(reading?.flags),
  ];
}

class WidthReader {
  layer = L.layerGroup().addTo(page.viewer.map);

  forget() {
    this.spot = this.asked = null;
    this.layer.clearLayers();
  }

  /** Go to the gauge field: for the chosen crack if there is one, else at the point last read. */
  async gauge() {
    const { chosen } = page;
    if (chosen || !this.spot) page.tools.pick("width");
    if (chosen) {
      const earlier = page.details.gauges.find(({ crack }) => chosen.numbers.includes(crack)) ?? chosen;
      const reading = this.read([earlier.x_px, earlier.y_px], chosen);
      // The field is there at once, or the digits that follow would be taken for shortcuts.
      this.spot = { point: [earlier.x_px, earlier.y_px], reading: null, pending: true };
      this.draw();
      focusFirstField($("task"));
      await reading;
    } else focusFirstField($("task"));
  }

  /** Read the width nearest to a point; with a `crack`, the point is on it and stays there. */
  async read(point, crack) {
    const { viewer, photograph, details } = page, asked = (this.asked = {});
    const radius = crack ? 4 : Math.max(6, Math.min(60, 14 / viewer.scale)), under = this.#crackAt(point);
    const gauge = details?.gauges.find(({ x_px, y_px, crack: number }) =>
      apart([x_px, y_px], point) * viewer.scale < ON_GAUGE_PX && (!under || !number || under.numbers.includes(number)));
    if (gauge) point = [gauge.x_px, gauge.y_px];
    // The last point's field must not take what is typed for this one.
    this.spot = null;
    page.card(null);
    const query = new URLSearchParams({ x: point[0], y: point[1], radius });
    const { reading } = await request(photographPath(photograph.name, `/width?${query}`)).catch((error) => {
      toast(error.message);
      return { reading: null };
    });
    if (asked !== this.asked) return;
    if (reading && !gauge && !crack) point = [reading.x_px, reading.y_px];
    this.spot = { point, reading };
    this.layer.clearLayers();
    const style = { className: "calliper", interactive: false, smoothFactor: 0 };
    if (reading) L.polyline(calliper(reading).map((line) => line.map(toMap)), style).addTo(this.layer);
    if (!reading || viewer.scale < 2) L.circleMarker(toMap(point), { ...style, radius: 16 }).addTo(this.layer);
    this.draw();
  }

  /** Draw the card again. A field that is being typed in stays. */
  draw() {
    if (!this.spot) return;
    const { point, reading, pending } = this.spot, crack = this.#crackAt(point), typing = $("task").querySelector("input:focus");
    const gauge = page.details?.gauges.find(({ x_px, y_px, crack: number }) =>
      apart([x_px, y_px], point) <= SAME_GAUGE_PX && (!crack || !number || crack.numbers.includes(number)));
    const save = (width_mm) => page.edit({ kind: "gauge", points: [gauge ? [gauge.x_px, gauge.y_px] : point], width_mm });
    const typed = typing && [typing.value, typing.selectionStart, typing.selectionEnd];
    page.card(readingCard(reading, gauge, crack, save));
    $("task").classList.toggle("pending", Boolean(pending));
    const field = $("task").querySelector("input");
    if (!typed || !field) return;
    field.focus();
    field.value = typed[0];
    field.setSelectionRange(typed[1], typed[2]);
  }

  #crackAt(point) {
    const nearest = page.drawing.crackAt(point, GAUGE_REACH_PX * page.viewer.scale);
    return nearest?.layer === "cracks" ? nearest : null;
  }
}

const widthReader = new WidthReader();
page.on("tool", () => widthReader.forget());
page.on("cracks", () => widthReader.draw());

page.tools.add("width", {
  key: "W", label: "Width", title: "Read the width at a point", points: 1,
  icon: "M9 4v16M15 4v16M2 12h7M6 9l3 3-3 3M22 12h-7M18 9l-3 3 3 3",
  hints: ["Click a crack to read its width"],
  onPick: () => decodeAhead(),
  onDone: ([point]) => widthReader.read(point),
});
page.keys.add("Cracks", "G", "Type a gauge reading", once(() => widthReader.gauge()));
page.cardParts.push(({ layer }) => layer === "cracks" &&
  html("p", {}, button("Give a gauge reading", () => widthReader.gauge(), { class: "link", key: "G" })));
EDIT_TITLES.gauge = ({ width_mm }) => (known(width_mm) ? `Gauge reading of ${width_mm} mm` : "Gauge reading removed");
