// The review app's core. All that a person can do in it is added by the files in features/, through `page`.

/** Emits, beside a CrackPage's events: "start", "tool" (name), "entries" (of the list) and "saving". */
class Review extends CrackPage {
  constructor() {
    const { all, ...others } = FILTERS;
    super({ filters: { all, todo: ["To review", toReview], ...others }, columns: ["crack", "length", "width_p95", "tags"] });
    this.sync = new Sync(this);
    const onChange = () => this.#drawSaved();
    this.edits = new Edits({ onChange, onSettled: (name, answer) => this.sync.settle(name, answer) });
    this.drafts = new Drafts(onChange);
    this.tools = new Tools(this.viewer, this.keys, (name) => this.#picked(name));
    this.notices.push(() => this.details?.warning && notice("bad", this.details.warning));
    window.addEventListener("beforeunload", (event) => {
      if (this.edits.waiting.length || this.drafts.faults.length) event.preventDefault();
    });
    $("task").addEventListener("keydown", (event) => event.key === "Escape" && document.activeElement.blur());
    $("menu").onclick = () => {
      document.body.classList.toggle("listing");
      this.list.mark(this.list.current);
    };
    for (const node of [$("list"), $("stage")]) node.addEventListener("click", () => document.body.classList.remove("listing"));
    this.keys.bind("/", () => {
      document.body.classList.add("listing");
      return false;
    });
  }

  start() {
    super.start();
    this.sync.start();
    this.drafts.send();
    this.emit("entries");
    this.emit("start");
  }

  first() {
    return this.list.order.find(toReview) ?? super.first();
  }

  nextToReview() {
    const { order, index } = this.list;
    return [...order.slice(index + 1), ...order.slice(0, Math.max(0, index))].find(toReview);
  }

  load(photograph) {
    return this.sync.details(photograph);
  }

  async open(photograph, place) {
    const opening = super.open(photograph, place);
    this.tools.pick("select");
    await opening;
    // The next one is fetched while this one is looked at.
    for (const next of new Set([this.nextToReview(), this.list.beside(1)])) {
      if (!next || next.failed || photograph !== this.photograph) continue;
      html("img", { src: `${next.urls.preview}?v=${next.version}` });
      await this.load(next).catch(() => {});
    }
  }

  /** Save an edit of the photograph shown, as `Job.edit` takes it, with its `kind`. Resolves to whether it was saved. */
  async edit(edit) {
    this.drafts.send();
    $("toast").hidden = true;
    $("stage").classList.toggle("loading", edit.kind !== "status");
    return !(await this.edits.make(this.photograph, edit));
  }

  /** Resolves once all that was typed or done has been sent, to the faults of texts that are still not saved. */
  async saveAll() {
    await this.drafts.send();
    await this.edits.queue;
    return this.drafts.faults;
  }

  /** Show a tool's card in the side panel, or with null none. It goes when another tool is picked. */
  card(content) {
    $("task").hidden = !content;
    put($("task"), content);
    $("panel").scrollTop = 0;
  }

  drawEntry(photograph) {
    this.list.update(photograph);
    this.emit("entries");
    if (photograph === this.photograph) this.drawPhotograph();
  }

  /** A tool's card is about its own crack, so it must not stay when another is chosen. */
  select(cracks, frame) {
    if (cracks.length && this.tools.active) this.tools.pick("select");
    if (cracks[0] !== this.selection[0]) $("panel").scrollTop = 0;
    super.select(cracks, frame);
  }

  chooseRow(crack, event) {
    if (!this.#extend(crack, event)) super.chooseRow(crack);
  }

  click(point, event) {
    const { tools } = this;
    if (tools.dragged) return;
    if (!tools.active) return this.#extend(this.crackUnder(point, event), event) || super.click(point, event);
    if (event.detail < 2 || tools.tool.polygon) tools.place(point);
  }

  doubleClick(event) {
    if (!this.tools.active) super.doubleClick(event);
  }

  point(point) {
    if (!this.tools.active) super.point(point);
    else if (!this.tools.aiming) this.tools.follow(point);
  }

  /** With Shift or Ctrl, a click adds a crack to those chosen, or takes it away. Returns whether it was such a click. */
  #extend(crack, { shiftKey, ctrlKey, metaKey }) {
    if (!(shiftKey || ctrlKey || metaKey)) return false;
    const others = this.selection.filter((other) => other !== crack);
    if (crack) this.select(others.length < this.selection.length ? others : [...others, crack]);
    return true;
  }

  #picked(name) {
    this.card(null);
    if (name !== "select" && !this.tools.tool.keepsChosen) this.choose(null);
    this.drawing.hover(null);
    this.emit("tool", name);
  }

  #drawSaved() {
    const { edits, drafts } = this, failed = drafts.faults.length > 0 || (edits.failed && !edits.waiting.length);
    const saving = edits.waiting.length > 0 || drafts.drafts.size > 0;
    fill($("saved"), { class: failed ? "failed" : "" }).textContent = failed ? "Not saved" : saving ? "Saving…" : "Saved";
    this.emit("saving");
  }
}

const page = new Review();
