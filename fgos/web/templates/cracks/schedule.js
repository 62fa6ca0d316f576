// The job's schedule, in which each real crack stands once. Every total and every crack's number come from it.

const LAYERS = ["cracks", "doubtful", "short", "rejected"];
// On a photograph, only this many of the doubtful pieces are numbered.
const DOUBTFUL_NUMBERED = 3;

/** As `fgos.web.totals` gives it. The review app has none until it has asked for it. */
let schedule = JOB.schedule ?? null;

/** What the schedule says of a photograph. It says nothing of one that failed or is to be retaken. */
const placeOf = (photograph) => (schedule && Object.hasOwn(schedule.photographs, photograph.name) ? schedule.photographs[photograph.name] : null);

/** {mm_per_px, scale_text, scale_uniform}: the scale that it has on its surface, which may be another photograph's. */
function scaleOf(photograph) {
  const place = placeOf(photograph);
  return place && (place.views > 1 || place.revision === photograph.revision) ? place.scale : photograph;
}

/** For a row that was measured by a scale which its surface does not bear out. */
const inPixels = (row) => Object.fromEntries(Object.entries(row).filter(([key]) => key === "gauge_width_mm" || !/_mm2?$/.test(key)));

/** The crack of the schedule that a photograph shows under this number. */
function scheduledCrack(photograph, number) {
  const place = placeOf(photograph);
  return place?.version === photograph.version ? schedule.cracks[place.labels[number]] : undefined;
}

/** Rows of one photograph that are stretches of one real crack, as one. */
function joined(rows) {
  const all = (key) => rows.flatMap((row) => row[key] ?? []);
  return {
    ...(rows.find((row) => row.note) ?? rows[0]),
    numbers: all("crack"),
    ...Object.fromEntries(["centrelines", "rings", "bridges"].map((key) => [key, all(key)])),
    ...Object.fromEntries(["area_px", "area_mm2", "branches"].map((key) => [key, all(key).length ? all(key).reduce((a, b) => a + b) : null])),
    ...Object.fromEntries(["left_px", "top_px"].map((key) => [key, Math.min(...all(key))])),
    ...Object.fromEntries(["right_px", "bottom_px"].map((key) => [key, Math.max(...all(key))])),
  };
}

/**
 * All that a photograph's details hold: its cracks, then the doubtful pieces, those most worth a look first, then the
 * short and the rejected. A crack has the schedule's figures, and as `here` those of this photograph alone.
 */
function cracksIn(details, photograph) {
  const rowsOf = (layer) => (details.mm_per_px === scaleOf(photograph).mm_per_px ? details[layer] : details[layer].map(inPixels));
  const groups = new Map();
  for (const row of rowsOf("cracks")) {
    const key = scheduledCrack(photograph, row.crack) ?? row;
    groups.set(key, [...(groups.get(key) ?? []), row]);
  }
  const counted = [...groups.values()].map((rows) => {
    const whole = scheduledCrack(photograph, rows[0].crack);
    return { ...joined(rows), label: String(rows[0].crack), ...whole, here: rows, layer: "cracks", precedence: 0 };
  });
  const uncounted = (layer) => (row, index) => ({
    ...row, layer, numbers: [row.crack], here: [row],
    label: layer === "doubtful" ? `${row.crack}?` : String(row.crack),
    precedence: LAYERS.indexOf(layer) + (row.check ? 0 : 0.5),
    unnumbered: layer === "doubtful" && (!row.check || index >= DOUBTFUL_NUMBERED),
  });
  return [...counted, ...LAYERS.slice(1).flatMap((layer) => rowsOf(layer).map(uncounted(layer)))]
    .map((crack, order) => Object.assign(crack, { order: crack.number ?? order }))
    .sort((a, b) => a.precedence - b.precedence || a.order - b.order);
}

const lengthText = ({ count, amount, unscaled }, unit = "mm") =>
  (!count ? "" : known(amount) ? `${figure(amount)} ${unit}${unscaled ? ` + ${unscaled} with no scale` : ""}` : "no scale");

/** The job's cracks by element and class, and its other defects by element and kind. */
function totalsTables() {
  const table = (heads, part, unit, whole) => {
    const rows = (element) => {
      const lines = element[part].filter(({ count }) => count), all = whole && element.total;
      const shown = all && (lines.length !== 1 || !schedule.scheme) ? [...(schedule.scheme ? lines : []), all] : lines;
      return shown.map((total, index) => html("tr", { class: total === shown.at(-1) && whole ? "sum" : null },
        index === 0 && html("th", { scope: "rowgroup", rowspan: shown.length, class: "words" }, html("bdi", {}, element.title)),
        heads.length > 3 && html("td", { class: "words" }, total.label ? sentence(total.label) : "All"),
        html("td", {}, WHOLE.format(total.count)), html("td", {}, lengthText(total, unit))));
    };
    const parts = schedule.elements.length > 1 ? [...schedule.elements, schedule.job] : [schedule.job];
    return html("table", { class: "totals" },
      html("thead", {}, html("tr", {}, heads.map((head, index) => html("th", { class: index < heads.length - 2 ? "words" : null }, head)))),
      parts.map((element) => html("tbody", { class: element === schedule.job ? "job" : null }, rows(element))));
  };
  return [
    table(present(["Element", schedule.scheme && "Class", "Cracks", "Length"]), "classes", "mm", true),
    schedule.job.kinds.length > 0 && table(["Element", "Defect", "Count", "Area"], "kinds", "mm²", false),
    notice("quiet", "A crack counts once, however many photographs show it. ",
      schedule.left_out > 0 && `Left out: ${plural(schedule.left_out, "photograph")}, failed or to be retaken. `,
      schedule.shortest.text && `Cracks shorter than ${schedule.shortest.text} are left out. `,
      schedule.scheme ? `Classes are suggestions, by ${schedule.scheme}.` : "No width classes were chosen."),
  ];
}
