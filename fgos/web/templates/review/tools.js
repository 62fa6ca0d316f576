// A tool collects points on the photograph, by pointer or by keys, and hands them on.

const SAME_POINT_PX = 10;

class Tools {
  /** `onPick(name)` hears of every change of tool. */
  constructor(viewer, keys, onPick) {
    Object.assign(this, { viewer, keys, onPick, all: {}, name: "select", points: [] });
    this.layer = L.layerGroup().addTo(viewer.map);
    $("map").addEventListener("pointerdown", (event) => this.#press(event));
    viewer.map.on("move", () => this.aiming && this.follow(viewer.centre));
    this.add("select", { key: "V", label: "Select", title: "Choose a crack", icon: "M6 3l13 10-6.5 1.2L9 20z" });
    this.#addKeys();
  }

  /**
   * Put a tool on the bar. It has a `label`, a `title`, an `icon` (a path in 24 by 24), `hints` that follow
   * the points placed, and `onDone(points)`. It takes so many `points`, or is a `polygon`, which may be drawn
   * `freehand` too. The points of an `adjustable` tool stay, and can be dragged. It may have a `key`; `onPick()`;
   * `isEnough(point)`, whether that first point does alone; `extras()`, buttons for its hint; and `keepsChosen`.
   */
  add(name, tool) {
    this.all[name] = tool;
    $("tools").append(button([svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: tool.icon })), tool.label],
      () => this.toggle(name), { id: `tool-${name}`, class: "plain", title: tool.key ? `${tool.title} (${tool.key})` : tool.title, "aria-pressed": name === this.name }));
    if (tool.key) this.keys.add("Tools", tool.key, tool.title, once(() => this.toggle(name)));
  }

  get tool() {
    return this.all[this.name];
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

  toggle(name) {
    if (name === this.name && this.tool.polygon && this.points.length > 2) this.finish();
    else this.pick(name === this.name ? "select" : name);
  }

  pick(name) {
    this.name = this.viewer.photograph ? name : "select";
    this.points = [];
    if (!this.active) this.aiming = false;
    this.viewer.map.dragging[this.tool.freehand ? "disable" : "enable"]();
    this.#draw();
    this.onPick(this.name);
    this.tool.onPick?.();
  }

  place(point) {
    const { tool, points } = this;
    const near = (other) => apart(point, other) * this.viewer.scale < SAME_POINT_PX;
    if (points.length === tool.points) return;
    // The first corner again closes a polygon, as does the last again, which is a double click.
    if (tool.polygon && points.length > 2 && (near(points[0]) || near(points.at(-1)))) return this.finish();
    if (points.length && near(points.at(-1))) return;
    if (!tool.polygon && !this.viewer.contains(point)) return toast("That point is outside the photograph.");
    if (!points.length && tool.isEnough?.(point)) return tool.onDone([point]);
    this.#set([...points, point]);
    if (this.points.length === tool.points) this.finish();
  }

  finish() {
    const { tool, points } = this;
    if (points.length < (tool.points ?? 3)) return;
    if (tool.polygon) this.pick("select");
    else if (!tool.adjustable) this.#set([]);
    tool.onDone(points);
  }

  /** Stretch the line from the last point to the pointer. */
  follow(point) {
    if (this.points.length && this.points.length !== this.tool.points) this.line.setLatLngs([...this.points, point].map(toMap));
  }

  /** A drag draws a freehand tool's polygon. With no tool in hand, Shift and a drag is the lasso. */
  #press(press) {
    this.aiming = this.dragged = false;
    const tool = !this.active && press.shiftKey ? this.all.lasso : this.tool;
    if (!tool.freehand || this.points.length || press.button) return;
    if (!press.isPrimary) return this.abandon?.();
    const at = (event) => toPixel(this.viewer.map.mouseEventToLatLng(event)), points = [at(press)];
    const loop = L.polygon([], { className: "sketch", interactive: false }).addTo(this.viewer.map), stop = new AbortController();
    const listen = (type, listener) => window.addEventListener(type, listener, { signal: stop.signal });
    this.abandon = () => {
      stop.abort();
      loop.remove();
    };
    listen("pointercancel", this.abandon);
    listen("pointermove", (event) => {
      if (apart(at(event), points.at(-1)) * this.viewer.scale < SAME_POINT_PX) return;
      points.push(at(event));
      loop.setLatLngs(points.map(toMap));
    });
    listen("pointerup", () => {
      this.abandon();
      if (points.length < 3) return;
      this.dragged = true; // so that the click which ends it is no click
      this.pick("select");
      tool.onDone(points);
    });
  }

  #addKeys() {
    const { keys, viewer } = this, withTool = (action) => (event) => this.active && action(event);
    keys.add("With a tool", Object.keys(ARROWS).join(" "), "Aim, with a crosshair", withTool(({ key, repeat }) => {
      this.aiming = true;
      document.activeElement.blur();
      viewer.pan(...ARROWS[key].map((step) => step * (repeat ? 14 : 4)));
    }));
    keys.add("With a tool", "Enter", "Place a point", withTool(({ target }) => {
      if (target.closest("button, a, summary") && !target.closest("#tools, #list")) return false;
      if (this.tool.polygon && !this.aiming) return this.finish();
      this.aiming = true;
      this.place(viewer.centre);
    }));
    keys.add("With a tool", "Shift+Enter", "Close an outline", withTool(() => this.finish()));
    keys.add("With a tool", "Backspace", "Take back a point", withTool(() => this.#set(this.points.slice(0, -1))));
    keys.add("With a tool", "Escape", "Put it down", withTool(() => (this.points.length ? this.#set([]) : this.pick("select"))));
  }

  #set(points) {
    const reopened = this.tool.adjustable && points.length < this.points.length;
    this.points = points;
    this.#draw();
    if (reopened) this.onPick(this.name);
  }

  #draw() {
    const { tool, points } = this;
    for (const name of Object.keys(this.all)) fill($(`tool-${name}`), { "aria-pressed": name === this.name });
    $("stage").classList.toggle("sketching", this.active);
    $("hint").hidden = !this.active;
    this.layer.clearLayers();
    if (!this.active) return;
    put($("hint"), html("span", {}, tool.hints[Math.min(points.length, tool.hints.length - 1)]),
      tool.polygon && points.length > 2 && button("Finish", () => this.finish(), { key: tool.key }),
      !points.length && tool.extras?.(),
      points.length > 0 && button("Take back", () => this.#set(points.slice(0, -1)), { "data-repeats": "" }));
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
