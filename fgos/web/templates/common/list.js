// The photographs: searched, filtered, and in sections.

/** A test of whether a search finds a photograph. */
function matching(search) {
  const fold = (text) => text.normalize().toLowerCase(), wanted = fold(search.trim());
  return (p) => fold(`${p.image}\n${p.keywords ?? ""}`).includes(wanted);
}

class PhotographList {
  /**
   * `filters` maps names to [title, test], and has "all". `sections(shown, rank)` orders the photographs,
   * as [title, members]. `describe(photograph, rank)` gives what stands under a name.
   */
  constructor({ filters, sections, describe, onChoose, onChange }) {
    Object.assign(this, { filters, sections, describe, onChoose, filter: "all", photographs: [], order: [], entries: new Map() });
    this.changed = () => {
      this.draw();
      onChange();
    };
    $("rank").onchange = $("search").oninput = this.changed;
    $("search").onkeydown = (event) => {
      if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
      event.preventDefault();
      if (event.key === "Escape") this.search("");
      else if (this.order.length) onChoose(this.order[0]);
      $("search").blur();
    };
    $("list").onkeydown = (event) => {
      const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!step || event.shiftKey) return;
      event.preventDefault();
      const next = this.beside(step);
      if (next) onChoose(next);
    };
  }

  search(text) {
    $("search").value = text;
    this.changed();
  }

  /** Draw the list again. It keeps its order and members while one photograph is updated. */
  draw() {
    const found = matching($("search").value);
    const shown = this.photographs.filter(this.filters[this.filter][1]).filter(found).sort((a, b) => BY_NAME(a.image, b.image));
    const sections = this.sections(shown, $("rank").value).filter(([, members]) => members.length);
    this.order = sections.flatMap(([, members]) => members);
    this.entries.clear();
    put($("list"), sections.map(([title, members]) => html("section", {}, title && html("h3", {}, title),
      members.map((p) => this.#entry(p)))), !shown.length && html("p", { class: "nothing" }, "No photograph matches."));
    this.#drawFilters();
    this.mark(this.current);
  }

  update(...photographs) {
    for (const p of photographs) this.entries.get(p.name)?.lastChild.replaceWith(this.#text(p));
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

  #drawFilters() {
    const focused = $("filters").contains(document.activeElement);
    put($("filters"), Object.entries(this.filters).map(([name, [title, test]]) => {
      const count = this.photographs.filter(test).length;
      return (count > 0 || name === this.filter) && button([title, html("b", {}, WHOLE.format(count))], () => {
        this.filter = name;
        this.changed();
        if (this.index < 0 && this.order.length) this.onChoose(this.order[0]);
      }, { class: `chip ${name}`, "aria-pressed": name === this.filter });
    }));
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
    return html("span", { class: "text" }, html("bdi", { class: "name" }, p.image), this.describe(p, $("rank").value));
  }
}
