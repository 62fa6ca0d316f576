// What a printer is given: every crack's row, and the pictures of each pair that shows a change.

const FIGURE_PX = [680, 400];
// Up to this many pairs, the browser's own Print command finds the stretches drawn on their pictures.
const DRAWN_UNASKED = 50;

class Sheets {
  constructor(page) {
    this.page = page;
    this.figures = page.list.photographs.filter(hasChange).map((pair) => this.#figures(pair));
    const alone = page.list.photographs.filter((pair) => pair.failed);
    const rows = html("tbody", {});
    const titles = ["Crack", "Element", "Change", "Length", "Width", "Note", "Photographs"];
    put($("sheets"),
      html("table", {}, html("thead", {}, html("tr", {}, titles.map((title) => html("th", {}, title)))), rows),
      alone.length > 0 && html("section", {}, html("h2", {}, "Not paired"),
        alone.map(({ image, visit, note }) => html("p", {}, html("bdi", {}, image), ` (${visit}). ${note}`))),
      this.figures.map(({ section }) => section),
      notice("quiet", $("limits").textContent));
    window.addEventListener("beforeprint", () => rows.hasChildNodes() || this.#list(rows));
    if (this.figures.length <= DRAWN_UNASKED) this.#complete();
  }

  async print() {
    $("print").disabled = true;
    await this.#complete();
    await Promise.allSettled([...$("sheets").querySelectorAll("img")].map((image) => fill(image, { loading: "eager" }).decode()));
    $("print").disabled = false;
    window.print();
  }

  #list(rows) {
    const order = ({ change }) => JOB.changes.indexOf(change);
    for (const crack of [...JOB.cracks].sort((a, b) => order(a) - order(b))) {
      const cells = [
        crack.label || "–", crack.element, changeTag(crack.change), difference(crack, "length"), difference(crack, "width"),
        crack.note, html("bdi", {}, `${crack.image_before ?? "–"} → ${crack.image_after ?? "–"}`),
      ];
      rows.append(html("tr", {}, cells.map((cell) => html("td", {}, cell))));
    }
  }

  /** The pictures are lazy, so they are fetched only when the page is printed. */
  #figures(pair) {
    const scale = Math.min(FIGURE_PX[0] / pair.image_width_px, FIGURE_PX[1] / pair.image_height_px);
    const size = [pair.image_width_px * scale, pair.image_height_px * scale], overlay = svg("svg", {});
    const missing = (text) => section.append(notice("bad", text));
    const picture = (title, url, ...over) => html("figure", { style: `width: ${size[0]}px; height: ${size[1]}px` },
      html("img", { loading: "lazy", alt: "", src: `${url}?v=${pair.version}`, onerror: () => missing(`${url} is missing.`) }),
      over, html("figcaption", {}, title));
    const section = html("section", { class: "pair" },
      html("h2", {}, `${pairPlace(pair)}: `, html("bdi", {}, pair.image)), pair.note && notice("warning", pair.note),
      picture("Before", pair.urls.preview), picture("After", pair.urls.later, overlay), html("p", { class: "colours" }, colourKeys()));
    return { pair, section, overlay, scale, size, missing };
  }

  #complete() {
    return (this.completion ??= (async () => {
      for (const entry of this.figures) {
        await this.page.load(entry.pair).then((cracks) => this.#draw(entry, cracks), (error) => entry.missing(error.message));
      }
    })());
  }

  #draw({ pair, overlay, scale, size }, every) {
    const cracks = every.filter(hasChanged).map((crack) => placedCrack(crack, pair));
    const toSheet = ([x, y]) => [x * scale, y * scale];
    const path = ([state, lines]) => svg("path", {
      class: STRETCHES[state].quiet ? "quiet" : null, stroke: STRETCHES[state].colour,
      d: lines.map((line) => `M${line.map(toSheet).join("L")}`).join(""),
    });
    put(overlay, cracks.map(({ lines }) => Object.entries(lines).map(path)),
      placeLabels(cracks, toSheet, size).map(({ crack, x, y }) => svg("text", { x, y }, crack.label)));
  }
}
