// What is said of a photograph, and of one of its cracks.

function totalsOf(p) {
  const total = (value, label) => html("div", {}, html("strong", {}, value), html("span", {}, label)), place = placeOf(p);
  if (p.failed) return [];
  if (!counts(p)) return total("To be retaken", "and so in no total");
  if (!p.cracks) return total(...withoutCracks(p));
  const count = place?.cracks || p.cracks;
  return [
    total(WHOLE.format(count), count === 1 ? "crack" : "cracks"),
    place?.cracks > 0 && [
      total(amount(place, "length"), place.views > 1 ? "over all views" : "long in all"),
      total(amount(place, "width_p95"), place.widest_by_gauge ? "widest, by gauge" : "widest (95%)"),
    ],
  ];
}

const messagesOf = (p) => (scaleOf(p).mm_per_px && !p.mm_per_px ? p.messages : [...p.messages, ...p.scale_messages]);
const scaleText = (p) => sentence(scaleOf(p).scale_text ?? "none: figures are in pixels");
const noteText = (text) => text && html("span", { class: "typed" }, text);

function factsOf(p) {
  if (p.failed) return [];
  const place = placeOf(p), { mm_per_px } = scaleOf(p);
  return pairs([
    ["Element", place?.element && html("bdi", {}, place.element)],
    ["Surface", place && `${place.surface}, ${place.views > 1 ? `seen in ${place.views} photographs` : "in this photograph alone"}`],
    ["Scale", scaleText(p)],
    ["Classes", schedule?.scheme],
    ["Changed", p.changes && `By a person: ${p.changes}`],
    ["Size", `${p.image_width_px} × ${p.image_height_px} px${mm_per_px ? `, ${figure(mm_per_px)} mm each` : ""}`],
    ["Taken", p.captured?.replace("T", " ")],
    ["Position", known(p.latitude) && `${p.latitude.toFixed(5)}, ${p.longitude.toFixed(5)}`],
    ["Weights", p.weights && `${p.weights}, threshold ${p.threshold}, at scale ${p.scale.replaceAll(" ", " and ")}`],
    ["2nd opinion", p.second_opinion && sentence(p.second_opinion)],
  ]);
}

const crackTitle = ({ layer, label, crack }) =>
  (layer === "cracks" ? `Crack ${label}` : `${sentence(layer)} ${layer === "short" ? "crack" : "piece"} ${crack}`);

const flagsOf = (text) => (text ?? "").split(" ").filter((flag) => Object.hasOwn(JOB.width_flags, flag));
const flagNotes = (text) => flagsOf(text).map((flag) => notice("quiet", JOB.width_flags[flag]));

/** A width with its ±, and † if it is at the limit of resolution in every photograph that was read. */
function widthText(crack, name, implied) {
  const fine = !(crack.sightings?.length > 1) && crack.here[0][`${name}_px`] < JOB.resolution_limit;
  return amount(crack, name, implied) + (fine ? " †" : "");
}

/** `viewLink(name, number)` gives what leads to the crack in another photograph. */
function crackFacts(crack, photograph, viewLink) {
  const others = [...new Map(crack.sightings)].filter(([name]) => name !== photograph.name);
  const sum = (key) => (known(crack.here[0][key]) ? crack.here.reduce((total, row) => total + row[key], 0) : null);
  const here = Object.fromEntries(["pieces", "length_px", "length_mm", "bridged_px", "bridged_mm"].map((key) => [key, sum(key)]));
  return [
    crack.layer === "doubtful" && notice("quiet", "It may be no crack, so it is in no mask or total."),
    crack.layer === "short" && notice("quiet", "It is under the job's shortest length, so it is in no total."),
    pairs([
      ["Length", amount(crack, "length") + (others.length ? ", over all views" : "")],
      ["Gauge", known(crack.gauge_width_mm) && html("strong", {}, `${crack.gauge_width_mm} mm, which overrides the width`)],
      ["95% width", widthText(crack, "width_p95")],
      ["Median", widthText(crack, "width_median")],
      ["Maximum", amount(crack, "width_max")],
      ["Width from", crack.width_source !== "photograph" && "The mask, with no known uncertainty"],
      ["Class", crack.classes && [sentence(crack.width_class), crack.classes.length > 1 && ` (${crack.classes.join(" or ")})`,
        html("small", {}, `, by ${schedule.scheme}`)]],
      ["Here", crack.sightings?.length > 1 && `${amount(here, "length")}, as no. ${crack.numbers.join(", ")} in cracks.csv`],
      ["Pieces", here.pieces > 1 && `${here.pieces}${here.bridged_px ? `, with ${amount(here, "bridged")} of gaps` : ""}`],
      ["Also in", others.length > 0 && others.map(([name, number]) => html("div", {}, viewLink(name, number)))],
      ["Changed", crack.edited && `By a person: ${crack.edited}`],
    ]),
    widthText(crack, "width_median").endsWith("†") && notice("quiet", `† Under ${JOB.resolution_limit} px wide: at the limit of resolution.`),
    flagNotes(crack.width_flags),
  ];
}
