// The Site dialog, whose tabs are about where photographs belong. Each tab is added by a file of its own.

const imageOf = (name) => html("bdi", {}, page.photographs.get(name)?.image ?? name);
const byImage = (photographs) => photographs.toSorted((a, b) => BY_NAME(a.image, b.image));
/** The photographs that count, and so have a surface and an element. */
const placed = () => byImage(page.list.photographs.filter(placeOf));
const labelled = (label, control) => html("label", { class: "field" }, label, control);

/** Fill a select with [value, text] pairs. */
function offer(select, options, chosen) {
  put(select, options.map(([value, text]) => html("option", { value }, text)));
  select.value = chosen;
}

class SiteDialog {
  tabs = new Map();
  #queue = Promise.resolve();

  constructor() {
    const pin = svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true },
      svg("path", { d: "M12 21C3 12 6 3 12 3s9 9 0 18zM10 9.5a2 2 0 1 0 4 0a2 2 0 1 0-4 0" }));
    $("open-survey").before(button([pin, html("span", {}, "Site")], () => this.open(this.name ?? "surfaces"),
      { id: "open-site", "aria-label": "Site", title: "Surfaces, elements and plans" }));
    $("note").after(html("div", { id: "site-links" }));
    page.on("photograph", (p) => ($("site-links").hidden = !counts(p)));
    page.on("schedule", () => (this.early ? this.open(this.name, this.forPhotograph) : this.#follow()));
    page.on("entries", () => this.#follow());
    $("site").addEventListener("close", () => (this.early = false));
  }

  /**
   * A tab has a `title`, a `key`, a `meaning`, the `link` that leads to it from a photograph, and a `node`.
   * `start(names)` begins it afresh, with the name of the photograph if its link or key led there.
   * `draw()` is called whenever the job has changed.
   */
  add(name, tab) {
    this.tabs.set(name, tab);
    $("site-tabs").append(button(tab.title, () => this.open(name), { id: `tab-${name}`, class: "plain", role: "tab", "aria-controls": name }));
    $("site-panes").append(fill(tab.node, { id: name, role: "tabpanel", "aria-labelledby": `tab-${name}`, hidden: "" }));
    $("site-links").append(button(tab.link, () => this.open(name, true), { class: "link", title: `${tab.meaning} (${tab.key})` }));
    page.keys.add("Site", tab.key, tab.meaning, once(() => this.open(name, true)));
  }

  open(name, forPhotograph = false) {
    Object.assign(this, { name, forPhotograph, early: !schedule });
    for (const [each, { node }] of this.tabs) {
      node.hidden = each !== name || this.early;
      fill($(`tab-${each}`), { "aria-selected": each === name });
    }
    this.say(this.early && notice("quiet", "The photographs are being matched with each other…"));
    if (!$("site").open) $("site").showModal();
    $(`tab-${name}`).focus();
    if (this.early) return;
    this.tabs.get(name).start(forPhotograph && page.photograph ? [page.photograph.name] : []);
    this.#draw();
  }

  say(...content) {
    put($("site-outcome"), content);
  }

  /** Leave for a photograph. `place` is as for Page.open. */
  goTo(name, place) {
    $("site").close();
    page.open(page.photographs.get(name), place);
  }

  /**
   * Change the job, and show what the task returns. While it says its `progress`, the dialog takes no click.
   * A task with no such text is a quick one, and the user goes on meanwhile.
   */
  work(progress, task) {
    if (progress) {
      this.#block(true);
      this.say(notice("quiet", progress));
    }
    return (this.#queue = this.#queue.then(async () => {
      let outcome;
      this.working = true;
      try {
        await page.saveAll();
        outcome = await task();
      } catch (error) {
        outcome = notice("bad", error.message);
        if (!$("site").open) alarm(`Not saved: ${error.message}`);
      }
      // If this fails, the poll says why.
      if (progress) await request("schedule").then((latest) => page.setSchedule(latest), () => {});
      page.sync.poll();
      this.working = false;
      if (progress) this.#block(false);
      this.say(outcome);
      await this.#draw();
    }));
  }

  #follow() {
    if ($("site").open && !this.early && !this.working) this.#draw();
  }

  #block(busy) {
    $("site-panes").inert = $("site-tabs").inert = busy;
  }

  async #draw() {
    try {
      await this.tabs.get(this.name).draw();
    } catch (error) {
      this.say(notice("bad", error.message));
    }
  }
}

const site = new SiteDialog();
