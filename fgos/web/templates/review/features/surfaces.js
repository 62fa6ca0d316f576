// The Surfaces tab: a surface's photographs and its crack map, splitting it, and taking splits and joins back.

class MapDrawing extends Drawing {
  shape({ centrelines, bridges }, options) {
    const lines = (all, style) => L.polyline(all.map((line) => line.map(toMap)), { ...options, ...style });
    return L.featureGroup([lines(centrelines), lines(bridges, { dashArray: "1 5" })]);
  }

  restyle(crack, shape) {
    shape.setStyle({ color: COLOURS.cracks, weight: 2.5 });
  }
}

/** The photographs of each surface, by its label. */
function photographsBySurface() {
  const surfaces = new Map();
  for (const p of placed()) surfaces.set(placeOf(p).surface, [...(surfaces.get(placeOf(p).surface) ?? []), p]);
  return surfaces;
}

class SurfacesTab {
  title = "Surfaces";
  key = "2";
  link = "Crack map";
  meaning = "See the crack map; split or join surfaces";

  choice = html("select", { id: "surface-choice", onchange: () => this.#turnTo(this.choice.value) });
  facts = html("div", { id: "surface-facts", class: "stack" });
  picker = new Picker({
    describe: (p) => plural(placeOf(p).cracks, "crack"),
    extra: (p) => button(icon("right"), () => site.goTo(p.name), { class: "plain", title: "Open", "aria-label": `Open ${p.image}` }),
    onChange: () => this.#drawTicked(),
  });
  split = button("", () => this.#split(), { id: "split" });
  join = button("Join another…", () => this.#startJoining(), { id: "start-join", title: "For photographs that overlap, but were not found to" });
  decisions = html("div", { id: "decisions" });
  board = new Board((point, event) => this.#click(point, event));
  drawing = new MapDrawing(this.board);
  overview = html("div", { class: "pane" },
    html("aside", {}, labelled("Surface", this.choice), this.facts, this.picker.node, html("div", { class: "row" }, this.split, this.join), this.decisions),
    this.board.node);
  joiner = new Joiner((name) => this.#turnTo(name ?? this.name));
  node = html("div", {}, this.overview, this.joiner.node);
  outlines = new Map();

  constructor() {
    this.picker.list.onpointerover = ({ target }) => this.#drawOutlines(target.closest(".pick")?.dataset.name);
    this.picker.list.onpointerleave = () => this.#drawOutlines();
  }

  start() {
    this.#begin(page.photograph?.name);
  }

  /** A surface is known by the `name` of one of its photographs, since a split or a join changes its label. */
  #begin(name) {
    this.name = name;
    this.picker.reset();
    this.overview.hidden = false;
    this.joiner.node.hidden = true;
  }

  #turnTo(name) {
    this.#begin(name);
    this.draw().catch((error) => site.say(notice("bad", error.message)));
  }

  async draw() {
    const surfaces = photographsBySurface(), all = [...surfaces.values()];
    const members = all.find((each) => each.some(({ name }) => name === this.name)) ?? all[0] ?? [];
    this.name = members.find(({ name }) => name === this.name)?.name ?? members[0]?.name;
    offer(this.choice, [...surfaces].sort(([a], [b]) => BY_NAME(a, b)).map(([label, [first, ...others]]) =>
      [first.name, `${label}: ${first.image}${others.length ? ` and ${others.length} more` : ""}`]), members[0]?.name);
    this.picker.show(members);
    this.join.disabled = surfaces.size < 2;
    this.#drawTicked();
    this.#drawFacts(members);
    const asked = (this.asked = {}), layout = members.map(({ name }) => name).join("\n");
    if (layout !== this.layout) this.#drawMap(null);
    this.layout = layout;
    if (!members.length) return put(this.board.hint, "No photograph counts, so there is no surface.");
    const [map, { decisions }] = await Promise.all([request(photographPath(this.name, "/surface")), request("surfaces/decisions")]);
    if (asked !== this.asked) return;
    this.#drawMap(map);
    this.#drawDecisions(decisions);
  }

  #drawFacts(members) {
    if (!members.length) return put(this.facts);
    const places = members.map(placeOf), distinct = (values) => [...new Set(values)];
    const labels = (part) => distinct(places.flatMap((place) => Object.values(place[part])));
    const cracks = labels("labels").map((label) => schedule.cracks[label]), defects = labels("defects").length;
    const lengths = cracks.map(({ length_mm }) => length_mm).filter(known);
    const total = { count: cracks.length, amount: lengths.length ? lengths.reduce((a, b) => a + b) : null, unscaled: cracks.length - lengths.length };
    put(this.facts,
      pairs([
        ["Element", present(distinct(places.map(({ element }) => element))).join(", ")],
        ["Shows", present([plural(total.count, "crack"), lengthText(total), defects > 0 && plural(defects, "other defect")]).join(" · ")],
      ]),
      places[0].messages.map((text) => notice("warning", text)),
      members.length > 1 && notice("quiet", "Tick any that do not belong, to split them off."));
  }

  #drawTicked() {
    const { names, photographs } = this.picker;
    this.split.disabled = !names.length || names.length === photographs.length;
    this.split.textContent = this.split.disabled ? "Split off" : `Split off ${names.length}`;
    this.#drawOutlines();
  }

  #drawMap(map) {
    const { board } = this;
    this.content = map;
    board.show(map?.picture, map?.size, map?.mm_per_px);
    put(board.hint, !map && "Laying out the crack map…");
    this.outlines = new Map(map?.outlines.map(([name, corners]) => [name, L.polygon(corners.map(toMap), { interactive: false }).addTo(board.marks)]));
    for (const { rings, label } of map?.defects ?? []) defectShape(rings, label).addTo(board.marks);
    this.drawing.show(map?.cracks ?? []);
    this.#drawOutlines();
  }

  #drawOutlines(pointed) {
    for (const [name, outline] of this.outlines) {
      const lit = name === pointed || this.picker.ticked.has(name);
      outline.setStyle(lit ? { color: CHOSEN_COLOUR, weight: 3, dashArray: null, fillOpacity: 0.12 } : { color: "#1d5fd1", weight: 1, dashArray: "5 4", fillOpacity: 0 });
    }
  }

