// The columns that a table of a photograph's cracks can have.

/** For the classes that a width may be in: from green for the narrowest to red for the widest. */
function classColour(classes) {
  if (classes.length > 1) return "added";
  return classes[0] === schedule.classes.at(-1) ? "retake" : classes[0] === schedule.classes[0] ? "accepted" : "todo";
}

/** Its class, priority and state. */
const crackTags = (crack) => [
  crack.layer !== "cracks" && tag(crack.layer, crack.layer),
  crack.classes && tag(classColour(crack.classes), crack.width_class, `By ${schedule.scheme}`),
  crack.priority && tag(["urgent", "high"].includes(crack.priority) ? "retake" : "todo", crack.priority),
  crack.note && tag("todo", "note", crack.note),
];

const remarks = (crack) => [
  crackTags(crack),
  crack.edited && crack.layer === "cracks" && tag("added", crack.edited),
  crack.sightings?.length > 1 && html("small", {}, `in ${plural(new Set(crack.sightings.map(([name]) => name)).size, "view")}`),
  crack.width_source !== "photograph" && html("small", { title: "Not measured in the photograph" }, "mask's width"),
  flagsOf(crack.width_flags).map((flag) => html("small", { title: JOB.width_flags[flag] }, flag)),
];

/** Gives a function for CrackTable, of the columns with these names. */
const crackColumns = (names) => (photograph) => {
  const measured = (name, title, text = amount) => {
    const unit = !scaleOf(photograph).mm_per_px ? "px" : name === "area" ? "mm²" : "mm";
    return { title: `${title} (${unit})`, unit, value: (row) => quantity(row, name).value, cell: (row) => text(row, name, unit) };
  };
  const plain = (name, title, text = String) =>
    ({ title, value: (row) => row[name], cell: (row) => (known(row[name]) ? text(row[name]) : "") });
  const tags = (title, cell) => ({
    title, cell, hint: schedule?.scheme && `Classes are by ${schedule.scheme}`,
    value: (row) => (row.classes ? row.gauge_width_mm ?? row.width_p95_mm : present(cell(row)).length),
  });
  const p95 = measured("width_p95", "95% width", widthText), gauged = (row) => known(row.gauge_width_mm);
  const all = {
    crack: { title: "No.", value: (row) => row.order, cell: (row) => row.label },
    length: measured("length", "Length"),
    longest_path: measured("longest_path", "Longest path"),
    width_median: measured("width_median", "Median width", widthText),
    width_p95: {
      ...p95,
      value: (row) => (gauged(row) && p95.unit === "mm" ? row.gauge_width_mm : p95.value(row)),
      cell: (row) => (gauged(row) ? tag("free", `gauge ${row.gauge_width_mm} mm`, `Measured: ${amount(row, "width_p95")}`) : p95.cell(row)),
    },
    width_max: measured("width_max", "Max width"),
    area: measured("area", "Area"),
    orientation: plain("orientation_deg", "Angle", (angle) => `${Math.round(angle) % 180}°`),
    branches: plain("branches", "Branches"),
    confidence: photograph.weights && plain("confidence", "Confidence", (value) => value.toFixed(2)),
    tags: tags(schedule?.scheme ? "Class" : "State", crackTags),
    remarks: tags(schedule?.scheme ? "Class, remarks" : "Remarks", remarks),
  };
  return Object.fromEntries(names.filter((name) => all[name]).map((name) => [name, all[name]]));
};
