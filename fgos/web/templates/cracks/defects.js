// Defects other than cracks, which a person drew: on the photograph, in a row of buttons, and on a card.

const DEFECT_COLOUR = "#14e0c4";

FILTERS.defects = ["With other defects", (p) => defectCount(p) > 0];

const defectCount = (photograph) => new Set(Object.values(placeOf(photograph)?.defects ?? {})).size;

/** A photograph's drawings. Each has as `whole` the defect of the schedule that it shows, once that is known. */
const defectsIn = (details, photograph) => (details?.defects ?? []).map((drawing) =>
  ({ ...drawing, whole: schedule?.defects[placeOf(photograph)?.defects[drawing.key]] }));

const defectTitle = ({ defect, whole }) => present([sentence(defect), whole?.label]).join(" ");
const topOf = (points) => points.reduce((top, point) => (point[1] < top[1] ? point : top));
const adviceRows = ({ priority, recommendation }) => [["Priority", priority && sentence(priority)], ["To do", noteText(recommendation)]];

/** The outline of a defect on a map, with its label at the top. */
const defectShape = (rings, label, chosen = false) => L.layerGroup([
  L.polygon(rings.map((ring) => ring.map(toMap)), { className: "defect", color: chosen ? CHOSEN_COLOUR : DEFECT_COLOUR, weight: chosen ? 4 : 2, interactive: false }),
  L.marker(toMap(topOf(rings.flat())), {
    icon: L.divIcon({ className: "defect-label", html: html("bdi", {}, label), iconSize: [0, 0] }), interactive: false, keyboard: false,
  }),
]);

/** Makes the page emit "defect" (the chosen one, if any) whenever its card is drawn. */
class Defects {
  all = [];
  /** Functions that give more for a defect's card. */
  cardParts = [];
  row = html("div", { id: "defects", role: "group", "aria-label": "Other defects" });
  facts = html("div", { id: "defect-facts" });
  /** What is added to it stays put, so a field there keeps the focus. */
  card = html("section", { id: "defect", class: "card", hidden: "" }, this.facts);

  constructor(page) {
    this.page = page;
    this.layer = L.layerGroup().addTo(page.viewer.map);
    $("notices").after(this.row);
    $("chosen").after(this.card);
    page.on("cracks", () => this.#draw());
    for (const event of ["open", "select"]) page.on(event, () => this.#mark(null));
  }

  get chosen() {
    return this.all.find(({ key }) => key === this.key);
  }

  choose(key) {
    this.page.choose(null);
    this.#mark(key);
  }

  /** Of those around a point, the one whose edge is nearest, so that a defect within another can be had. */
  chooseAt(point) {
    const toEdge = ({ points }) => distanceToLines(point, [[...points, points[0]]]);
    const around = this.all.filter(({ points }) => isInside(point, [points])).sort((a, b) => toEdge(a) - toEdge(b));
    if (around.length) this.choose(around[0].key);
  }

  #mark(key) {
    if (key === this.key) return;
    this.key = key;
    this.#draw();
  }

  #draw() {
    const { page } = this;
    this.all = defectsIn(page.details, page.photograph);
    const { all, chosen } = this;
    this.layer.clearLayers();
    for (const each of all) defectShape([each.points], defectTitle(each), each === chosen).addTo(this.layer);
    put(this.row, all.map((each) => button([html("bdi", {}, defectTitle(each)), each.whole && html("b", {}, amount(each.whole, "area"))],
      () => this.choose(each === chosen ? null : each.key),
      { class: `chip ${each.whole?.priority ?? ""}`, title: each.whole?.priority ? `Priority: ${each.whole.priority}` : null, "aria-pressed": each === chosen })));
    this.card.hidden = !chosen;
    put(this.facts, chosen && [this.#describe(chosen), this.cardParts.map((give) => give(chosen))]);
    page.emit("defect", chosen);
  }

  #describe(defect) {
    const { page } = this, { whole } = defect, others = whole?.drawings.filter(([, key]) => key !== defect.key) ?? [];
    const link = ([name, key]) => page.photographs.has(name) &&
      html("div", {}, button(html("bdi", {}, page.photographs.get(name).image), () => this.open(name, key), { class: "link" }));
    return [
      cardHeader(html("bdi", {}, defectTitle(defect)), () => this.choose(null)),
      pairs([
        ["Area", whole && `${amount(whole, "area")}${others.length ? ", over all its drawings" : ""}${known(whole.area_mm2) ? "" : " (no scale)"}`],
        ["Also drawn in", others.length > 0 && others.map(link)],
      ]),
    ];
  }

  /** Go to a drawing in any photograph. */
  open(name, key) {
    if (name !== this.page.photograph.name) this.page.open(this.page.photographs.get(name));
    this.choose(key);
  }
}
