// A photograph's pieces as a table that can be sorted.

const ROWS_AT_ONCE = 300;

function remarks(piece) {
  return [
    piece.layer !== "cracks" && tag(piece.layer, piece.check ? "doubtful: check" : piece.layer),
    piece.edited && piece.layer === "cracks" && tag("added", piece.edited),
    known(piece.gauge_width_mm) && tag("free", `gauge ${piece.gauge_width_mm} mm`),
    piece.note && tag("todo", "note", piece.note),
    piece.width_source !== "photograph" && html("small", { title: "Not measured in the photograph" }, "mask's width"),
    flagsOf(piece.width_flags).map((flag) => html("small", { title: JOB.width_flags[flag] }, flag)),
  ];
}

/** Every column that a photograph's table can have, by name. */
function columnsOf(photograph) {
  const measured = (name, title, text = amount) => {
    const unit = !photograph.mm_per_px ? "px" : name === "area" ? "mm²" : "mm";
    return { title: `${title} (${unit})`, value: (row) => quantity(row, name).value, cell: (row) => text(row, name, unit) };
  };
  const plain = (name, title, text = String) =>
    ({ title, value: (row) => row[name], cell: (row) => (known(row[name]) ? text(row[name]) : "") });
  return {
    crack: plain("crack", "No."),
    length: measured("length", "Length"),
    longest_path: measured("longest_path", "Longest path"),
    width_median: measured("width_median", "Median width", widthText),
    width_p95: measured("width_p95", "95% width"),
    width_max: measured("width_max", "Max width"),
    area: measured("area", "Area"),
    orientation: plain("orientation_deg", "Angle", (angle) => `${Math.round(angle) % 180}°`),
    branches: plain("branches", "Branches"),
    confidence: photograph.weights && plain("confidence", "Confidence", (value) => value.toFixed(2)),
    remarks: { title: "Remarks", value: (row) => present(remarks(row)).length, cell: remarks },
  };
}

class PieceTable {
  constructor({ columns, onChoose, onChange }) {
    Object.assign(this, { columns, onChoose, onChange, sort: "crack", descending: false, sorted: [] });
    $("more").onclick = () => {
      this.limit += ROWS_AT_ONCE;
      this.#draw();
    };
  }

  show(photograph, pieces) {
    if (photograph !== this.photograph) this.limit = ROWS_AT_ONCE;
    Object.assign(this, { photograph, pieces });
    this.#draw();
  }

  choose(piece) {
    this.chosen = piece;
    const index = this.sorted.indexOf(piece), focused = $("rows").contains(document.activeElement);
    if (index >= this.limit) {
      this.limit = index + ROWS_AT_ONCE;
      return this.#draw();
    }
    [...$("rows").children].forEach((row, at) =>
      fill(row, { "aria-current": at === index, tabindex: at === Math.max(0, index) ? 0 : -1 }));
    const row = $("rows").children[index], box = $("pieces");
    if (!row) return;
    if (focused) row.focus({ preventScroll: true });
    // Only the table's own box scrolls: the page would carry the photograph out of sight.
    const top = Math.min(row.offsetTop - $("head").offsetHeight, box.scrollTop);
    box.scrollTop = Math.max(top, row.offsetTop + row.offsetHeight - box.clientHeight);
  }

  beside(step) {
    const index = this.sorted.indexOf(this.chosen);
    return index < 0 ? this.sorted.at(Math.min(0, step)) : this.sorted[index + step];
  }

  #draw() {
    const all = columnsOf(this.photograph), names = this.columns.filter((name) => all[name]);
    const { value } = names.includes(this.sort) ? all[this.sort] : all.crack;
    // Pieces that are not counted stay below the cracks.
    const layer = (piece) => LAYERS.indexOf(piece.layer);
    this.sorted = [...this.pieces].sort((a, b) =>
      layer(a) - layer(b) || (this.descending ? -1 : 1) * (value(a) - value(b)));
    $("pieces").hidden = !this.sorted.length && !this.photograph.cracks;
    put($("head"), names.map((name) => html("th", {
      class: name, "aria-sort": name !== this.sort ? "none" : this.descending ? "descending" : "ascending",
    }, button(all[name].title, () => {
      this.descending = name === this.sort ? !this.descending : name !== "crack";
      this.sort = name;
      this.#draw();
      $("head").querySelector(`.${name} button`).focus();
      this.onChange();
    }))));
    put($("rows"), this.sorted.slice(0, this.limit).map((piece) => html("tr", {
      class: piece.layer,
      onclick: () => this.onChoose(piece),
      onkeydown: (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        this.onChoose(piece);
      },
    }, names.map((name) => html("td", { class: name }, all[name].cell(piece))))));
    $("more").hidden = this.sorted.length <= this.limit;
    $("more").textContent = `Show more (${this.limit} of ${WHOLE.format(this.sorted.length)})`;
    this.choose(this.chosen);
  }
}
