// The cards that a tool opens: a width with its profile and gauge reading, and the lengths of a scale.

const cardHeader = (title, close) => html("header", {}, html("h3", {}, title),
  button(icon("close"), close, { class: "plain", "aria-label": "Close" }));

/** A form of lengths in millimetres, which takes a decimal comma too. `fields` maps names to [label, value]. */
function millimetreForm(fields, action, onSubmit) {
  const inputs = Object.entries(fields).map(([name, [, value]]) => html("input", {
    name, value, required: "", inputmode: "decimal", autocomplete: "off",
    oninput: ({ target }) => target.setCustomValidity(""),
  }));
  const onsubmit = (event) => {
    event.preventDefault();
    const values = inputs.map((input) => {
      const text = input.value.replace(/mm\s*$/, "").trim(), value = Number(text.replace(",", "."));
      const fault = /^[1-9]\d{0,2},\d{3}$/.test(text) ? `Is that ${text.replace(",", "")} or ${value}? Type it that way.`
        : value > 0 && Number.isFinite(value) ? "" : "Type millimetres, as a number above zero.";
      input.setCustomValidity(fault);
      return [input.name, value];
    });
    if (!event.target.reportValidity()) return;
    document.activeElement.blur();
    onSubmit(Object.fromEntries(values));
  };
  return html("form", { class: "row", onsubmit },
    inputs.map((input) => html("label", {}, `${fields[input.name][0]} (mm)`, input)),
    html("button", { class: "primary fixed" }, action));
}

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
  const along = [Math.cos(angle), -Math.sin(angle)], apart = Math.hypot(b[0] - a[0], b[1] - a[1]) || 1;
  const across = [(b[0] - a[0]) / apart, (b[1] - a[1]) / apart];
  const moved = ([x, y], [dx, dy], by) => [x + dx * by, y + dy * by];
  return [[a, -1], [b, 1]].flatMap(([end, side]) =>
    [[moved(end, along, -size), moved(end, along, size)], [end, moved(end, across, side * 2 * size)]]);
}

/** `reading` is null where the photograph gives no width, which is where a gauge matters most. */
function readingCard(reading, gauge, photograph, { onCrack, onGauge, onClose }) {
  const inPixels = reading && `${withMargin(reading.width_px, reading.uncertainty_px)} px`;
  const scaled = known(reading?.width_mm);
  const measured = scaled ? `${withMargin(reading.width_mm, reading.uncertainty_mm)} mm` : inPixels;
  return [
    cardHeader("Width at this point", onClose),
    html("p", { class: "reading" },
      html("strong", {}, gauge ? `${gauge.width_mm} mm` : measured ?? "No reading"),
      html("span", {}, gauge ? "by gauge" : scaled && inPixels)),
    gauge && reading && notice("quiet", `In the photograph: ${measured}. Both are kept.`),
    reading ? profilePlot(reading) : notice("quiet", "The photograph shows no line here to measure."),
    notice("quiet", photograph.scale_text ? `Scale: ${scaleText(photograph)}.` : "No scale: figures are in pixels."),
    reading?.width_px < JOB.resolution_limit && notice("quiet", `Under ${JOB.resolution_limit} px wide: at the limit of resolution.`),
    flagNotes(reading?.flags),
    onCrack || gauge
      ? millimetreForm({ width_mm: ["Gauge reading", gauge?.width_mm] }, "Save", ({ width_mm }) => onGauge(width_mm))
      : notice("warning", "No crack is counted here. To give it a gauge reading, first trace it, or keep its piece."),
    gauge && html("p", {}, button("Remove the gauge reading", () => onGauge(null), { class: "link" })),
  ];
}

/** `last` holds the lengths typed before, since one ruler or sheet serves a whole job. */
function scaleCard(tool, last, { onScale, onClose }) {
  const fields = tool === "scale" ? { length_mm: ["From 1 to 2", last.length_mm] }
    : { width_mm: ["1 to 2", last.width_mm], height_mm: ["2 to 3", last.height_mm] };
  return [cardHeader(tool === "scale" ? "Known length" : "Known rectangle", onClose), millimetreForm(fields, "Set", onScale)];
}
