// The photographs: filtered, and in the order of their names or ranked.

const FILTERS = {
  all: ["All", () => true],
  todo: ["To review", (p) => p.review === "unreviewed" && p.status !== "failed"],
  cracks: ["With cracks", (p) => p.status === "cracks detected"],
  none: ["None detected", (p) => p.status === "none detected"],
  check: ["Doubtful to check", (p) => p.doubtful_to_check > 0],
  retake: ["To be retaken", (p) => p.review === "retake"],
  failed: ["Failed", (p) => p.status === "failed"],
};
const BY_NAME = new Intl.Collator("en", { numeric: true }).compare;

class PhotographList {
  /** `reviewing` shows the state of every photograph, and not only of those that were reviewed. */
  constructor({ reviewing, onChoose, onChange }) {
    Object.assign(this, { reviewing, onChoose, filter: "all", photographs: [], entries: new Map() });
    this.changed = () => {
      this.draw();
      onChange();
    };
    $("rank").onchange = $("search").oninput = this.changed;
    $("search").onkeydown = (event) => {
      if (event.key === "Enter" && this.order.length) onChoose(this.order[0]);
      if (event.key === "Enter" || event.key === "Escape") $("search").blur();
    };
    $("list").onkeydown = (event) => {
      const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!step || event.shiftKey) return;
      event.preventDefault();
      const next = this.beside(step);
      if (next) onChoose(next);
    };
  }

  /** Draw the list again. It keeps its order and members while one photograph is updated. */
  draw() {
    const fold = (text) => text.normalize().toLowerCase(), wanted = fold($("search").value.trim());
    const shown = this.photographs.filter((p) => FILTERS[this.filter][1](p) && fold(p.image).includes(wanted));
    const sections = this.#sections(shown.sort((a, b) => BY_NAME(a.image, b.image))).filter(([, all]) => all.length);
    this.order = sections.flatMap(([, members]) => members);
    this.entries.clear();
    put($("list"), sections.map(([title, members]) => html("section", {}, title && html("h3", {}, title),
      members.map((p) => this.#entry(p)))), !shown.length && html("p", { class: "nothing" }, "No photograph matches."));
    this.#drawFilters();
    this.mark(this.current);
  }

  update(photograph) {
    const entry = this.entries.get(photograph.name);
    if (entry) entry.lastChild.replaceWith(this.#text(photograph));
    this.#drawFilters();
  }

  mark(name) {
    const focused = $("list").contains(document.activeElement);
    // One stop for Tab, however many photographs there are.
    for (const old of $("list").querySelectorAll("[tabindex='0']")) fill(old, { "aria-current": false, tabindex: -1 });
    this.current = name;
    const entry = this.entries.get(name);
    if (!entry) return $("list").querySelector(".entry")?.setAttribute("tabindex", 0);
    fill(entry, { "aria-current": true, tabindex: 0 });
    const [box, list] = [entry, $("list")].map((node) => node.getBoundingClientRect());
    $("list").scrollTop += Math.min(0, box.top - list.top - 30) || Math.max(0, box.bottom - list.bottom);
    if (focused) entry.focus({ preventScroll: true });
  }

  get index() {
    return this.order.findIndex((p) => p.name === this.current);
  }

  beside(step) {
    return this.order[this.index < 0 ? 0 : this.index + step];
  }

  /** Photographs with and without a scale are never in one ranking. */
  #sections(shown) {
    const by = $("rank").value, title = $("rank").selectedOptions[0].text;
    if (by === "name") return [["", shown]];
    const having = (filter) => shown.filter(FILTERS[filter][1]);
    const ranked = having("cracks").sort((a, b) => quantity(b, by).value - quantity(a, by).value);
    const inPixels = (p) => quantity(p, by).unit === "px";
    return [
      [`${title}, in ${by === "area" ? "mm²" : "mm"}`, ranked.filter((p) => !inPixels(p))],
      [`${title}, in px (no scale)`, ranked.filter(inPixels)],
      ["None detected", having("none")],
      ["Failed", having("failed")],
    ];
  }

  #drawFilters() {
    const focused = $("filters").contains(document.activeElement);
    const count = (name) => this.photographs.filter(FILTERS[name][1]).length;
    const offered = Object.keys(FILTERS).filter((name) =>
      name === this.filter || (count(name) && (name !== "todo" || this.reviewing)));
    put($("filters"), offered.map((name) => button([FILTERS[name][0], html("b", {}, WHOLE.format(count(name)))], () => {
      this.filter = name;
      this.changed();
      if (this.index < 0 && this.order.length) this.onChoose(this.order[0]);
    }, { class: `chip ${name}`, "aria-pressed": name === this.filter })));
    if (focused) $("filters").querySelector("[aria-pressed=true]").focus();
  }

  #entry(p) {
    const thumbnail = html("span", { class: "thumbnail" }, p.urls.thumbnail && html("img", {
      loading: "lazy", alt: "", src: `${p.urls.thumbnail}?v=${p.revision}`,
      onerror: () => put(thumbnail, html("small", { title: `${decodeURIComponent(p.urls.thumbnail)} is missing` }, "missing")),
    }));
    const entry = button([thumbnail, this.#text(p)], () => this.onChoose(p), { class: "entry", tabindex: -1 });
    this.entries.set(p.name, entry);
    return entry;
  }

  #text(p) {
    const by = $("rank").value === "name" ? "length" : $("rank").value;
    return html("span", { class: "text" },
      html("bdi", { class: "name" }, p.image),
      html("span", { class: "value" }, p.cracks ? `${plural(p.cracks, "crack")} · ${amount(p, by)}` : sentence(p.status)),
      html("span", { class: "tags" },
        p.review !== "unreviewed" && reviewTag(p),
        p.doubtful_to_check > 0 && tag("doubtful", `${p.doubtful_to_check} to check`),
        p.changes && p.review !== "free of cracks" && tag("added", "Edited", p.changes),
        p.note && tag("todo", "Note", p.note)));
  }
}
