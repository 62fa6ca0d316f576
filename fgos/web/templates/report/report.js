// report.html, the page to send.

// Up to this many photographs, the browser's own Print command finds the sheets complete.
const COMPLETED_UNASKED = 50;

const noteOf = ({ note }) => note && pairs([["Note", noteText(note)]]);

function countsText(photographs) {
  const count = (filter) => photographs.filter(FILTERS[filter][1]).length, part = (number, words) => number > 0 && `${WHOLE.format(number)} ${words}`;
  const reviewed = photographs.filter((p) => !p.failed && !toReview(p)).length;
  return [
    `${plural(photographs.length, "photograph")}: `,
    present([`${WHOLE.format(count("cracks"))} with cracks`, part(count("none"), "with none counted"), part(count("retake"), "to be retaken")]).join(", "),
    count("failed") > 0 && [", ", html("strong", { class: "failed" }, part(count("failed"), "failed"))],
    reviewed ? `. ${part(reviewed, "reviewed by a person.")}` : ". Not reviewed.",
  ];
}

class Report extends CrackPage {
  constructor() {
    super({
      defaults: { rank: "length" },
      columns: ["crack", "length", "longest_path", "width_median", "width_p95", "width_max", "area",
        "orientation", "branches", "confidence", "remarks"],
    });
    this.defects.cardParts.push(({ whole }) => whole && pairs([...adviceRows(whole), ["Note", noteText(whole.note)]]));
    this.cardParts.push((crack) => (crack.priority || crack.recommendation) && pairs(adviceRows(crack)), noteOf, (crack) => notice("quiet",
      `In this photograph: longest path ${amount(crack, "longest_path")}, area ${amount(crack, "area")}, `,
      `at ${Math.round(crack.orientation_deg) % 180}°, in ${crack.branches} branch${crack.branches === 1 ? "" : "es"}`,
      known(crack.confidence) && `, confidence ${crack.confidence.toFixed(2)}`, "."));
    this.on("photograph", (p) => {
      fill($("facts"), {}, noteOf(p));
      $("files").hidden = p.failed;
      for (const kind of ["overlay", "mask"]) fill($(`${kind}-link`), { href: p.urls[kind] });
    });
  }

  start() {
    super.start();
    put($("counts"), countsText(this.list.photographs));
    const sheets = new Sheets(this.list.photographs, this.load);
    if (this.photographs.size <= COMPLETED_UNASKED) sheets.complete();
    $("print").onclick = () => sheets.print();
    this.keys.add("Look", "Ctrl+P", "Print", () => sheets.print());
  }

  load({ urls, revision }) {
    return loadScript(`${urls.details}?v=${revision}`);
  }
}

const page = new Report();
