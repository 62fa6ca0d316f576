// How the list filters, ranks and describes photographs.

const REVIEWS = {
  unreviewed: { title: "Not reviewed", kind: "todo" },
  accepted: { title: "Accepted", kind: "accepted" },
  "free of cracks": { title: "Free of cracks", kind: "free" },
  retake: { title: "To be retaken", kind: "retake" },
};
const reviewTag = (p) => (p.failed ? tag("retake", "Failed") : tag(REVIEWS[p.review].kind, REVIEWS[p.review].title));
const counts = (p) => !p.failed && p.review !== "retake";
const toReview = (p) => !p.failed && p.review === "unreviewed";
/** Accepting a photograph settles its doubtful pieces. */
const toCheck = (p) => (toReview(p) ? p.doubtful_to_check : 0);

const FILTERS = {
  all: ["All", () => true],
  cracks: ["With cracks", (p) => counts(p) && p.cracks > 0],
  none: ["No crack counted", (p) => counts(p) && !p.cracks],
  check: ["Doubtful to check", (p) => toCheck(p) > 0],
  retake: ["To be retaken", (p) => p.review === "retake"],
  failed: ["Failed", (p) => p.failed],
};

/** [what to say of a photograph with no crack, and what to add]. */
function withoutCracks(p) {
  if (p.failed) return ["Failed"];
  if (p.review === "free of cracks") return ["Free of cracks", "as reviewed"];
  if (p.short) return ["Only short cracks", "which are not counted"];
  if (p.rejected || p.review === "accepted") return ["No crack counted", toReview(p) ? "after your edits" : "as reviewed"];
  if (p.doubtful) return ["Only doubtful pieces", "which are not counted: look at them"];
  return ["None detected", "which does not prove the surface sound"];
}

/** The schedule's figures for the cracks that it shows. The longest path and the area are the photograph's own. */
const figuresOf = (p, by) => (by === "longest_path" || by === "area" ? p : placeOf(p) ?? {});

/** Photographs with and without a scale are never in one ranking. */
function photographSections(shown, by) {
  if (by === "name") return [["", shown]];
  const having = (filter) => shown.filter(FILTERS[filter][1]), title = $("rank").selectedOptions[0].text;
  const of = (p) => quantity(figuresOf(p, by), by), ranked = having("cracks").sort((a, b) => of(b).value - of(a).value);
  return [
    [`${title}, in ${by === "area" ? "mm²" : "mm"}`, ranked.filter((p) => of(p).unit !== "px")],
    [`${title}, in px (no scale)`, ranked.filter((p) => of(p).unit === "px")],
    ...["none", "retake", "failed"].map((filter) => [FILTERS[filter][0], having(filter)]),
  ];
}

function describePhotograph(p, rank) {
  const by = rank === "name" ? "length" : rank, place = placeOf(p);
  const value = !p.cracks ? withoutCracks(p)[0] : !counts(p) ? "Not counted"
    : present([plural(place?.cracks || p.cracks, "crack"), amount(figuresOf(p, by), by)]).join(" · ");
  return [
    html("span", { class: "value" }, value),
    html("span", { class: "tags" },
      !p.failed && !toReview(p) && reviewTag(p),
      place?.views > 1 && tag("todo", place.surface, `One of ${place.views} photographs of surface ${place.surface}`),
      defectCount(p) > 0 && tag("defects", plural(defectCount(p), "defect")),
      toCheck(p) > 0 && tag("doubtful", `${toCheck(p)} to check`),
      p.changes && p.review !== "free of cracks" && tag("added", "Edited", p.changes),
      p.note && tag("todo", "Note", p.note)),
  ];
}
