// changes.html. Its "photographs" are pairs, and those that have no partner count as failed.

class ChangePage extends Page {
  constructor() {
    super({
      Drawing: StretchDrawing,
      list: { filters: PAIR_FILTERS, sections: pairSections, describe: describePair },
      columns: changeColumns,
      defaults: { blink: STILL ? "0" : "1", earlier: "0" },
    });
    new Blinker(this);
    this.notices.push((pair) => [
      pair.note && notice("warning", pair.failed && `Not paired (${pair.visit}). `, pair.note),
      this.details?.length === 0 && notice("quiet", "Neither photograph has a detected crack here."),
    ]);
    this.on("photograph", (pair) => put($("facts"), pairFacts(pair)));
    this.on("select", () => $("side").scrollTo(0, 0));
  }

  start() {
    super.start();
    const counts = {};
    for (const { change } of JOB.cracks) counts[change] = (counts[change] ?? 0) + 1;
    put($("summary"), countTags(counts, JOB.changes));
    for (const id of ["colours", "legend"]) put($(id), colourKeys());
    const sheets = new Sheets(this);
    $("print").onclick = () => sheets.print();
    this.keys.add("Look", "Ctrl+P", "Print", () => sheets.print());
  }

  renew(entry) {
    return Object.assign(super.renew(entry), { keywords: pairPlace(entry) });
  }

  load({ urls, version }) {
    return loadScript(`${urls.details}?v=${version}`);
  }

  cracksOf(cracks) {
    return cracks.map((crack) => placedCrack(crack, this.photograph)).sort((a, b) => a.precedence - b.precedence);
  }

  describe(crack) {
    const best = this.photographs.get(String(crack.pair));
    const open = () => this.open(best, { crack: crack.crack, frame: true });
    return [
      cardHeader([crack.label || "Crack", " ", changeTag(crack.change)], () => this.choose(null)),
      crackFacts(crack),
      best !== this.photograph && notice("quiet", "It shows best in ", button(html("bdi", {}, best.image), open, { class: "link" })),
    ];
  }
}

const page = new ChangePage();
