// The Plans tab: plans and elevations, and the photographs that are pinned on them.

// A request holds 64 MiB, and base64 adds a third.
const MAX_PLAN_MB = 48;
const MAX_PLAN_TITLE = 200;
// With more pins, their names would hide the plan, and show only under the pointer.
const PINS_NAMED = 40;

class PlansTab {
  title = "Plans";
  key = "4";
  link = "Plan";
  meaning = "Load a plan, and pin photographs on it";

  plans = [];
  unsaved = 0;
  choice = html("select", { id: "plan-choice", onchange: () => this.#turnTo(this.choice.value) });
  chooser = labelled("Plan or elevation", this.choice);
  file = html("input", { id: "plan-file", type: "file", accept: "image/*,.heic,.tif,.tiff,.pdf", hidden: "", onchange: () => this.#chosen() });
  renaming = button("Rename", () => this.#askTitle());
  removing = button("Remove", () => this.#remove(), { class: "danger" });
  question = html("div", { id: "plan-question" });
  picker = new Picker({
    single: true,
    describe: (p) => (this.pins.has(p.name) ? tag("accepted", "Pinned") : "Not on this plan"),
    extra: (p) => this.pins.has(p.name) &&
      button(icon("close"), () => this.#pin(p.name, null), { class: "plain", title: "Take its pin off", "aria-label": `Take off ${p.image}` }),
    onChange: () => this.#drawBoard(),
  });
  board = new Board((point) => this.#click(point));
  node = html("div", { class: "pane" },
    html("aside", {}, this.chooser,
      html("div", { class: "row" }, button("Load…", () => this.file.click(), { id: "load-plan" }), this.renaming, this.removing, this.file),
      this.question, this.picker.node),
    this.board.node);

  get plan() {
    return this.plans.find(({ key }) => key === this.shown);
  }

  get pins() {
    return this.plan?.pins ?? new Map();
  }

  start(names) {
    this.starting = names;
    this.drawn = null;
    put(this.question);
  }

  async draw() {
    const asked = (this.asked = {}), { plans } = await request("plans"), name = page.photograph?.name;
    const content = JSON.stringify([plans, placed().map((p) => p.name)]);
    // Drawing again would drop a pin that is on its way to the server, or being dragged.
    if (asked !== this.asked || this.unsaved || content === this.drawn) return;
    this.drawn = content;
    this.plans = plans.map((plan) => ({ ...plan, pins: new Map(plan.pins) }));
    if (this.starting && !this.pins.has(name)) this.shown = this.plans.find(({ pins }) => pins.has(name))?.key ?? this.shown;
    if (!this.plan) this.shown = plans[0]?.key;
    // A photograph that has no pin yet is ready to be given one.
    if (this.starting) this.picker.reset(this.pins.has(name) ? [] : this.starting);
    this.starting = null;
    this.#drawAll();
  }

  #turnTo(key) {
    this.shown = key;
    put(this.question);
    this.#drawAll();
  }

  #drawAll() {
    const { plan } = this;
    offer(this.choice, this.plans.map(({ key, title }) => [key, title]), this.shown);
    for (const node of [this.chooser, this.renaming, this.removing, this.picker.node]) node.hidden = !plan;
    $("load-plan").classList.toggle("primary", !plan);
    this.picker.show(placed());
    this.#drawBoard();
  }

  #drawBoard() {
    const { board, plan, pins } = this, [waiting] = this.picker.names;
    board.show(plan && `plans/${plan.key}`, plan?.size);
    board.node.classList.toggle("marking", Boolean(plan && waiting));
    put(board.hint, !plan ? "Load a plan or an elevation, as a picture or a PDF, to pin photographs on it."
      : waiting ? [html("span", {}, "Click the place of ", html("b", {}, imageOf(waiting))), button("Done", () => this.picker.tick([]))]
        : !pins.size && "Choose a photograph to pin.");
    for (const [name, point] of pins) {
      const p = page.photographs.get(name);
      if (!p) continue;
      const label = pins.size <= PINS_NAMED && p.image.split("/").at(-1).replace(/\.\w+$/, "");
      const marker = board.addPoint(point, `pin ${p === page.photograph ? "current" : ""}`, label, (moved) => this.#pin(name, moved))
        .bindTooltip(() => html("div", { class: "pinned" }, thumbnailOf(p), imageOf(name)), { direction: "top", offset: [0, -10] })
        .on("click", () => site.goTo(name))
        .on("keypress", ({ originalEvent }) => originalEvent.key === "Enter" && site.goTo(name));
      fill(marker.getElement(), { "aria-label": `Open ${p.image}` });
    }
  }

  /** Pin the chosen photograph and, if that was its first pin here, go on to the next that has none. */
  #click(point) {
    const { picker, pins } = this, [name] = picker.names;
    if (!name) return;
    const following = picker.shown.slice(picker.shown.findIndex((p) => p.name === name) + 1);
    const next = !pins.has(name) && following.find((p) => !pins.has(p.name));
    picker.ticked = new Set(next ? [next.name] : []);
    this.#pin(name, point);
    picker.reveal();
  }

  /** It is shown at once, so that the next can be placed while this is saved. */
  #pin(name, point, { key, pins } = this.plan) {
    const before = pins.get(name) ?? null;
    if (point) pins.set(name, point);
    else pins.delete(name);
    this.asked = this.drawn = null;
    this.unsaved++;
    this.#drawAll();
    site.work("", async () => {
      await request(`plans/${key}/pins`, { name, point }).finally(() => this.unsaved--);
      const undo = () => this.#pin(name, before, this.plans.find((plan) => plan.key === key));
      return notice("good", !point ? "Took off " : before ? "Moved " : "Pinned ", imageOf(name), ". ", button("Undo", undo, { class: "link" }));
    });
  }

  /** A form of one field, under the buttons. */
  #ask(label, attributes, action, onSubmit) {
    const input = html("input", { required: "", autocomplete: "off", ...attributes });
    const onsubmit = (event) => {
      event.preventDefault();
      onSubmit(input.value);
    };
    put(this.question, html("form", { class: "row", onsubmit }, html("label", {}, label, input),
      html("button", { class: "primary fixed" }, action), button("Cancel", () => put(this.question), { class: "fixed" })));
    focusFirstField(this.question);
  }

  #askTitle() {
    const { key, title } = this.plan;
    this.#ask("Title", { value: title, maxlength: MAX_PLAN_TITLE }, "Save", (typed) => site.work("Renaming…", async () => {
      await request(`plans/${key}/title`, { title: typed });
      put(this.question);
    }));
  }

  #chosen() {
    const [file] = this.file.files;
    this.file.value = "";
    if (!file) return;
    put(this.question);
    site.say();
    if (file.size > MAX_PLAN_MB * 1e6) site.say(notice("bad", `${file.name} is over ${MAX_PLAN_MB} MB. Save the one sheet by itself, or as a smaller picture.`));
    else if (!/\.pdf$/i.test(file.name)) this.#load(file, 1);
    else this.#ask(html("bdi", {}, `Page of ${file.name}`), { type: "number", min: 1, max: 99999, value: 1 }, "Load", (number) => this.#load(file, Number(number)));
  }

  #load(file, number) {
    site.work(`Reading ${file.name}…`, async () => {
      const { key } = await request("plans", { name: file.name, data: await base64Of(file), page: number });
      this.shown = key;
      this.picker.reset([page.photograph?.name]);
      put(this.question);
    });
  }

  async #remove() {
    const { key, title, pins } = this.plan;
    if (!(await ask(`Remove “${title}”${pins.size ? ` and its ${plural(pins.size, "pin")}` : ""}? This cannot be undone.`, "Remove"))) return;
    site.work("Removing…", async () => {
      await request(`plans/${key}/remove`, {});
      put(this.question);
      return notice("good", "Removed ", html("bdi", {}, title), ".");
    });
  }
}

site.add("plans", new PlansTab());
