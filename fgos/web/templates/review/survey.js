// The report dialog: the job's details, the documents, and issued revisions.

class Survey {
  /** `settled()` resolves once the edits on their way are saved; `onSaved()` hears of new details. */
  constructor({ photographs, settled, onSaved }) {
    Object.assign(this, { photographs, settled, onSaved, queue: Promise.resolve() });
    $("open-survey").onclick = () => this.open();
    $("details").onsubmit = (event) => event.preventDefault();
    // Only the field that changed is sent, so a second tab cannot blank the others.
    $("details").onchange = ({ target: { name, value } }) => this.#run(async () => {
      await request("survey", { [name]: value });
      onSaved();
    });
    $("survey").onclose = () => document.activeElement.blur();
    for (const each of $("survey").querySelectorAll("[data-format]")) {
      each.onclick = () => this.#write(`Writing the ${each.textContent}…`, async () => {
        const { url, warnings } = await request("survey/documents", { format: each.dataset.format });
        html("a", { href: url, download: "" }).click();
        return warnings.map((text) => notice("warning", text));
      });
    }
    $("issue").onclick = () => this.#write("Issuing…", async () => {
      const { revision, warnings } = await request("survey/revisions", {});
      this.#list((await request("survey")).revisions);
      return [notice("quiet", `Revision ${revision} is issued.`), warnings.map((text) => notice("warning", text))];
    });
  }

  open() {
    const all = this.photographs(), left = all.filter(FILTERS.todo[1]).length, retakes = all.filter(FILTERS.retake[1]).length;
    fill($("readiness"), { class: `notice ${left ? "warning" : "good"}` }).textContent = left
      ? `${plural(left, "photograph")} still to review. Until then the documents are marked as drafts.`
      : `Every photograph is reviewed.${retakes ? ` ${plural(retakes, "photograph")} to be retaken.` : ""}`;
    put($("outcome"));
    $("details").inert = true;
    $("survey").showModal();
    this.#run(async () => {
      const { details, revisions } = await request("survey");
      for (const field of $("details").elements) {
        // A scheme from the user's own file is not among those offered.
        if (field.options && ![...field.options].some(({ value }) => value === details[field.name])) {
          field.append(html("option", { value: details[field.name] }, "From your own file"));
        }
        field.value = details[field.name];
      }
      $("details").inert = false;
      this.#list(revisions);
    });
  }

  #list(revisions) {
    put($("revisions"), revisions.reverse().map(({ number, issued, inspector, urls, intact }) => html("li", {},
      html("span", {}, html("strong", {}, `Revision ${number}`), ` ${issued.slice(0, 10)}, ${inspector} `,
        !intact && tag("retake", "altered since")),
      Object.entries(urls).map(([format, href]) => html("a", { href, download: "" }, format.toUpperCase())))));
  }

  #run(task) {
    return (this.queue = this.queue.then(task).catch((error) => {
      if ($("survey").open) put($("outcome"), notice("bad", error.message));
      else alarm(error.message);
    }));
  }

  async #write(progress, task) {
    const buttons = $("survey").querySelectorAll(".stack button");
    for (const each of buttons) each.disabled = true;
    put($("outcome"), notice("quiet", progress));
    await this.settled();
    await this.#run(async () => put($("outcome"), await task()));
    for (const each of buttons) each.disabled = false;
  }
}
