// The review app: verdicts, rejecting and restoring, undo, and keeping up with other tabs.

const POLL_MS = 2500;
const DETAILS_KEPT = 8;

class Review extends Page {
  constructor() {
    super({ reviewing: true, defaults: { rank: "name", doubtful: "1" }, columns: ["crack", "length", "width_p95", "remarks"] });
    this.cache = new Map();
    this.redrawn = new Set();
    this.edits = new Edits((name, answer) => this.#settled(name, answer));
    this.note = new Note($("note"));
    this.crackNote = new Note($("crack-note"));
    this.measuring = new Measuring(this);
    this.tools = this.measuring.tools;
    this.survey = new Survey({
      photographs: () => this.list.photographs,
      settled: () => this.edits.queue,
      onSaved: () => this.#reload(),
    });
    for (const each of $("verdicts").children) each.onclick = () => this.judge(each.dataset.review);
    $("undo").onclick = () => this.undo();
    $("redo").onclick = () => this.#retrace(this.edits.redo(), "Redone");
    $("open-help").onclick = () => $("help").showModal();
    $("menu").onclick = () => {
      document.body.classList.toggle("listing");
      this.list.mark(this.list.current);
    };
    for (const node of [$("list"), $("stage")]) node.addEventListener("click", () => document.body.classList.remove("listing"));
    const meanings = { cracks: "Crack", added: "Changed by a person", doubtful: "Doubtful: not counted", rejected: "Rejected", chosen: "Chosen" };
    put($("legend"), Object.entries(meanings).map(([name, text]) =>
      html("span", {}, html("i", { style: `background: ${COLOURS[name]}` }), text)));
    listenForKeys(this.tools.keys(this.keys()));
    this.start();
    this.#drawProgress();
    setInterval(() => document.hidden || this.#poll(), POLL_MS);
    window.addEventListener("focus", () => this.#poll());
  }

  keys() {
    // A key held down must not sweep through the job.
    const once = (action) => (event) => event.repeat || void action();
    const undo = once(() => this.undo()), redo = once(() => $("redo").click());
    const reject = once(() => this.move(this.chosen ?? this.drawing.hovered, "reject"));
    return {
      ...super.keys(),
      A: once(() => this.judge("accepted")),
      F: once(() => this.judge("free of cracks")),
      R: once(() => this.judge("retake")),
      U: once(() => this.judge("unreviewed")),
      X: reject,
      Delete: reject,
      K: once(() => this.move(this.chosen ?? this.drawing.hovered, "restore")),
      G: once(() => this.measuring.gauge()),
      N: () => $("note").focus(),
      Z: undo,
      "Ctrl+Z": undo,
      Y: redo,
      "Ctrl+Y": redo,
      "Ctrl+Shift+Z": redo,
      "?": () => $("help").showModal(),
      "/": () => {
        document.body.classList.add("listing");
        $("search").focus();
      },
    };
  }

  first() {
    return this.list.order.find(FILTERS.todo[1]) ?? super.first();
  }

  load({ name, revision }) {
    if (this.cache.get(name)?.revision !== revision) {
      const details = request(photographPath(name)).then((answer) => answer.details);
      details.catch(() => this.cache.delete(name));
      this.#keep(name, revision, details);
    }
    return this.cache.get(name).details;
  }

  async open(photograph, place) {
    const opening = super.open(photograph, place);
    this.tools.pick("select");
    await opening;
    // The next one is fetched while this one is looked at.
    for (const next of new Set([this.#nextToReview(), this.list.beside(1)])) {
      if (!next || next.status === "failed" || photograph !== this.photograph) continue;
      html("img", { src: `${next.urls.preview}?v=${next.version}` });
      await this.load(next).catch(() => {});
    }
  }

  click(point, event) {
    if (this.tools.active) this.measuring.click(point);
    else super.click(point, event);
  }

  doubleClick(event) {
    if (!this.tools.active) super.doubleClick(event);
  }

  point(point) {
    if (!this.tools.active) super.point(point);
    else if (!this.tools.aiming) this.tools.follow(point);
  }

  choose(piece, frame) {
    if (frame !== undefined || piece?.crack !== this.wanted) this.walking = Boolean(frame);
    super.choose(piece, frame);
  }

  edit(edit) {
    const saved = this.edits.make(this.photograph, edit);
    $("toast").hidden = true;
    $("stage").classList.toggle("loading", edit.kind !== "status");
    this.#drawUndo();
    return saved;
  }

  /** Reject or restore a piece. It shows at once, and a walk through the pieces goes on to the next. */
  move(piece, kind) {
    const layer = kind === "reject" ? "rejected" : "cracks";
    if (!this.drawing.shapes.has(piece)) return toast("Choose a crack first, or point at one.");
    if (piece.layer === layer) return;
    const next = piece === this.chosen && this.walking ? this.table.beside(1) ?? null : undefined;
    this.edit({ kind, crack: piece.crack });
    Object.assign(piece, { layer, check: false, label: String(piece.crack) });
    this.drawing.hover(null);
    this.choose(next ?? null, next !== undefined);
    this.drawPieces();
  }

  judge(review) {
    const p = this.photograph;
    if (!p || p.status === "failed") return;
    this.note.save();
    const wasLast = FILTERS.todo[1](p) && this.list.photographs.filter(FILTERS.todo[1]).length === 1;
    const before = p.review;
    if (before !== review) {
      this.edit({ kind: "status", status: review }).then((saved) => {
        if (!saved) this.#drawEntry(Object.assign(p, { review: before }));
      });
    }
    p.review = review;
    this.#drawEntry(p);
    if (review === "unreviewed") return;
    toast(html("span", {}, html("bdi", {}, p.image), `: ${REVIEWS[review].title.toLowerCase()}`),
      before !== review && button("Undo", () => this.undo(), { class: "link" }));
    const next = this.#nextToReview() ?? this.list.beside(1);
    if (wasLast) this.survey.open();
    else if (next) this.open(next);
  }

  /** This tab's last edit, wherever it was made; with none, and after asking, the last of this photograph's history. */
  undo() {
    this.note.save();
    const step = this.edits.undo(), last = this.details?.edits.at(-1);
    if (step) return this.#retrace(step, "Undone");
    if (!last || this.edits.waiting.length) return toast("There is nothing to undo.");
    if (!confirm(`Take back “${describeEdit(last)}” (${whenEdited(last)})? It was not made in this tab, so it cannot be redone.`)) return;
    this.edits.remove(this.photograph, last.id);
    toast(`Undone: ${describeEdit(last)}`);
  }

  notices() {
    const rejected = this.photograph.review === "free of cracks" && this.details?.rejected.length;
    return [
      super.notices(),
      this.details?.warning && notice("bad", this.details.warning),
      rejected > 0 && notice("quiet", `${plural(rejected, "detection")} rejected with it.`),
    ];
  }

  drawPhotograph() {
    super.drawPhotograph();
    const p = this.photograph, edits = this.details?.edits ?? [];
    if (!p) return;
    for (const each of $("verdicts").children) each.disabled = p.status === "failed";
    // `was` lets the server keep what another tab wrote meanwhile.
    this.note.show(p, p.note, !this.edits.waiting.includes(p.name), (text, was) => this.edits.make(p, { kind: "note", text, was }));
    $("note").hidden = p.status === "failed";
    $("history").hidden = !edits.length;
    $("history").firstChild.textContent = `History: ${plural(edits.length, "edit")}`;
    put($("history").lastChild, edits.map((edit) => html("li", {},
      html("span", {}, describeEdit(edit)),
      html("time", {}, whenEdited(edit)),
      button(icon("undo"), () => this.edits.remove(p, edit.id), { class: "plain", title: "Take back", "aria-label": "Take back" }),
    )).reverse());
    this.#drawUndo();
  }

  drawChosen() {
    const piece = this.chosen, p = this.photograph, { name, version } = p, crack = piece?.crack;
    super.drawChosen();
    this.crackNote.show(`${name} ${version} ${crack}`, piece?.note ?? "", !this.edits.waiting.includes(name),
      piece && ((text) => this.edits.make(p, { kind: "note", crack, text, version })));
    if (!piece) return;
    $("chosen").firstChild.after(html("div", { class: "row" },
      piece.layer !== "cracks" && button("Keep as a crack", () => this.move(piece, "restore"), { key: "K" }),
      piece.layer !== "rejected" && button("Reject", () => this.move(piece, "reject"), { key: "X", class: "danger" })));
    $("side").scrollTop = 0;
  }

  #nextToReview() {
    const { order, index } = this.list;
    return [...order.slice(index + 1), ...order.slice(0, Math.max(0, index))].find(FILTERS.todo[1]);
  }

  #retrace(step, verb) {
    if (!step) return;
    if (step.photograph !== this.photograph) this.open(step.photograph);
    toast(`${verb}: ${describeEdit(step.edit)}`);
    this.#drawUndo();
  }

  #keep(name, revision, details) {
    this.cache.delete(name);
    this.cache.set(name, { revision, details });
    if (this.cache.size > DETAILS_KEPT) this.cache.delete(this.cache.keys().next().value);
  }

  /** Take the server's word for a photograph, in place of what was shown in advance. */
  async #settled(name, answer) {
    $("stage").classList.remove("loading");
    const p = this.photographs.get(name), { sent } = this.edits;
    answer ??= await request(photographPath(name)).catch(() => null);
    if (!p || (sent !== this.edits.sent && this.edits.waiting.includes(name))) return;
    if (!answer) return p === this.photograph && this.details && this.setDetails(this.details);
    const replaced = p.version !== answer.photograph.version;
    Object.assign(p, answer.photograph);
    this.#keep(name, p.revision, Promise.resolve(answer.details));
    this.redrawn.add(p);
    this.#drawEntry(p);
    if (p !== this.photograph) return;
    if (replaced || p.status === "failed") return this.open(p);
    this.setDetails(answer.details);
    this.viewer.showZoom();
    if (!$("task").contains(document.activeElement)) this.measuring.drawReading();
  }

  #reload() {
    this.cache.clear();
    if (this.photograph && this.photograph.status !== "failed") this.#settled(this.photograph.name);
  }

