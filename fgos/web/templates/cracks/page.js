// What report.html and the review app share: a job's photographs with their cracks, and its totals.

/** Emits "schedule" too, when there is a new one. */
class CrackPage extends Page {
  constructor({ filters = FILTERS, columns, defaults }) {
    super({
      Drawing: CrackDrawing,
      list: { filters, sections: photographSections, describe: describePhotograph },
      columns: crackColumns(columns),
      defaults: { doubtful: "0", short: "0", rejected: "0", ...defaults },
    });
    /** Functions that give more for a crack's card. */
    this.cardParts = [];
    this.defects = new Defects(this);
    this.notices.push((p) => this.#messages(p));
    this.on("photograph", (p) => this.#drawFacts(p));
    this.viewer.scaleOf = scaleOf;
    this.keys.add("Look", "D", "Show or hide all doubtful pieces", () => $("show-doubtful").click());
    $("open-totals").onclick = () => $("job-totals").showModal();
    const meanings = { cracks: "Crack", added: "Changed by a person", doubtful: "Doubtful: not counted", short: "Too short", rejected: "Rejected" };
    put($("legend"), [...Object.entries(meanings).map(([name, text]) => [COLOURS[name], text]), [DEFECT_COLOUR, "Another defect"], [CHOSEN_COLOUR, "Chosen"]]
      .map(([colour, text]) => html("span", {}, html("i", { style: `background: ${colour}` }), text)));
    this.#drawTotals();
  }

  renew(entry) {
    const photograph = super.renew(entry), place = placeOf(photograph);
    return Object.assign(photograph, { keywords: place?.keywords });
  }

  setSchedule(latest) {
    const before = schedule, changed = (p) => JSON.stringify(before?.photographs[p.name]) !== JSON.stringify(placeOf(p) ?? undefined);
    schedule = latest;
    for (const p of this.list.photographs) p.keywords = placeOf(p)?.keywords;
    if (before || ($("rank").value === "name" && !$("search").value)) this.list.update(...this.list.photographs.filter(changed));
    else this.list.draw();
    this.#drawTotals();
    this.drawCracks();
    this.emit("schedule");
  }

  cracksOf(details) {
    // A doubtful piece that is worth a look is drawn even when the others are not.
    return cracksIn(details, this.photograph).filter(({ layer, check, crack }) =>
      layer === "cracks" || $(`show-${layer}`).checked || (layer === "doubtful" && (this.wanted.includes(crack) || (check && toReview(this.photograph)))));
  }

  click(point, event) {
    super.click(point, event);
    if (!this.chosen) this.defects.chooseAt(point);
  }

  drawCracks() {
    this.drawing.mark(this.details);
    this.viewer.showZoom();
    super.drawCracks();
  }

  #drawFacts(p) {
    const place = placeOf(p);
    // After an edit, the schedule's figures are a moment behind.
    $("side").classList.toggle("behind", counts(p) && place?.revision !== p.revision);
    put($("state"), reviewTag(p));
    put($("totals"), totalsOf(p));
    put($("facts"), factsOf(p));
    for (const layer of LAYERS.slice(1)) {
      const count = this.details?.[layer].length ?? 0;
      $(`count-${layer}`).textContent = count;
      $(`show-${layer}`).parentElement.hidden = !count;
    }
  }

  describe(crack) {
    const viewLink = (name, number) => this.photographs.has(name) && button(html("bdi", {}, this.photographs.get(name).image),
      () => this.open(this.photographs.get(name), { crack: number, frame: true }), { class: "link" });
    return [
      cardHeader(crackTitle(crack), () => this.choose(null)),
      crackFacts(crack, this.photograph, viewLink),
      this.cardParts.map((give) => give(crack)),
    ];
  }

  #messages(p) {
    const worthALook = toReview(p) ? this.cracks.filter(({ check }) => check) : [];
    const next = () => this.choose(worthALook[(worthALook.indexOf(this.chosen) + 1) % worthALook.length], true);
    return [
      [...messagesOf(p), ...(placeOf(p)?.messages ?? [])].map((text) => notice(p.failed ? "bad" : "warning", text)),
      worthALook.length > 0 && notice("warning",
        `${plural(worthALook.length, "doubtful piece")} worth a look, and not counted. `, button("Look", next, { class: "link", "data-repeats": "" })),
    ];
  }

  #drawTotals() {
    const total = schedule?.job.total, defects = Object.keys(schedule?.defects ?? {}).length;
    put($("open-totals"), total
      ? [html("b", {}, plural(total.count, "crack")), total.count > 0 && known(total.amount) && html("span", {}, lengthText(total)),
        defects > 0 && html("span", {}, plural(defects, "defect"))]
      : "Totals…");
    put($("totals-tables"), schedule ? totalsTables() : notice("quiet", "The photographs are being matched with each other."));
  }
}
