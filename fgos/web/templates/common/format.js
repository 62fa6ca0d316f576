// Figures and their units, as people read them. Widths are not rounded here: they arrive as text.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const figure = (value) => (value >= 100 || value === 0 ? WHOLE : THREE_DIGITS).format(value);
const plural = (count, noun) => `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const known = (value) => value !== null && value !== undefined;
const tag = (kind, text, title) => html("span", { class: `tag ${kind}`, title }, text);
const BY_NAME = new Intl.Collator("en", { numeric: true }).compare;

/** A row's `name`, such as "length", as {value, unit}: in millimetres where it has them. */
function quantity(row, name) {
  const area = name === "area", mm = row[area ? "area_mm2" : `${name}_mm`];
  return known(mm) ? { value: mm, unit: area ? "mm²" : "mm" } : { value: row[`${name}_px`], unit: "px" };
}

/** The figure, or the row's own `text` for it, with its unit, which is left off where a heading gives it as `implied`. */
function amount(row, name, implied) {
  const { value, unit } = quantity(row, name);
  if (!known(value)) return "";
  const text = row.text?.[`${name}_${unit}`] ?? figure(value);
  return unit === implied ? text : `${text} ${unit}`;
}
