// Drawing a defect that is not a crack, changing it and removing it.

/** The usual kinds, and the job's own. */
const defectKinds = () => [...new Set([
  ...JOB.defect_kinds, ...(schedule?.job.kinds.map(({ label }) => label) ?? []), ...page.defects.all.map(({ defect }) => defect),
])];

/** A button for each kind, and a field for a new one. */
class KindChoice {
  chips = html("div", { class: "kinds", role: "group", "aria-label": "Kind of defect" });
  field = html("input", { maxlength: 80, placeholder: "Or a kind of your own", "aria-label": "A kind of your own", autocomplete: "off", onkeydown: leaveOnEnter });
  node = html("div", { class: "advice" }, this.chips, this.field);

  constructor(onChoose) {
    this.choose = (kind) => {
      if (kind === this.kind) return;
      this.show(kind);
      onChoose(kind);
    };
    this.field.onchange = () => {
      const typed = this.field.value.trim().replace(/\s+/g, " ");
      this.field.value = "";
      // "Damp" and "damp" must not be totalled apart.
      if (typed) this.choose(defectKinds().find((kind) => kind.toLowerCase() === typed.toLowerCase()) ?? typed);
    };
  }

  show(chosen) {
    this.kind = chosen;
    put(this.chips, [...new Set([...defectKinds(), chosen])].map((kind) =>
      button(html("bdi", {}, sentence(kind)), () => this.choose(kind), { class: "chip", "aria-pressed": kind === chosen })));
  }
}

class DefectEditor {
  /** The kind that is drawn next. */
  next = new KindChoice(() => {});
  kind = new KindChoice((defect) => this.#change({ defect }));
  advice = new AdviceForm("defect-advice", { recommendation: "Recommendation", note: "Note on this defect (N)" });
  kindFold = html("details", { id: "defect-kind" }, html("summary", {}, "Change its kind"), this.kind.node);

  constructor() {
    const { defects, tools, keys } = page, ifChosen = (action) => (event) => Boolean(defects.chosen) && (event.repeat || void action());
    defects.card.append(this.advice.node, this.kindFold);
    defects.cardParts.push((defect) => this.#parts(defect));
    page.on("defect", (defect) => defect && this.#show(defect));
    // A tool's card and a defect's are never shown together.
    defects.row.addEventListener("click", () => tools.pick("select"), true);
    tools.add("defect", {
      key: "I", label: "Defect", title: "Draw another defect, such as spalling or damp", polygon: true, freehand: true,
      icon: "M4 10l4-6 5 3 6-1 2 7-5 2-2 6-8-3zM10 11h.1M14 12h.1M10 15h.1",
      hints: ["Drag a loop round the defect, or click its corners"],
      onPick: () => this.#picked(),
      onDone: (points) => this.#drawn(points),
    });
    keys.bind("X Delete", ifChosen(() => this.#remove()));
    keys.bind("N", ifChosen(() => this.advice.texts[1].field.focus()));
  }

  #picked() {
    this.redrawn = null;
    this.next.show(this.next.kind ?? JOB.defect_kinds[0]);
    page.card([cardHeader("Draw a defect", () => page.tools.pick("select")), this.next.node]);
  }

  #redraw(defect) {
    page.tools.pick("defect");
    this.redrawn = defect;
    page.card([cardHeader(html("bdi", {}, defectTitle(defect)), () => page.tools.pick("select")), notice("quiet", "Draw its new outline. All else about it is kept.")]);
  }

  async #drawn(points) {
    const { photograph, defects } = page, key = this.redrawn?.key, before = new Set(defects.all.map((each) => each.key));
    if (!(await page.edit({ kind: "defect", points, ...(key ? { key } : { defect: this.next.kind }) }))) return;
    const { defects: drawings } = await page.load(photograph), drawn = key ?? drawings.findLast((each) => !before.has(each.key))?.key;
    if (photograph === page.photograph && !page.tools.active && !page.selection.length) defects.choose(drawn);
  }

  #change(fields) {
    page.edit({ kind: "defect", key: this.shown, ...fields });
  }

  #remove() {
    const title = defectTitle(page.defects.chosen);
    this.#change({ points: [] });
    page.defects.choose(null);
    toast(`Removed: ${title}. `, undoLink());
  }

  #parts(defect) {
    const rowsOf = (said) => [...adviceRows(said), ["Note", noteText(said.note)]], { whole } = defect;
    const saidElsewhere = whole?.drawings.length > 1 && ["priority", "recommendation", "note"].some((name) => whole[name] !== defect[name]);
    return [
      html("div", { class: "choices" },
        button("Redraw", () => this.#redraw(defect), { title: "Draw its outline again" }),
        button("Remove", () => this.#remove(), { key: "X", class: "danger" })),
      saidElsewhere && html("div", { class: "stack elsewhere" }, notice("quiet", "With its other drawings:"), pairs(rowsOf(whole))),
    ];
  }

  #show(defect) {
    const { name } = page.photograph, another = defect.key !== this.shown;
    this.shown = defect.key;
    if (another) {
      this.kindFold.open = false;
      $("panel").scrollTop = 0;
    }
    if (another || !page.edits.waiting.includes(name)) this.kind.show(defect.defect);
    this.advice.show([name, "", { key: defect.key }], defect);
  }
}

new DefectEditor();

EDIT_TITLES.defect = (edit) => {
  const all = (page.details?.edits ?? []).filter(({ key }) => key && key === edit.key), kind = edit.defect ?? all.at(-1)?.defect ?? "a defect";
  if (edit.points?.length === 0) return `Removed ${kind}`;
  const first = !edit.key || (edit.id && (all[0]?.id ?? edit.id) === edit.id);
  return `${first ? "Drew" : "Changed"} ${kind}`;
};
