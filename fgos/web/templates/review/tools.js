// The tools: each collects points on the photograph, by pointer or by keys, and hands them on.

// `points` is how many it takes; a polygon takes any number. `hints` follow the points placed.
const TOOLS = {
  select: { key: "V", label: "Select", title: "Choose a crack" },
  width: { key: "W", label: "Width", title: "Read the width at a point", points: 1,
    hints: ["Click a crack to read its width"] },
  trace: { key: "T", label: "Trace", title: "Trace a missed crack", points: 2,
    hints: ["Click one end of the missed crack", "Click its other end"] },
  cut: { key: "C", label: "Cut", title: "Cut a crack in two", points: 2,
    hints: ["Click a crack to cut it there, or beside it to draw a line across", "Click the other end of the line"] },
  outline: { key: "O", label: "Outline", title: "Outline the surface, leaving out the rest", polygon: true,
    hints: ["Click the corners of the surface. All outside is left out"] },
  exclude: { key: "E", label: "Exclude", title: "Leave out an area", polygon: true,
    hints: ["Click the corners of the area to leave out"] },
  scale: { key: "S", label: "Scale", title: "Set the scale from two points", points: 2, adjustable: true,
    hints: ["Click one end of a known length", "Click its other end", "Drag the points to adjust them, and type the length"] },
  rectangle: { key: "P", label: "Plane", title: "Set scale and perspective from a known rectangle", points: 4, adjustable: true,
    hints: ["Click a corner of a known rectangle", ...Array(3).fill("Click the next corner, going round"),
      "Drag the corners to adjust them, and type the sides"] },
};

class Tools {
  /** `onPick(name)` hears of a change of tool, `onPlace(point)` of Enter, and `onDone(name, points)` of the last point. */
  constructor(viewer, { onPick, onPlace, onDone, extras }) {
    Object.assign(this, { viewer, onPick, onPlace, onDone, extras, name: "select", points: [] });
    this.layer = L.layerGroup().addTo(viewer.map);
    put($("tools"), Object.entries(TOOLS).map(([name, { key, label, title }]) =>
      button([icon(name), label], () => this.toggle(name), { id: `tool-${name}`, class: "plain", title: `${title} (${key})` })));
    $("map").addEventListener("pointerdown", () => (this.aiming = false));
    viewer.map.on("move", () => this.aiming && this.follow(viewer.centre));
    this.#draw();
  }

  get active() {
    return this.name !== "select";
  }

  get aiming() {
    return $("stage").classList.contains("aiming");
  }

  set aiming(byKeys) {
    $("stage").classList.toggle("aiming", byKeys);
  }

  /** Add the tools' keys to the page's. With no tool in hand, the page's own still act. */
  keys(page) {
    const withTool = (key, action) => [key, (event) => (this.active ? action(event) : page[key] ? page[key](event) : false)];
    return Object.fromEntries([
      ...Object.entries(page),
      ...Object.entries(TOOLS).map(([name, { key }]) => [key, (event) => event.repeat || this.toggle(name)]),
      ...Object.entries(ARROWS).map(([key, [x, y]]) => withTool(key, (event) => {
        this.aiming = true;
        document.activeElement.blur();
        this.viewer.pan(x * (event.repeat ? 14 : 4), y * (event.repeat ? 14 : 4));
      })),
      withTool("Enter", ({ target }) => {
        if (target.closest("button, a, summary") && !target.closest("#tools, #list")) return false;
        if (TOOLS[this.name].polygon && !this.aiming) return this.finish();
        this.aiming = true;
        this.onPlace(this.viewer.centre);
      }),
      withTool("Shift+Enter", () => this.finish()),
      withTool("Backspace", () => this.#set(this.points.slice(0, -1))),
      withTool("Escape", () => (this.points.length ? this.#set([]) : this.pick("select"))),
    ]);
  }

  toggle(name) {
    if (name === this.name && TOOLS[name].polygon && this.points.length > 2) this.finish();
    else this.pick(name === this.name ? "select" : name);
  }

  pick(name) {
    this.name = this.viewer.photograph ? name : "select";
    this.points = [];
    if (!this.active) this.aiming = false;
    this.#draw();
    this.onPick(this.name);
  }

  add(point) {
    const tool = TOOLS[this.name], { points } = this;
    const near = (other) => Math.hypot(point[0] - other[0], point[1] - other[1]) * this.viewer.scale < 10;
    if (points.length === tool.points) return;
    // The first corner again closes a polygon, as does the last again, which is a double click.
    if (tool.polygon && points.length > 2 && (near(points[0]) || near(points.at(-1)))) return this.finish();
    if (points.length && near(points.at(-1))) return;
    if (!tool.polygon && !this.viewer.contains(point)) return toast("That point is outside the photograph.");
    this.#set([...points, point]);
    if (this.points.length === tool.points) this.finish();
  }

  finish(points = this.points) {
    const { name } = this, tool = TOOLS[name];
    if (points === this.points && points.length < (tool.points ?? 3)) return;
    if (tool.polygon) this.pick("select");
    else if (!tool.adjustable) this.#set([]);
    this.onDone(name, points);
  }

  /** Stretch the line from the last point to the pointer. */
  follow(point) {
    if (this.points.length && this.points.length !== TOOLS[this.name].points) {
      this.line.setLatLngs([...this.points, point].map(toMap));
    }
  }

  #set(points) {
    const reopened = TOOLS[this.name].adjustable && points.length < this.points.length;
    this.points = points;
    this.#draw();
    if (reopened) this.onPick(this.name);
  }

  #draw() {
    const tool = TOOLS[this.name], { points } = this;
    for (const name of Object.keys(TOOLS)) fill($(`tool-${name}`), { "aria-pressed": name === this.name });
    $("stage").classList.toggle("sketching", this.active);
    $("hint").hidden = !this.active;
    this.layer.clearLayers();
    if (!this.active) return;
    put($("hint"), html("span", {}, tool.hints[Math.min(points.length, tool.hints.length - 1)]),
      tool.polygon && points.length > 2 && button("Finish", () => this.finish(), { key: tool.key }),
      !points.length && this.extras(this.name),
      points.length > 0 && button("Take back", () => this.#set(points.slice(0, -1))));
    const shape = tool.polygon || tool.points === 4 ? L.polygon : L.polyline;
    this.line = shape(points.map(toMap), { className: "sketch", interactive: false }).addTo(this.layer);
    points.forEach((point, index) => {
      const icon = L.divIcon({ className: "handle", html: html("span", {}, tool.adjustable && index + 1), iconSize: [22, 22] });
      L.marker(toMap(point), { icon, keyboard: false, draggable: tool.adjustable, interactive: Boolean(tool.adjustable) })
        .on("drag", ({ latlng }) => {
          points[index] = toPixel(latlng);
          this.line.setLatLngs(points.map(toMap));
        })
        .addTo(this.layer);
    });
  }
}
