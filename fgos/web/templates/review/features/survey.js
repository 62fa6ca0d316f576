// The report dialog: the job's details, the documents, and issued revisions.

class SurveyDialog {
  /** The form's controls, which are named after the job's details. */
  controls = [...$("survey").querySelectorAll("[name]")];
  typed = new Map(this.controls.filter((control) => control.matches("textarea, input:not([type])"))
    .map((control) => [control, new TypedField(control, page.drafts)]));

  constructor() {
    // Only the detail that changed is sent, so a second tab cannot blank the others.
    page.drafts.savers.detail = ([, name], text) => this.#save({ [name]: text });
    for (const control of this.controls.filter((each) => !this.typed.has(each))) {
      control.onchange = () => this.choose(control.name, control.type === "checkbox" ? control.checked : control.value);
    }
    $("details").onsubmit = (event) => event.preventDefault();
    $("open-survey").onclick = () => this.open();
    for (const each of $("survey").querySelectorAll("[data-format]")) each.onclick = () => this.#download(each.dataset.format);
    $("issue").onclick = () => (this.standing.current ? this.#download("pdf") : this.#issue());
    $("own-classes").onchange = (event) => this.#upload(event.target, "survey/classes");
    $("logo").onchange = (event) => this.#upload(event.target, "survey/logo");
    $("remove-logo").onclick = () => this.#work("Removing…", () => request("survey/logo", { data: null }).then(() => []));
    page.on("saving", () => this.#showFaults());
    page.on("finished", () => this.open());
  }

  async open() {
    put($("outcome"));
    $("survey-columns").inert = true;
    $("survey").showModal();
    await page.saveAll();
    await this.#refresh();
    $("survey-columns").inert = false;
  }

  /** Save a detail that is chosen and not typed. It is a draft too, so nothing is issued while it is unsaved. */
  choose(name, value) {
    page.drafts.type(JSON.stringify(["detail", name]), value, null);
    page.drafts.send();
  }

  #saving = Promise.resolve();

  #save(change) {
    return (this.#saving = this.#saving.then(() => request("survey", change)).then(() => {
      page.sync.fetchSchedule();
      if ($("survey").open) this.#refresh();
    }, (error) => {
      if (!$("survey").open) alarm(`Not saved, in the report's details: ${error.message}`);
      return error;
    }));
  }

  async #refresh() {
    const asked = (this.asked = {}), saving = this.#saving;
    try {
      const standing = await request("survey");
      if (asked === this.asked && saving === this.#saving) this.#draw(standing);
    } catch (error) {
      put($("outcome"), notice("bad", error.message));
    }
  }

  #draw(standing) {
    const { details, obstacles, current, revisions } = (this.standing = standing);
    for (const control of this.controls) {
      const subject = ["detail", control.name], value = page.drafts.textOf(JSON.stringify(subject)) ?? details[control.name];
      if (control.name === "classes") offerOwnClasses(control, details.own_classes?.title);
      if (this.typed.has(control)) this.typed.get(control).show(subject, value);
      else control[control.type === "checkbox" ? "checked" : "value"] = value;
    }
    $("remove-logo").hidden = !standing.logo;
    $("word").hidden = !standing.needs_word;
    $("survey").querySelector("[data-format=geojson]").hidden = !details.gps;
    put($("survey-terms"), standing.terms.map((text) => notice("quiet", text)));
    put($("readiness"), current ? notice("good", `Revision ${current} is issued, and says all that the job says now.`)
      : obstacles.length ? notice("warning", "Before it can be issued:", obstacles.map((text) => html("span", { class: "obstacle" }, text)))
        : notice("good", revisions.length ? "The job has changed since its last revision. It is ready to issue again." : "It is ready to issue."));
    $("download-title").textContent = current ? `Download revision ${current}` : "Download, not issued";
    $("issue").textContent = current ? `Download revision ${current} (PDF)` : "Issue a revision";
    put($("revisions"), revisions.toReversed().map(({ number, issued, inspector, urls, intact }) => html("li", {},
      html("span", {}, html("strong", {}, `Revision ${number}`), ` ${issued.slice(0, 10)}, ${inspector} `,
        !intact && tag("retake", "altered since")),
      Object.entries(urls).map(([format, href]) => html("a", { href, download: "" }, format.toUpperCase())))));
    this.#showFaults();
  }

  #showFaults() {
    const { faults } = page.drafts, discard = () => {
      page.drafts.discardFailed();
      this.#refresh();
    };
    put($("unsaved"), faults.map(({ message, text }) => notice("bad", `Not saved: “${text}”. ${message}`)),
      faults.length > 0 && button("Discard what is not saved", discard));
    for (const control of this.controls) {
      fill(control, { "aria-invalid": Boolean(page.drafts.drafts.get(JSON.stringify(["detail", control.name]))?.fault) });
    }
  }

  #download(format) {
    return this.#work(`Writing the ${format.toUpperCase()}…`, async () => {
      const { url, warnings } = await request("survey/documents", { format });
      html("a", { href: url, download: "" }).click();
      return warnings.map((text) => notice("warning", text));
    });
  }

  #issue() {
    return this.#work("Issuing…", async () => {
      const { warnings } = await request("survey/revisions", {});
      return warnings.map((text) => notice("warning", text));
    });
  }

  async #upload(input, path) {
    const [file] = input.files;
    if (!file) return;
    await this.#work(`Reading ${file.name}…`, async () => {
      const { classes } = await request(path, { name: file.name, data: await base64Of(file) });
      page.sync.fetchSchedule();
      return classes ? [notice("quiet", `The classes of ${file.name}:`), pairs(classes)] : notice("quiet", `${file.name} is the logo.`);
    });
    input.value = "";
  }

  /** Run a task once everything is saved, and show what it returns. A document must not hold an old value. */
  async #work(progress, task) {
    $("survey-columns").inert = true;
    put($("outcome"), notice("quiet", progress));
    try {
      const faults = await page.saveAll();
      put($("outcome"), faults.length ? notice("bad", "Nothing was done, because something that you typed is not saved.") : await task());
    } catch (error) {
      put($("outcome"), notice("bad", error.message));
    }
    await this.#refresh();
    $("survey-columns").inert = false;
  }
}

/** A scheme from the user's own file is not among those that every job is offered. */
function offerOwnClasses(select, title) {
  select.querySelector("[value=own]")?.remove();
  if (title) select.append(html("option", { value: "own" }, title));
}

const survey = new SurveyDialog();
