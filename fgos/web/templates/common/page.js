// What every page is: one photograph of a list, its cracks drawn and in a table, the keys, and the address.

/** Load a script that calls `receive(content)`: a page that is opened from a folder may not fetch. */
function loadScript(url) {
  return new Promise((resolve, reject) => {
    const settle = () => {
      if (script.content) resolve(script.content);
      else reject(new Error(`${decodeURIComponent(url.split("?")[0])} is missing or damaged. Keep its folder beside this page.`));
      script.remove();
    };
    const script = html("script", { src: url, onload: settle, onerror: settle });
    document.body.append(script);
  });
}

function receive(content) {
  document.currentScript.content = content;
}

/**
 * A photograph has a `name`, an `image` to show as its title, and what Viewer.show needs, unless it `failed`.
 * A subclass gives `load(photograph)`, a promise of its details; `cracksOf(details)`, the cracks to show, each
 * with its number as `crack`; and `describe(crack)`, the content of its card.
 *
 * Events: "open" (photograph), "photograph" (drawn again), "cracks" (drawn again), "select" (selection, whether
 * it was framed) when the user chooses, and "chosen" (selection) whenever its card is drawn.
 */
class Page {
  /** `list` and `columns` are for PhotographList and CrackTable. `defaults` stand for what the address leaves out. */
  constructor({ Drawing, list, columns, defaults }) {
    this.defaults = { show: "all", search: "", rank: $("rank").value, sort: "crack", numbers: "1", ...defaults };
    Object.assign(this, { photographs: new Map(), missing: new Set(), cracks: [], selection: [], wanted: [], listeners: {} });
    /** Functions that give notices on the photograph shown. */
    this.notices = [() => this.#faults()];
    this.switches = [...$("layers").querySelectorAll("input[name]")];
    this.viewer = new Viewer((url) => this.reportMissing(url));
    this.drawing = new Drawing(this.viewer);
    this.keys = new Keys();
    const onChange = () => this.#remember();
    this.list = new PhotographList({
      ...list,
      onChoose: (photograph) => this.open(photograph),
      onChange: () => {
        this.drawPhotograph();
        onChange();
      },
    });
    this.table = new CrackTable({ columns, onChange, onChoose: (crack, event) => this.chooseRow(crack, event) });
    this.viewer.map
      .on("click", (event) => this.click(toPixel(event.latlng), event.originalEvent))
      .on("dblclick", (event) => this.doubleClick(event))
      .on("mousemove", (event) => this.point(toPixel(event.latlng)))
      .on("mouseout", () => this.drawing.hover(null))
      .on("moveend", () => {
        clearTimeout(this.settling);
        this.settling = setTimeout(onChange, 150);
      });
    for (const box of this.switches) box.onchange = () => this.drawCracks();
    $("previous").onclick = () => this.step(-1);
    $("next").onclick = () => this.step(1);
    $("map").addEventListener("pointerdown", () => document.activeElement.blur());
    window.addEventListener("popstate", () => this.#restore());
    // The focus would go back to the button that opened it, and Enter or Space would open it again.
    document.addEventListener("close", () => document.activeElement.blur(), true);
    ignoreSecondClicks();
    this.#addKeys();
  }

  /** Called after the last of the page's scripts. */
  start() {
    this.setPhotographs(JOB.photographs);
    this.#restore();
  }

  on(event, listener) {
    (this.listeners[event] ??= []).push(listener);
  }

  emit(event, ...details) {
    for (const listener of this.listeners[event] ?? []) listener(...details);
  }

  /** The crack that is chosen, unless there are several. */
  get chosen() {
    return this.selection.length === 1 ? this.selection[0] : null;
  }

  /** Take a new list. Those already known stay the same objects. */
  setPhotographs(entries) {
    this.photographs = new Map(entries.map((entry) => [entry.name, this.renew(entry)]));
    this.list.photographs = [...this.photographs.values()];
  }

  /** Give a photograph this entry's content, and none of its old. */
  renew(entry) {
    const photograph = this.photographs.get(entry.name) ?? {};
    for (const key of Object.keys(photograph)) delete photograph[key];
    return Object.assign(photograph, entry);
  }

  first() {
    return this.list.order[0];
  }

  step(step) {
    const next = this.list.beside(step);
    if (next) this.open(next);
  }

  /** `view` is as for Viewer.show. With `frame`, the view goes to the crack of number `crack`. */
  async open(photograph, { view, crack, frame, fromAddress } = {}) {
    const moved = photograph !== this.photograph;
    Object.assign(this, { photograph, details: null, selection: [], wanted: crack ? [crack] : [], fault: null });
    this.missing.clear();
    this.list.mark(photograph.name);
    this.drawing.show([]);
    this.viewer.show(photograph.failed ? null : photograph, view);
    if (moved && !fromAddress) history.pushState(null, "", this.#address());
    this.setDetails(null);
    this.emit("open", photograph);
    if (photograph.failed) return;
    try {
      const details = await this.load(photograph);
      if (photograph !== this.photograph || this.details) return;
      this.setDetails(details);
      if (frame && this.chosen) this.viewer.frame(this.chosen);
    } catch (error) {
      if (photograph !== this.photograph) return;
      this.fault = error.message;
      $("stage").classList.remove("loading");
      this.drawPhotograph();
    }
  }

  setDetails(details) {
    this.details = details;
    $("stage").classList.toggle("loading", !details && !this.photograph.failed);
    this.drawCracks();
  }

  drawCracks() {
    if (!this.photograph) return;
    const hovered = this.drawing.hovered?.crack;
    this.cracks = this.details ? this.cracksOf(this.details) : [];
    this.drawing.numbered = $("show-numbers").checked;
    this.drawing.show(this.cracks);
    this.drawing.hover(this.cracks.find(({ crack }) => crack === hovered) ?? null);
    this.table.show(this.photograph, this.cracks);
    this.drawPhotograph();
    this.emit("cracks");
    if (!this.details) return this.drawChosen();
    this.#mark(this.cracks.filter(({ crack, numbers = [crack] }) => numbers.some((number) => this.wanted.includes(number))));
  }

  /** Choose one crack, or with null none. With `frame`, the view goes to it. */
  choose(crack, frame = false) {
    this.select(crack ? [crack] : [], frame);
  }

  select(cracks, frame = false) {
    this.#mark(cracks);
    this.emit("select", cracks, frame);
    if (frame && this.chosen) this.viewer.frame(this.chosen);
    else if (frame) this.viewer.fit();
  }

  chooseRow(crack) {
    this.choose(crack === this.chosen ? null : crack, true);
  }

  crackUnder(point, event) {
    return event.crack ?? this.drawing.crackAt(point, event.pointerType === "touch" ? 22 : 10);
  }

  click(point, event) {
    this.choose(this.crackUnder(point, event));
  }

  doubleClick(event) {
    this.viewer.zoomBy(event.originalEvent.shiftKey ? -1.5 : 1.5, event.containerPoint);
  }

  point(point) {
    this.drawing.hover(this.drawing.crackAt(point, 10));
  }

  reportMissing(url) {
    this.missing.add(decodeURIComponent(url));
    this.drawPhotograph();
  }

  drawPhotograph() {
    const p = this.photograph, { index, order } = this.list;
    if (!p) return;
    document.title = `${p.image} · ${JOB.title}`;
    $("title").textContent = p.image;
    $("position").textContent = index < 0 ? "" : `${index + 1} of ${WHOLE.format(order.length)}`;
    $("previous").disabled = !this.list.beside(-1);
    $("next").disabled = !this.list.beside(1);
    put($("notices"), this.notices.map((give) => give(p)));
    this.emit("photograph", p);
  }

  /** What stands in #chosen beside #chosen-facts stays put, so a field there keeps the focus. */
  drawChosen() {
    $("chosen").hidden = !this.chosen;
    put($("chosen-facts"), this.chosen && this.describe(this.chosen));
    this.emit("chosen", this.selection);
  }

  #mark(cracks) {
    this.selection = cracks;
    this.wanted = cracks.map(({ crack }) => crack);
    this.drawing.select(cracks);
    this.table.select(cracks);
    this.drawChosen();
    this.#remember();
  }

  #faults() {
    return [
      this.fault && notice("bad", this.fault),
      [...this.missing].map((file) => notice("bad", `${file} is missing or incomplete.`)),
    ];
  }

  #addKeys() {
    const { keys, viewer } = this, step = ({ key }) => ARROWS[key][0] + ARROWS[key][1];
    keys.add("Look", "ArrowLeft ArrowRight", "Previous and next photograph", (event) => this.step(step(event)));
    keys.add("Look", "ArrowUp ArrowDown", "Previous and next crack", (event) => this.choose(this.table.beside(step(event)), true));
    keys.add("Look", "Escape", "Choose no crack", () => this.choose(null));
    keys.add("Look", "H", "Hold to hide what is drawn", () => viewer.peek(true));
    document.addEventListener("keyup", (event) => event.key && keyName(event).endsWith("H") && viewer.peek(false));
    window.addEventListener("blur", () => viewer.peek(false));
    keys.add("Look", "+ -", "Zoom, as do the wheel and a pinch", ({ key }) => viewer.zoomBy(key === "-" ? -1 : 1));
    keys.bind("=", () => viewer.zoomBy(1));
    keys.add("Look", "0", "The whole photograph", () => viewer.fit());
    keys.add("Look", "1", "Its own pixels", () => viewer.zoomTo(0));
    keys.add("Look", "Shift+arrow", "Pan");
    for (const [key, [x, y]] of Object.entries(ARROWS)) keys.bind(`Shift+${key}`, () => viewer.pan(120 * x, 120 * y));
    keys.add("Look", "L", "Show or hide the numbers", () => $("show-numbers").click());
    keys.add("Look", "/", "Search by name", () => $("search").focus());
  }

  #address() {
    const { viewer, table } = this;
    const place = {
      photograph: this.photograph.name,
      crack: this.wanted.length === 1 ? this.wanted[0] : null,
      view: viewer.photograph && !viewer.whole ? [...viewer.centre, viewer.map.getZoom().toFixed(2)].join("_") : null,
      show: this.list.filter,
      rank: $("rank").value,
      search: $("search").value,
      sort: `${table.descending ? "-" : ""}${table.sort}`,
      ...Object.fromEntries(this.switches.map(({ name, checked }) => [name, checked ? "1" : "0"])),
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
    for (const box of this.switches) box.checked = place[box.name] === "1";
    $("rank").value = place.rank;
    if (!$("rank").value) $("rank").value = this.defaults.rank;
    $("search").value = place.search;
    this.list.filter = Object.hasOwn(this.list.filters, place.show) ? place.show : "all";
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
}
