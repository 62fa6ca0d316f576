// A sheet for every photograph, which is all that a printer is given.

const SHEET_PX = [680, 480];
const PRINTED_ROWS = 100;
const PRINTED_COLUMNS = ["crack", "length", "width_median", "width_p95", "width_max", "area", "remarks"];

class Sheets {
  /** The pictures are lazy, so they are fetched only when the page is printed. */
  constructor(photographs, load) {
    this.load = load;
    this.sheets = [...photographs].sort((a, b) => BY_NAME(a.image, b.image)).map((p) => {
      const scale = Math.min(SHEET_PX[0] / p.image_width_px, SHEET_PX[1] / p.image_height_px);
      const size = [p.image_width_px * scale, p.image_height_px * scale];
      const missing = (text) => sheet.firstChild.append(notice("bad", text));
      const picture = (kind, className) => html("img", {
        loading: "lazy", alt: "", class: className, src: `${p.urls[kind]}?v=${p.revision}`,
        onerror: () => missing(`${decodeURIComponent(p.urls[kind])} is missing.`),
      });
      const sheet = html("section", { class: "sheet" }, html("header", {},
        html("h2", {}, html("bdi", {}, p.image), " ", p.status === "failed" ? tag("retake", "Failed") : reviewTag(p)),
        html("div", { class: "totals" }, totalsOf(p)),
        p.message && notice("warning", p.message),
        p.status !== "failed" && html("figure", { style: `width: ${size[0]}px; height: ${size[1]}px` },
          picture("preview"), picture("layer", "tint")),
        factsOf(p), noteOf(p)));
      return { p, sheet, scale, size, missing };
    });
    put($("sheets"), this.sheets.map(({ sheet }) => sheet), fill($("limits").cloneNode(true), { id: "printed-limits" }));
  }

  /** Add the numbers and tables, which need each photograph's details. */
  complete() {
    return (this.completion ??= (async () => {
      for (const entry of this.sheets.filter(({ p }) => p.cracks || p.doubtful_to_check)) {
        await this.load(entry.p).then((details) => this.#add(entry, details), (error) => entry.missing(error.message));
      }
    })());
  }

  async print() {
    $("print").disabled = true;
    $("print").textContent = "Preparing…";
    await this.complete();
    await Promise.all([...$("sheets").querySelectorAll("img")].map((image) => new Promise((done) => {
      if (image.complete) done();
      for (const outcome of ["load", "error"]) image.addEventListener(outcome, done);
      image.loading = "eager";
    })));
    $("print").disabled = false;
    $("print").textContent = "Print";
    window.print();
  }

  #add({ p, sheet, scale, size }, details) {
    const pieces = piecesOf(details).filter(({ layer, check }) => layer === "cracks" || check);
    const toSheet = ([x, y]) => [x * scale, y * scale];
    const doubtful = pieces.filter(({ check }) => check).flatMap(({ centrelines }) => centrelines);
    sheet.querySelector("figure").append(svg("svg", {},
      svg("path", { d: doubtful.map((line) => `M${line.map(toSheet).join("L")}`).join("") }),
      placeLabels(pieces, toSheet, size).map(({ piece, x, y }) => svg("text", { x, y }, piece.label))));
    const all = columnsOf(p), row = (cell, content) =>
      html("tr", {}, PRINTED_COLUMNS.map((name) => html(cell, { class: name }, content(all[name]))));
    fill(sheet, {},
      html("table", {},
        html("thead", {}, row("th", ({ title }) => title)),
        html("tbody", {}, pieces.slice(0, PRINTED_ROWS).map((piece) => row("td", ({ cell }) => cell(piece))))),
      pieces.length > PRINTED_ROWS && notice("quiet", `The first ${PRINTED_ROWS} of ${pieces.length}. cracks.csv has every crack.`));
  }
}
