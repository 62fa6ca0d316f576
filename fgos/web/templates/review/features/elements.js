// The Elements tab: which part of the structure each photograph belongs to.

const elementOf = (photograph) => placeOf(photograph).element;

class ElementsTab {
  title = "Elements";
  key = "3";
  link = "Element";
  meaning = "Change the element of one photograph or many";

  picker = new Picker({ describe: (p) => [html("bdi", {}, elementOf(p) || "No element"), ` · ${placeOf(p).surface}`], onChange: () => this.#drawTicked() });
  field = html("input", { id: "element", list: "element-names", maxlength: 200, placeholder: "Such as East pier", autocomplete: "off", oninput: () => this.#drawTicked() });
  names = html("datalist", { id: "element-names" });
  set = html("button", { id: "set-element", class: "primary" });
  others = [
    button("By their folders", () => this.#set(null), { title: "Go back to the names of their folders" }),
    button("No element", () => this.#set("")),
  ];
  list = html("div", { id: "element-list" });
  node = html("div", { class: "pane" },
    html("aside", {},
      notice("quiet", "An element is a part of the structure, with totals of its own. It starts as a photograph's folder. Tick photographs to change it; Shift ticks a run."),
      html("form", { class: "stack", onsubmit: (event) => this.#submit(event) }, labelled("Element", this.field), this.names, this.set),
      html("div", { class: "row" }, this.others),
      html("h3", {}, "In this job"), this.list),
    this.picker.node);

  start(names) {
    this.picker.reset(names);
  }

  draw() {
    const all = placed();
    this.elements = [...new Set(all.map(elementOf))].sort(BY_NAME);
    this.picker.show(all);
    put(this.names, present(this.elements).map((value) => html("option", { value })));
    put(this.list, this.elements.map((element) => {
      const names = all.filter((p) => elementOf(p) === element).map(({ name }) => name);
      return button([html("bdi", {}, element || "No element"), html("span", { class: "value" }, plural(names.length, "photograph"))], () => {
        this.picker.reset(names);
        this.draw();
      }, { class: "plain", title: "Tick its photographs" });
    }));
    this.#drawTicked();
  }

  #drawTicked() {
    const count = this.picker.names.length;
    this.set.textContent = count ? `Put ${plural(count, "photograph")} in it` : "Tick some photographs";
    this.set.disabled = !count || !this.field.value.trim();
    for (const each of this.others) each.disabled = !count;
  }

  #submit(event) {
    event.preventDefault();
    this.#set(this.field.value.trim());
  }

  #set(element) {
    const { names } = this.picker, before = new Map();
    for (const name of names) {
      const old = elementOf(page.photographs.get(name));
      before.set(old, [...(before.get(old) ?? []), name]);
    }
    site.work("Saving…", async () => {
      await request("elements", { names, element });
      this.picker.ticked.clear();
      this.field.value = "";
      const where = element === null ? "the element of each one's folder" : element ? html("b", {}, html("bdi", {}, element)) : "no element";
      return notice("good", `Put ${plural(names.length, "photograph")} in `, where, ". ", button("Undo", () => this.#undo(before), { class: "link" }));
    });
  }

  #undo(before) {
    site.work("Undoing…", async () => {
      for (const [element, names] of before) await request("elements", { names, element });
      return notice("good", "The elements are as they were.");
    });
  }
}

site.add("elements", new ElementsTab());
