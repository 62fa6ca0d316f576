// Edits go to the server one at a time, in the order they were made, and can be undone in that order.

class Edits {
  /** `onSettled(name, answer)` hears when a photograph has no more edits on their way; after a failure, with no answer. */
  constructor(onSettled) {
    Object.assign(this, { onSettled, queue: Promise.resolve(), waiting: [], done: [], undone: [], sent: 0 });
    window.addEventListener("beforeunload", (event) => this.waiting.length && event.preventDefault());
  }

  /** Resolves to whether the edit was saved. */
  make(photograph, edit) {
    this.undone = [];
    return this.#make({ photograph, edit: { version: photograph.version, ...edit } });
  }

  /** Take back this tab's last edit. Returns it, as {photograph, edit}. */
  undo() {
    const step = this.done.pop();
    if (!step) return null;
    this.undone.push(step);
    // The edit may still be on its way, so its id is read only when its turn comes.
    this.#send(step.photograph, "/undo", () => step.id && { id: step.id });
    return step;
  }

  redo() {
    const step = this.undone.pop();
    if (step) this.#make(step);
    return step;
  }

  /** Take back any one edit of a photograph's history. */
  remove(photograph, id) {
    this.done = this.done.filter((step) => step.photograph !== photograph || step.id !== id);
    return this.#send(photograph, "/undo", () => ({ id }));
  }

  async #make(step) {
    this.done.push(step);
    const saved = await this.#send(step.photograph, "/edits", () => step.edit, (answer) => (step.id = answer.id));
    if (!saved) this.done = this.done.filter((other) => other !== step);
    return saved;
  }

  #send({ name, image }, path, body, onSaved) {
    // Whoever edits the photograph again has seen why its last edit failed.
    const seen = this.failure?.name === name && this.failure.text;
    this.waiting.push(name);
    this.sent++;
    $("saved").textContent = "Saving…";
    return (this.queue = this.queue.then(async () => {
      let answer;
      try {
        if (body()) answer = await request(photographPath(name, path), body());
        if (answer) onSaved?.(answer);
        if (answer && seen) withdrawAlarm(seen);
      } catch (error) {
        this.failure = { name, text: `Not saved, in ${image}: ${error.message}` };
        alarm(this.failure.text);
        $("toast").hidden = true;
      }
      this.waiting.shift();
      if (!this.waiting.length) fill($("saved"), { class: answer ? "" : "failed" }).textContent = answer ? "Saved" : "Not saved";
      // A fault in drawing must not stop the edits behind this one.
      if (!this.waiting.includes(name)) queueMicrotask(() => this.onSettled(name, answer));
      return Boolean(answer);
    }));
  }
}

const EDIT_TITLES = {
  reject: "Rejected", restore: "Restored", cut: "Cut", outline: "Outline of the surface", exclude: "Area left out",
  trace: "Traced a crack", gauge: "Gauge reading", scale: "Scale", note: "Note", mask: "Mask corrected in an editor",
};

function describeEdit({ kind, status, cracks, crack = cracks?.join(", "), width_mm, points }) {
  if (kind === "status") return REVIEWS[status].title;
  if (kind === "gauge") return known(width_mm) ? `Gauge reading of ${width_mm} mm` : "Gauge reading removed";
  if (kind === "outline" && !points?.length) return "Outline removed";
  return `${EDIT_TITLES[kind] ?? kind}${known(crack) ? `${kind === "note" ? " on" : ""} no. ${crack}` : ""}`;
}

function whenEdited({ time }) {
  const then = new Date(time), today = then.toDateString() === new Date().toDateString();
  return then.toLocaleString(undefined, today ? { timeStyle: "short" } : { dateStyle: "medium" });
}
