// A photograph's cracks as a table that can be sorted.

const ROWS_AT_ONCE = 300;

class CrackTable {
  /**
   * `columns(photograph)` maps names to {title, value(crack), cell(crack)}, and has "crack". Cracks that differ
   * in `precedence` keep that order under any sorting. `onChoose(crack, event)` hears of a row.
   */
  constructor({ columns, onChoose, onChange }) {
    Object.assign(this, { columns, onChoose, onChange, sort: "crack", descending: false, sorted: [], selection: [] });
    $("more").onclick = () => {
      this.limit += ROWS_AT_ONCE;
      this.#draw();
    };
  }

  show(photograph, cracks) {
    if (photograph !== this.photograph) this.limit = ROWS_AT_ONCE;
    Object.assign(this, { photograph, cracks });
    this.#draw();
  }

  select(selection) {
    this.selection = selection;
    const index = this.sorted.indexOf(selection.at(-1)), focused = $("rows").contains(document.activeElement);
    if (index >= this.limit) {
      this.limit = index + ROWS_AT_ONCE;
      return this.#draw();
    }
    [...$("rows").children].forEach((row, at) =>
      fill(row, { "aria-current": selection.includes(this.sorted[at]), tabindex: at === Math.max(0, index) ? 0 : -1 }));
    const row = $("rows").children[index], box = $("table");
    if (!row) return;
    if (focused) row.focus({ preventScroll: true });
    // Only the table's own box scrolls: the page would carry the photograph out of sight.
    const top = Math.min(row.offsetTop - $("head").offsetHeight, box.scrollTop);
    box.scrollTop = Math.max(top, row.offsetTop + row.offsetHeight - box.clientHeight);
  }

  beside(step) {
    const index = this.sorted.indexOf(this.selection.at(-1));
    return index < 0 ? this.sorted.at(Math.min(0, step)) : this.sorted[index + step];
  }

  #draw() {
    const columns = this.columns(this.photograph), names = Object.keys(columns);
    const { value } = names.includes(this.sort) ? columns[this.sort] : columns.crack;
    this.sorted = [...this.cracks].sort((a, b) =>
      a.precedence - b.precedence || (this.descending ? -1 : 1) * (value(a) - value(b)));
    $("table").classList.toggle("empty", !this.sorted.length);
    put($("head"), names.map((name) => html("th", {
      class: name, title: columns[name].hint, "aria-sort": name !== this.sort ? "none" : this.descending ? "descending" : "ascending",
    }, button(columns[name].title, () => {
      this.descending = name === this.sort ? !this.descending : name !== "crack";
      this.sort = name;
      this.#draw();
      $("head").querySelector(`.${name} button`).focus();
      this.onChange();
    }))));
    put($("rows"), this.sorted.slice(0, this.limit).map((crack) => html("tr", {
      class: crack.layer,
      onclick: (event) => this.onChoose(crack, event),
      onkeydown: (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        this.onChoose(crack, event);
      },
    }, names.map((name) => html("td", { class: name }, columns[name].cell(crack))))));
    $("more").hidden = this.sorted.length <= this.limit;
    $("more").textContent = `Show more (${this.limit} of ${WHOLE.format(this.sorted.length)})`;
    this.select(this.selection);
  }
}
