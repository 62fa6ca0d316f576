// Edits go to the server one at a time, in the order they were made, and can be undone in that order.

/** By kind, a function that says what an edit did. `numbers` names its cracks. */
const EDIT_TITLES = {};

function describeEdit(edit, photograph) {
  const chosen = [edit.cracks ?? edit.crack ?? []].flat(), labels = chosen.map((number) => scheduledCrack(photograph, number)?.label ?? `no. ${number}`);
  const numbers = chosen.length > 3 ? plural(chosen.length, "piece") : [...new Set(labels)].join(", ");
  return EDIT_TITLES[edit.kind]?.(edit, numbers).trim() ?? sentence(edit.kind);
}

class Edits {
  /**
   * `onSettled(name, answer)` hears when a photograph has no more edits on their way; after a failure, with no answer.
   * `onChange()` hears whenever an edit sets out or arrives.
   */
  constructor({ onSettled, onChange }) {
    Object.assign(this, { onSettled, onChange, queue: Promise.resolve(), waiting: [], done: [], undone: [], sent: 0 });
  }

  /**
   * Resolves to the Error that kept the edit from being saved, or else to null. An edit takes the place of the
   * one before if both have the same `sitting`, as a note does at each pause in typing it.
   */
  make(photograph, edit, sitting) {
    const earlier = sitting && this.done.at(-1)?.sitting === sitting && this.done.at(-1);
    const step = Object.assign(earlier || { photograph, sitting }, { edit });
    this.undone = [];
    if (!earlier) this.done.push(step);
    const { version } = photograph;
    return this.#send(photograph, async (post) => {
      const answer = await post("/edits", { version, ...edit, replaces: step.id });
      step.id = answer.id;
      return answer;
    }, () => step.id || this.#forget(step));
  }

  /** Take back this tab's last edit. Returns it, as {photograph, edit}. */
  undo() {
    const step = this.done.at(-1);
    if (step) this.#move(step, "/undo", this.undone);
    return step;
  }

  redo() {
    const step = this.undone.at(-1);
    if (step) this.#move(step, "/redo", this.done);
    return step;
  }

  /** Take back any one edit of a photograph's history. */
  takeBack(photograph, edit) {
    this.#move({ photograph, edit, id: edit.id }, "/undo", this.undone);
  }

  /** Put back any one edit that was taken back. */
  putBack(photograph, edit) {
    this.#move({ photograph, edit, id: edit.id }, "/redo", this.done);
  }

  #move(step, path, steps) {
    this.#forget(step);
    steps.push(step);
    // The edit may still be on its way, so its id is read only when its turn comes.
    this.#send(step.photograph, (post) => step.id && post(path, { id: step.id }), () => this.#forget(step));
  }

  #forget(step) {
    for (const steps of [this.done, this.undone]) {
      const index = steps.findIndex((other) => other === step || (step.id && other.id === step.id));
      if (index >= 0) steps.splice(index, 1);
    }
  }

  #send({ name, image }, task, onFault) {
    // Whoever edits the photograph again has seen why its last edit failed.
    const seen = this.failure?.name === name && this.failure.text;
    this.waiting.push(name);
    this.sent++;
    this.onChange();
    return (this.queue = this.queue.then(async () => {
      let answer, fault = null;
      try {
        answer = await task((path, body) => request(photographPath(name, path), body));
        this.failed = false;
        if (seen) withdrawAlarm(seen);
      } catch (error) {
        fault = error;
        onFault();
        this.#explain(error, name, image);
      }
      this.waiting.shift();
      // A fault in drawing must not stop the edits behind this one.
      queueMicrotask(() => this.onChange());
      if (!this.waiting.includes(name)) queueMicrotask(() => this.onSettled(name, answer));
      return fault;
    }));
  }

  #explain(error, name, image) {
    if (error.refused) return toast(error.message);
    this.failed = true;
    this.failure = { name, text: `Not saved, in ${image}: ${error.message}` };
    alarm(this.failure.text);
    $("toast").hidden = true;
  }
}
