// What the report and the review app share: one photograph of a list, its pieces, and the address.

const LAYERS = ["cracks", "doubtful", "rejected"];

/** All the pieces of a photograph's details, each knowing its layer. */
const piecesOf = (details) => LAYERS.flatMap((layer) => (details[layer] ?? []).map((piece) =>
  ({ ...piece, layer, label: `${piece.crack}${layer === "doubtful" ? "?" : ""}` })));

/** A subclass gives `load(photograph)`, a promise of its details, and calls `start()`. */
class Page {
  constructor({ reviewing, columns, defaults }) {
    this.defaults = { show: "all", search: "", sort: "crack", numbers: "1", rejected: "0", ...defaults };
    this.photographs = new Map();
    this.missing = new Set();
    this.pieces = [];
    this.viewer = new Viewer((url) => this.reportMissing(url));
    this.drawing = new Drawing(this.viewer);
    const onChange = () => this.#remember();
    this.list = new PhotographList({
      reviewing,
      onChoose: (photograph) => this.open(photograph),
      onChange: () => {
        this.drawPhotograph();
        onChange();
      },
    });
    this.table = new PieceTable({ columns, onChange, onChoose: (piece) => this.choose(piece === this.chosen ? null : piece, true) });
    this.viewer.map
      .on("click", (event) => this.click(toPixel(event.latlng), event.originalEvent))
      .on("dblclick", (event) => this.doubleClick(event))
      .on("mousemove", (event) => this.point(toPixel(event.latlng)))
      .on("mouseout", () => this.drawing.hover(null))
      .on("moveend", () => {
        clearTimeout(this.settling);
        this.settling = setTimeout(onChange, 150);
      });
    for (const name of ["numbers", "doubtful", "rejected"]) $(`show-${name}`).onchange = () => this.drawPieces();
    $("previous").onclick = () => this.step(-1);
    $("next").onclick = () => this.step(1);
    $("map").addEventListener("pointerdown", () => document.activeElement.blur());
    window.addEventListener("popstate", () => this.#restore());
  }

  start() {
    this.setPhotographs(JOB.photographs);
    this.#restore();
  }

  keys() {
    const walk = (step) => () => this.choose(this.table.beside(step) ?? null, true);
    const toggle = (name) => () => $(`show-${name}`).click();
    return {
      ...viewerKeys(this.viewer),
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      ArrowUp: walk(-1),
      ArrowDown: walk(1),
      Escape: () => this.choose(null),
      D: toggle("doubtful"),
      L: toggle("numbers"),
      "/": () => $("search").focus(),
    };
  }

  /** Take a new list. Those already known stay the same objects. */
  setPhotographs(entries) {
    this.photographs = new Map(entries.map((entry) =>
      [entry.name, Object.assign(this.photographs.get(entry.name) ?? {}, entry)]));
    this.list.photographs = [...this.photographs.values()];
  }

  step(step) {
    const next = this.list.beside(step);
    if (next) this.open(next);
  }

  async open(photograph, { view, crack, fromAddress } = {}) {
    const moved = photograph !== this.photograph;
    Object.assign(this, { photograph, details: null, chosen: null, wanted: crack, pieces: [], fault: null });
    this.missing.clear();
    this.list.mark(photograph.name);
    this.drawing.show([], null);
    this.viewer.show(photograph.status === "failed" ? null : photograph, view);
    if (moved && !fromAddress) history.pushState(null, "", this.#address());
    this.setDetails(null);
    if (photograph.status === "failed") return;
    try {
      const details = await this.load(photograph);
      if (photograph === this.photograph && !this.details) this.setDetails(details);
    } catch (error) {
      if (photograph !== this.photograph) return;
      this.fault = error.message;
      this.drawPhotograph();
    }
  }

  setDetails(details) {
    this.details = details;
    this.pieces = details ? piecesOf(details) : [];
    $("stage").classList.toggle("loading", !details && this.photograph.status !== "failed");
    this.drawPieces();
  }

  drawPieces() {
    // A long or wide doubtful piece is drawn even when the others are not.
    const shown = this.pieces.filter(({ layer, check }) => layer === "cracks" || check || $(`show-${layer}`).checked);
    this.drawing.numbered = $("show-numbers").checked;
    this.drawing.show(shown, this.details);
    this.table.show(this.photograph, shown);
    this.drawPhotograph();
    if (this.details) this.choose(shown.find((piece) => piece.crack === this.wanted) ?? null);
    else this.drawChosen();
  }

  choose(piece, frame) {
    this.chosen = piece;
    this.wanted = piece?.crack;
    this.drawing.choose(piece);
    this.table.choose(piece);
    this.drawChosen();
    if (frame && piece) this.viewer.frame(piece);
    else if (frame) this.viewer.fit();
    this.#remember();
  }

  click(point, event) {
    this.choose(event.piece ?? this.drawing.pieceAt(point, event.pointerType === "touch" ? 22 : 10));
  }

  doubleClick(event) {
    this.viewer.zoomBy(event.originalEvent.shiftKey ? -1.5 : 1.5, event.containerPoint);
  }

  point(point) {
    this.drawing.hover(this.drawing.pieceAt(point, 10));
  }

  reportMissing(url) {
    this.missing.add(decodeURIComponent(url));
    this.drawPhotograph();
  }

  notices() {
    const p = this.photograph, toCheck = this.pieces.filter((piece) => piece.check);
    const next = () => this.choose(toCheck[(toCheck.indexOf(this.chosen) + 1) % toCheck.length], true);
    return [
      this.fault && notice("bad", this.fault),
      [...this.missing].map((file) => notice("bad", `${file} is missing or incomplete in the folder of results.`)),
      p.message && notice(p.status === "failed" ? "bad" : "warning", p.message),
      toCheck.length > 0 && notice("warning",
        `${plural(toCheck.length, "doubtful piece")} ${toCheck.length === 1 ? "is" : "are"} long or wide, and not counted. `,
        button("Look", next, { class: "link" })),
    ];
  }

  drawPhotograph() {
    const p = this.photograph, { index, order } = this.list;
    if (!p) return;
    document.title = `${p.image} · ${JOB.title}`;
    $("title").textContent = p.image;
    $("position").textContent = index < 0 ? "" : `${index + 1} of ${WHOLE.format(order.length)}`;
    $("previous").disabled = !this.list.beside(-1);
    $("next").disabled = !this.list.beside(1);
    put($("state"), p.status === "failed" ? tag("retake", "Failed") : reviewTag(p));
    put($("totals"), totalsOf(p));
    put($("notices"), this.notices());
    put($("facts"), factsOf(p));
    for (const layer of ["doubtful", "rejected"]) {
      const count = this.details?.[layer]?.length ?? 0;
      $(`count-${layer}`).textContent = count;
      $(`show-${layer}`).parentElement.hidden = !count;
    }
  }

  drawChosen(...more) {
    const piece = this.chosen;
    $("chosen").hidden = !piece;
    if (!piece) return;
    // A field in the card stays put: if it lost the focus, the rest of a note would be taken for shortcuts.
    for (const node of $("chosen").querySelectorAll(":scope > :not(input)")) node.remove();
    $("chosen").prepend(...present([
      html("header", {}, html("h3", {}, pieceTitle(piece)),
        button(icon("close"), () => this.choose(null), { class: "plain", "aria-label": "Close" })),
      pieceFacts(piece, this.photograph), more,
    ]));
  }

  #address() {
    const checked = (name) => String(+$(`show-${name}`).checked), { viewer, table } = this;
    const place = {
      photograph: this.photograph.name,
      crack: this.wanted,
      view: viewer.photograph && !viewer.whole ? [...viewer.centre, viewer.map.getZoom().toFixed(2)].join("_") : null,
      show: this.list.filter,
      rank: $("rank").value,
      search: $("search").value,
      sort: `${table.descending ? "-" : ""}${table.sort}`,
      numbers: checked("numbers"),
      doubtful: checked("doubtful"),
      rejected: checked("rejected"),
    };
    const changed = Object.entries(place).filter(([name, value]) => known(value) && value !== this.defaults[name]);
    return `#${new URLSearchParams(changed)}`;
  }

  #remember() {
    if (this.photograph && this.#address() !== location.hash) history.replaceState(null, "", this.#address());
  }

  /** Set the controls and the view from the address. */
  #restore() {
    const place = { ...this.defaults, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
    for (const name of ["numbers", "doubtful", "rejected"]) $(`show-${name}`).checked = place[name] === "1";
    $("rank").value = place.rank;
    if (!$("rank").value) $("rank").value = this.defaults.rank;
    $("search").value = place.search;
    this.list.filter = Object.hasOwn(FILTERS, place.show) ? place.show : "all";
    Object.assign(this.table, { sort: place.sort.replace("-", ""), descending: place.sort.startsWith("-") });
    this.list.draw();
    const photograph = this.photographs.get(place.photograph) ?? this.first() ?? this.list.photographs[0];
    const view = place.view?.split("_").map(Number);
    if (!photograph) return;
    this.open(photograph, {
      view: view?.length === 3 && view.every(Number.isFinite) ? view : null,
      crack: place.crack && +place.crack,
      fromAddress: true,
    });
  }

  first() {
    return this.list.order[0];
  }
}