  /** Learn of edits from another tab, and of a new run of predict. */
  async #poll() {
    const { sent } = this.edits, idle = () => sent === this.edits.sent && !this.edits.waiting.length;
    if (this.polling || !idle()) return;
    this.polling = true;
    try {
      const { revisions, refreshed, warnings } = await request("state");
      this.#warn(warnings.join(" "));
      if (refreshed && idle()) this.#redrawThumbnails();
      const same = revisions.length === this.photographs.size &&
        revisions.every(([name, revision]) => this.photographs.get(name)?.revision === revision);
      if (same || !idle()) return;
      const { photographs } = await request("photographs");
      if (idle()) this.#adopt(photographs);
    } catch (error) {
      this.#warn(error.message);
    } finally {
      this.polling = false;
    }
  }

  /** Raise a standing trouble once, and withdraw it when it is over. */
  #warn(trouble) {
    if (trouble === this.trouble) return;
    if (trouble) alarm(trouble);
    else withdrawAlarm(this.trouble);
    this.trouble = trouble;
  }

  #adopt(photographs) {
    const p = this.photograph, before = { ...p };
    this.setPhotographs(photographs);
    this.list.draw();
    this.#drawProgress();
    if (!this.photographs.has(p?.name)) return this.first() && this.open(this.first());
    if (p.revision === before.revision) return this.drawPhotograph();
    toast("This photograph was changed elsewhere.");
    if (p.version !== before.version || p.status === "failed") this.open(p);
    else this.#settled(p.name);
  }

  #redrawThumbnails() {
    for (const p of this.redrawn) {
      this.list.entries.get(p.name)?.querySelector("img")?.setAttribute("src", `${p.urls.thumbnail}?v=${p.revision}&drawn`);
    }
    this.redrawn.clear();
  }

  #drawEntry(p) {
    this.list.update(p);
    this.#drawProgress();
    if (p === this.photograph) this.drawPhotograph();
  }

  #drawUndo() {
    $("undo").disabled = !this.edits.done.length && !this.details?.edits.length;
    $("redo").disabled = !this.edits.undone.length;
  }

  #drawProgress() {
    const all = this.list.photographs.filter((p) => p.status !== "failed");
    const done = all.filter((p) => p.review !== "unreviewed");
    $("done").textContent = `${WHOLE.format(done.length)} of ${WHOLE.format(all.length)} reviewed`;
    put(fill($("bar"), { "aria-valuenow": done.length, "aria-valuemax": all.length }),
      Object.entries(REVIEWS).map(([review, { kind, title }]) => {
        const count = done.filter((p) => p.review === review).length;
        return html("span", { class: kind, title: `${title}: ${count}`, style: `width: ${(100 * count) / all.length}%` });
      }));
  }
}

const page = new Review();