  #drawDecisions(decisions) {
    const some = (names) => [imageOf(names[0]), names.length > 1 && ` and ${names.length - 1} more`];
    const describe = ({ kind, names }) => (!names.length ? `${sentence(kind)} of photographs that have gone`
      : kind === "split" ? ["Split off ", some(names)] : ["Joined ", imageOf(names[0]), names[1] && [" and ", imageOf(names[1])]]);
    put(this.decisions, decisions.length > 0 && [html("h3", {}, "Your splits and joins"), html("ol", {}, decisions.toReversed().map((decision) =>
      html("li", {}, html("span", {}, describe(decision)), html("time", {}, whenEdited(decision)),
        button(icon("undo"), () => this.#takeBack(decision), { class: "plain", title: "Take back", "aria-label": "Take back" }))))]);
  }

  /** A crack or a defect on the map leads to the photograph that shows it. */
  #click(point, event) {
    const crack = event.crack ?? this.drawing.crackAt(point, 10), defect = this.content.defects.find(({ rings }) => isInside(point, rings));
    if (crack) site.goTo(crack.sighting[0], { crack: crack.sighting[1], frame: true });
    else if (defect) {
      site.goTo(defect.drawing[0]);
      page.defects.choose(defect.drawing[1]);
    }
  }

  #split() {
    const { names, photographs } = this.picker;
    site.work("Splitting…", async () => {
      await request("surfaces/split", { names });
      this.#begin(photographs.find(({ name }) => !names.includes(name)).name);
      return notice("good", `Split off ${plural(names.length, "photograph")}. A crack that both parts show now counts in each.`);
    });
  }

  async #takeBack({ key, kind }) {
    // A split is soon made again, but a join's points are not.
    if (kind === "join" && !(await ask("Take back this join? Its points are not kept.", "Take back"))) return;
    site.work("Taking it back…", async () => {
      await request("surfaces/take-back", { key });
      return notice("good", `The ${kind} is taken back.`);
    });
  }

  #startJoining() {
    site.say();
    this.overview.hidden = true;
    this.joiner.start(page.photographs.get(this.picker.names[0] ?? this.name));
  }
}

site.add("surfaces", new SurfacesTab());
