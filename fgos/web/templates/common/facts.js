// What is said of a photograph, and of one of its pieces.

const SECOND_OPINION = { used: "Used", off: "Off" };

function totalsOf(p) {
  if (p.status === "failed") return [];
  const total = (value, label) => html("div", {}, html("strong", {}, value), html("span", {}, label));
  if (!p.cracks) return total(p.review === "free of cracks" ? "Free of cracks" : "None detected",
    p.review === "free of cracks" ? "as reviewed" : "which does not prove the surface sound");
  return [
    total(WHOLE.format(p.cracks), p.cracks === 1 ? "crack" : "cracks"),
    total(amount(p, "length"), "in all"),
    p.gauge_width_mm >= (p.width_p95_mm ?? Infinity)
      ? total(`${p.gauge_width_mm} mm`, "widest, by gauge")
      : total(amount(p, "width_p95"), known(p.gauge_width_mm) ? "widest measured" : "widest (95%)"),
  ];
}

const scaleText = (p) => (p.scale_text ? sentence(p.scale_text) : "None: figures are in pixels");

function factsOf(p) {
  if (p.status === "failed") return [];
  return pairs([
    ["Scale", scaleText(p)],
    ["Gauge", known(p.gauge_width_mm) && `${p.gauge_width_mm} mm, the largest reading`],
    ["Changed", p.changes && `By a person: ${p.changes}`],
    ["Size", `${p.image_width_px} × ${p.image_height_px} px${p.mm_per_px ? `, ${figure(p.mm_per_px)} mm each` : ""}`],
    ["Taken", p.captured?.replace("T", " ")],
    ["Position", known(p.latitude) && `${p.latitude.toFixed(5)}, ${p.longitude.toFixed(5)}`],
    ["Weights", p.weights && `${p.weights}, threshold ${p.threshold}, at scale ${p.scale.replaceAll(" ", " and ")}`],
    ["2nd opinion", p.second_opinion && (SECOND_OPINION[p.second_opinion] ?? sentence(p.second_opinion))],
  ]);
}

const pieceTitle = (piece) =>
  `${{ cracks: "Crack", doubtful: "Doubtful piece", rejected: "Rejected piece" }[piece.layer]} ${piece.crack}`;

function pieceFacts(piece, photograph) {
  const gauged = known(piece.gauge_width_mm);
  return [
    piece.layer === "doubtful" && notice("quiet", "The second opinion doubts it, so it is in no mask or total."),
    pairs([
      ["Length", amount(piece, "length")],
      ["Gauge", gauged && html("strong", {}, `${piece.gauge_width_mm} mm, which overrides the width`)],
      ["Median width", widthText(piece, "width_median")],
      ["95%, max", `${amount(piece, "width_p95")}, ${amount(piece, "width_max")}`],
      ["Width from", piece.width_source === "photograph" ? "The photograph" : "The mask, with no known uncertainty"],
      ["Scale", scaleText(photograph)],
      ["Class", piece.width_class && piece.width_class + (piece.class_suggested ? " (a suggestion)" : "")],
      ["Changed", piece.edited && `By a person: ${piece.edited}`],
    ]),
    piece.at_resolution_limit && notice("quiet", `† Under ${JOB.resolution_limit} px wide: at the limit of resolution.`),
    flagNotes(piece.width_flags),
  ];
}
