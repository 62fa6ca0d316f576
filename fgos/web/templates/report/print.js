// A sheet for every photograph, which is all that a printer is given.

const SHEET_PX = [680, 480];
const PRINTED_ROWS = 100;
const PRINTED_COLUMNS = ["crack", "length", "width_median", "width_p95", "width_max", "area", "remarks"];

function defectTable(defects) {
  const row = (cell, texts) => html("tr", {}, texts.map((text) => html(cell, { class: "words" }, text)));
  return html("table", { class: "defects" },
    html("thead", {}, row("th", ["No.", "Defect", "Area", "Priority", "To do", "Note"])),
    defects.map((each) => html("tbody", {}, row("td",
      [each.label, sentence(each.kind), amount(each, "area"), each.priority, noteText(each.recommendation), noteText(each.note)]))));
}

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
        html("h2", {}, html("bdi", {}, p.image), " ", reviewTag(p)),
        html("div", { class: "totals" }, totalsOf(p)),
        messagesOf(p).map((text) => notice("warning", text)),
        !p.failed && html("figure", { style: `width: ${size[0]}px; height: ${size[1]}px` },
          picture("preview"), picture("layer", "tint")),
        factsOf(p), noteOf(p)));
      return { p, sheet, scale, size, missing };
    });
    put($("sheets"), html("section", { class: "sheet stack" }, html("h2", {}, "Totals"), totalsTables()),
      this.sheets.map(({ sheet }) => sheet), fill($("limits").cloneNode(true), { id: "printed-limits" }));
  }

  /** Add the numbers, tables and areas left out, which need each photograph's details. */
  complete() {
    return (this.completion ??= (async () => {
      for (const entry of this.sheets.filter(({ p }) => p.cracks || toCheck(p) || p.changes || defectCount(p))) {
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
    const cracks = cracksIn(details, p).filter(({ layer, check }) => layer === "cracks" || (check && toReview(p)));
    const defects = defectsIn(details, p).filter(({ whole }) => whole);
    const toSheet = ([x, y]) => [x * scale, y * scale];
    const path = (lines, name, end = "") => svg("path", { class: name, d: lines.map((line) => `M${line.map(toSheet).join("L")}${end}`).join("") });
    sheet.querySelector("figure").append(svg("svg", {},
      leftOut(details, p).map((rings) => path(rings, "left-out", "Z")),
      path(cracks.filter(({ check }) => check).flatMap(({ centrelines }) => centrelines), "doubtful"),
      defects.map(({ points, whole }) => {
        const [x, y] = toSheet(topOf(points));
        return [path([points], "defect", "Z"), svg("text", { x, y: Math.max(y - 9, 9) }, whole.label)];
      }),
      details.gauges.map(({ x_px, y_px }) => svg("circle", { cx: x_px * scale, cy: y_px * scale, r: 4 })),
      placeLabels(cracks, toSheet, size).map(({ crack, x, y }) => svg("text", { x, y }, crack.label))));
    if (defects.length) sheet.append(defectTable([...new Set(defects.map(({ whole }) => whole))]));
    if (!cracks.length || !counts(p)) return;
    const columns = Object.entries(crackColumns(PRINTED_COLUMNS)(p));
    const row = (cell, content) => html("tr", {}, columns.map(([name, column]) => html(cell, { class: name }, content(column))));
    const words = ({ note, recommendation }) => present([note, recommendation && `To do: ${recommendation}`]).map((text) =>
      html("tr", {}, html("td", {}), html("td", { class: "words", colspan: columns.length - 1 }, noteText(text))));
    // What a person wrote is printed, however far down its crack stands.
    const printed = cracks.filter((crack, index) => index < PRINTED_ROWS || words(crack).length);
    fill(sheet, {},
      html("table", {},
        html("thead", {}, row("th", ({ title }) => title)),
        printed.map((crack) => html("tbody", {}, row("td", ({ cell }) => cell(crack)), words(crack)))),
      printed.length < cracks.length && notice("quiet", `${printed.length} of ${cracks.length}. cracks.csv has every crack.`));
  }
}
