// Figures and their units, as people read them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const figure = (value) => (value >= 100 || value === 0 ? WHOLE : THREE_DIGITS).format(value);
const plural = (count, noun) => `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const known = (value) => value !== null && value !== undefined;

/** "0.38 ± 0.11": the value goes to as many places as two digits of its uncertainty. */
function withMargin(value, uncertainty) {
  if (!uncertainty) return figure(value);
  const places = Math.max(0, Math.min(6, 1 - Math.floor(Math.log10(uncertainty))));
  return `${value.toFixed(places)} ± ${uncertainty.toFixed(places)}`;
}

/** A row's `name`, such as "length", as {value, unit}: in millimetres where it has them. */
function quantity(row, name) {
  const area = name === "area", mm = row[area ? "area_mm2" : `${name}_mm`];
  return known(mm) ? { value: mm, unit: area ? "mm²" : "mm" } : { value: row[`${name}_px`], unit: "px" };
}

/** The figure with its unit, which is left off where a column's heading gives it as `implied`. */
function amount(row, name, implied) {
  const { value, unit } = quantity(row, name);
  return known(value) ? figure(value) + (unit === implied ? "" : ` ${unit}`) : "";
}

/** A width with its uncertainty, if it has one, and † if it is at the limit of resolution. */
function widthText(row, name, implied) {
  const { value, unit } = quantity(row, name), uncertainty = row[`width_uncertainty_${unit}`];
  return [
    withMargin(value, uncertainty),
    unit !== implied && unit,
    row[`${name}_px`] < JOB.resolution_limit && "†",
  ].filter(Boolean).join(" ");
}

const flagsOf = (text) => (text ? text.split(" ") : []);
const flagNotes = (text) => flagsOf(text).map((flag) => notice("quiet", JOB.width_flags[flag] ?? flag));

const REVIEWS = {
  unreviewed: { title: "Not reviewed", kind: "todo" },
  accepted: { title: "Accepted", kind: "accepted" },
  "free of cracks": { title: "Free of cracks", kind: "free" },
  retake: { title: "To be retaken", kind: "retake" },
};
const tag = (kind, text, title) => html("span", { class: `tag ${kind}`, title }, text);
const reviewTag = ({ review }) => tag(REVIEWS[review].kind, REVIEWS[review].title);
