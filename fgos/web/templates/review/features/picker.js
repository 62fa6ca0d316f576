// A list of photographs to tick.

const thumbnailOf = (p) => html("img", { loading: "lazy", alt: "", src: `${p.urls.thumbnail}?v=${p.revision}` });

class Picker {
  photographs = [];
  ticked = new Set();
  search = html("input", { type: "search", placeholder: "Search", "aria-label": "Search the photographs", autocomplete: "off", oninput: () => this.#narrow() });
  bar = html("div", { class: "row" }, this.search);
  list = html("div", { class: "picks" });
  node = html("div", { class: "picker" }, this.bar, this.list);

  /**
   * `describe(photograph)` gives what stands under a name, and `extra(photograph)` a button beside it.
   * With `single`, one at most is ticked. `onChange()` hears of the user's ticks.
   */
  constructor({ describe, extra, onChange, single = false }) {
    Object.assign(this, { describe, extra, onChange, single });
    if (single) return;
    this.bar.append(
      button("All", () => this.tick(this.shown.map(({ name }) => name)), { class: "fixed", title: "Tick all that the search finds" }),
      button("None", () => this.tick([]), { class: "fixed" }));
  }

  get names() {
    return this.photographs.map(({ name }) => name).filter((name) => this.ticked.has(name));
  }

  /** Begin again, with these ticked. */
  reset(names = []) {
    this.search.value = "";
    this.ticked = new Set(names);
    this.last = null;
    this.scrollWanted = true;
  }

  show(photographs) {
    this.photographs = photographs;
    this.#draw();
    if (this.scrollWanted) this.reveal();
    this.scrollWanted = false;
  }

  tick(names) {
    this.ticked = new Set(names);
    for (const [name, box] of this.boxes) fill(box, { "aria-checked": this.ticked.has(name) });
    this.onChange();
  }

  reveal() {
    this.boxes.get(this.names[0])?.scrollIntoView({ block: "nearest" });
  }

  /** What a search hides is no longer ticked, so that nothing is changed unseen. */
  #narrow() {
    this.#draw();
    this.tick(this.names.filter((name) => this.boxes.has(name)));
  }

  /** With Shift, all from the last one clicked to this. */
  #toggle(photograph, { shiftKey }) {
    const [from, to] = [shiftKey && !this.single && this.shown.includes(this.last) ? this.last : photograph, photograph]
      .map((each) => this.shown.indexOf(each)).sort((a, b) => a - b);
    const names = this.shown.slice(from, to + 1).map(({ name }) => name), others = this.single ? [] : this.names.filter((name) => !names.includes(name));
    this.last = photograph;
    this.tick(this.ticked.has(photograph.name) ? others : [...others, ...names]);
  }

  #draw() {
    const focused = [...(this.boxes ?? [])].find(([, box]) => box === document.activeElement)?.[0];
    this.shown = this.photographs.filter(matching(this.search.value));
    this.boxes = new Map(this.shown.map((p) => [p.name, button([
      thumbnailOf(p),
      html("span", { class: "text" }, html("bdi", { class: "name" }, p.image), html("span", { class: "value" }, this.describe(p))),
    ], (event) => this.#toggle(p, event), { role: this.single ? "radio" : "checkbox", "aria-checked": this.ticked.has(p.name) })]));
    put(this.list, this.shown.map((p) => html("div", { class: "pick", "data-name": p.name }, this.boxes.get(p.name), this.extra?.(p))),
      !this.shown.length && html("p", { class: "nothing" }, this.photographs.length ? "No photograph matches." : "There is no photograph to choose."));
    this.boxes.get(focused)?.focus({ preventScroll: true });
  }
}
