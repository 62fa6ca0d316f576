// A priority and a recommendation, on a crack or on another defect.

/** A subject is [the photograph's name, its version, {crack} or {key}]. */
function saveAdvice([name, version, target], field, text, was, sitting) {
  const photograph = page.photographs.get(name);
  if (!photograph) return Promise.resolve(new Error(`${name} is no longer in the job.`));
  return page.edits.make(photograph, { kind: "advice", version, ...target, field, text, was }, sitting);
}

// As for a note, all that is typed into a field before leaving it is one edit.
let adviceSittings = 0;
page.drafts.savers.advice = ([, subject, field], text, was) =>
  saveAdvice(subject, field, text, was, JSON.stringify([adviceSittings, subject, field]));

class AdviceForm {
  priorities = html("div", { class: "priorities", role: "group", "aria-label": "Priority" });

  /** `labels` names the texts that it has. */
  constructor(id, labels) {
    this.texts = Object.entries(labels).map(([name, label]) => {
      const field = html("textarea", {
        name, rows: 1, maxlength: 5000, placeholder: label, "aria-label": label, autocomplete: "off",
        onfocus: () => adviceSittings++, onkeydown: leaveOnEnter,
      });
      return new TypedField(field, page.drafts);
    });
    this.node = html("div", { id, class: "advice" }, this.priorities, this.texts.map(({ field }) => field));
  }

  /** What is `saved` may be `behind` an edit, and must then not replace what the form holds. */
  show(subject, saved, behind) {
    const same = JSON.stringify(subject) === JSON.stringify(this.subject);
    if (same && (behind || page.edits.waiting.includes(subject[0]))) return;
    this.subject = subject;
    this.#drawPriorities(saved.priority);
    for (const text of this.texts) text.show(["advice", subject, text.field.name], saved[text.field.name] ?? "");
  }

  #drawPriorities(chosen) {
    const focused = [...this.priorities.children].indexOf(document.activeElement);
    put(this.priorities, html("span", {}, "Priority"), JOB.priorities.map((priority) => button(sentence(priority), () => {
      const next = priority === chosen ? "" : priority;
      this.#drawPriorities(next);
      page.drafts.send();
      saveAdvice(this.subject, "priority", next);
    }, { class: `chip ${priority}`, "aria-pressed": priority === chosen, title: priority === chosen ? "Click again for no priority" : null })));
    this.priorities.children[focused]?.focus({ preventScroll: true });
  }
}

/** Where a crack has advice, as {photograph, number, advice}, this photograph first. The form changes the first. */
function adviceOn(crack) {
  const { photograph, details, photographs } = page;
  const here = crack.numbers.map((number) => ({ photograph, number, advice: details.advice[number] }));
  const elsewhere = (crack.advised ?? []).filter(([name]) => name !== photograph.name && photographs.has(name))
    .map(([name, number, advice]) => ({ photograph: photographs.get(name), number, advice }));
  const given = [...here, ...elsewhere].filter(({ advice }) => advice);
  return given.length ? given : [{ photograph, number: crack.crack, advice: {} }];
}

const crackAdvice = new AdviceForm("crack-advice", { recommendation: "Recommendation" });
const moreAdvice = html("div", { class: "elsewhere stack" });
$("chosen").append(crackAdvice.node, moreAdvice);

page.on("chosen", () => {
  const counted = page.chosen?.layer === "cracks";
  crackAdvice.node.hidden = !counted;
  if (!counted) return put(moreAdvice);
  const [{ photograph, number, advice }, ...others] = adviceOn(page.chosen);
  const behind = photograph !== page.photograph && placeOf(photograph)?.revision !== photograph.revision;
  crackAdvice.show([photograph.name, photograph.version, { crack: number }], advice, behind);
  put(moreAdvice, others.map((other) => [
    notice("quiet", "Also, in ", button(html("bdi", {}, other.photograph.image), () => page.open(other.photograph, { crack: other.number }), { class: "link" }), ":"),
    pairs(adviceRows(other.advice)),
  ]));
});

EDIT_TITLES.advice = (edit, numbers) => {
  if (edit.field) return `${sentence(edit.field)}${numbers ? ` of ${numbers}` : ""}`;
  return `Advice on a crack: ${present([edit.priority, edit.recommendation.slice(0, 40)]).join(", ") || "none"}`;
};
