// The Fixed camera tab: one photograph's scale or outline, given to others that were taken from the same place.

class CameraTab {
  title = "Fixed camera";
  key = "5";
  link = "Apply to many";
  meaning = "Apply its scale, plane or outline to many";

  source = html("div", { id: "camera-source", class: "stack" });
  boxes = Object.fromEntries(["scale", "outline"].map((kind) => [kind, html("input", { type: "checkbox", name: kind, onchange: () => this.#drawTicked() })]));
  picker = new Picker({ describe: (p) => this.#describe(p), onChange: () => this.#drawTicked() });
  apply = button("", () => this.#apply(), { id: "apply", class: "primary" });
  node = html("div", { class: "pane" },
    html("aside", {},
      notice("quiet", "Only for photographs taken from one place, at one zoom. Any that merely overlap share a scale by themselves."),
      this.source, this.apply),
    this.picker.node);

  get kinds() {
    return Object.keys(this.boxes).filter((kind) => this.boxes[kind].checked && !this.boxes[kind].disabled);
  }

  start() {
    this.picker.reset();
    for (const box of Object.values(this.boxes)) box.checked = true;
  }

  async draw() {
    const p = page.photograph;
    if (!p) return;
    this.picker.show(placed().filter((other) => other !== p));
    this.apply.disabled = true;
    const outline = !p.failed && (await page.load(p)).outline;
    const option = (kind, title, has, lacking) => {
      this.boxes[kind].disabled = !has;
      if (!has) this.boxes[kind].checked = false;
      return html("label", {}, this.boxes[kind], html("span", {}, html("b", {}, title), html("span", { class: "value" }, has || lacking)));
    };
    put(this.source, html("h3", {}, "From ", imageOf(p.name)), !p.failed && thumbnailOf(p),
      option("scale", "Its scale and plane", p.scale_text && sentence(p.scale_text), "It has none of its own. Set one with Scale or Plane."),
      option("outline", "Its outline", outline?.length > 0 && plural(outline.length, "corner"), "It has none. Draw one with Outline."));
    this.#drawTicked();
  }

  #describe(p) {
    const { image_width_px: width, image_height_px: height } = page.photograph;
    return [
      p.scale_text ? sentence(p.scale_text) : "No scale of its own",
      html("span", { class: "tags" },
        (p.image_width_px !== width || p.image_height_px !== height) && tag("doubtful", "Another size"),
        !toReview(p) && reviewTag(p)),
    ];
  }

  #drawTicked() {
    const count = this.picker.names.length;
    this.apply.disabled = !count || !this.kinds.length;
    this.apply.textContent = count ? `Apply to ${plural(count, "photograph")}` : "Tick some photographs";
  }

  async #apply() {
    const { names } = this.picker, { kinds } = this, { name: source, mm_per_px } = page.photograph;
    const scaled = names.map((name) => page.photographs.get(name)).filter((p) => p.mm_per_px && p.mm_per_px !== mm_per_px);
    const question = `This replaces the scale that ${plural(scaled.length, "photograph")} had, such as ${scaled[0]?.image}.`;
    if (kinds.includes("scale") && scaled.length && !(await ask(question, "Replace"))) return;
    site.work(`Applying it to ${plural(names.length, "photograph")}…`, async () => {
      const made = [], outcome = [];
      for (const kind of kinds) {
        outcome.push(await request("fixed-camera", { source, kind, names }).then(({ edits, skipped }) => {
          made.push(...Object.entries(edits));
          return this.#outcome(kind, names.length, Object.keys(edits).length, Object.entries(skipped));
        }, (error) => notice("bad", error.message)));
      }
      this.picker.ticked.clear();
      return [made.length > 0 && html("p", {}, button("Undo all of it", () => this.#undo(made), { class: "link" })), outcome];
    });
  }

  #outcome(kind, asked, applied, skipped) {
    const had = asked - applied - skipped.length, reasons = [...new Set(skipped.map(([, why]) => why))];
    const imagesFor = (reason) => skipped.filter(([, why]) => why === reason).map(([name], index) => [index > 0 && ", ", imageOf(name)]);
    return notice(skipped.length ? "warning" : "good",
      `The ${kind} was given to ${plural(applied, "photograph")}. `, had > 0 && `${had} had it already. `,
      skipped.length > 0 && [`Skipped ${skipped.length}:`, reasons.map((why) => html("span", { class: "obstacle" }, imagesFor(why), `: ${why}`))]);
  }

  #undo(edits) {
    site.work("Undoing…", async () => {
      await request("fixed-camera/take-back", { edits });
      return notice("good", "The photographs are as they were.");
    });
  }
}

site.add("camera", new CameraTab());
