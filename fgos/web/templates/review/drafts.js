// What is typed is saved after each pause. Until the server has it, it is a draft, which outlasts a reload.

const TYPING_PAUSE_MS = 700;

/** A draft's `subject` is a list that says what the text is: its kind, then whatever that kind needs. */
class Drafts {
  constructor(onChange) {
    this.onChange = onChange;
    /** By kind, `save(subject, text, was)`, which resolves to an Error if it failed. `was` is the text that it replaces. */
    this.savers = {};
    this.store = `drafts ${location.pathname}`;
    this.drafts = new Map(JSON.parse(sessionStorage.getItem(this.store)));
    this.sending = new Map();
    window.addEventListener("pagehide", () => this.send());
  }

  get faults() {
    return [...this.drafts.values()].filter(({ fault }) => fault).map(({ fault, text }) => ({ ...fault, text }));
  }

  textOf(key) {
    return this.drafts.get(key)?.text;
  }

  type(key, text, was) {
    this.drafts.set(key, Object.assign(this.drafts.get(key) ?? { was }, { text, fault: null }));
    this.#changed();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send(), TYPING_PAUSE_MS);
  }

  /** Give up the drafts that could not be saved. */
  discardFailed() {
    for (const [key, { fault }] of this.drafts) if (fault && !this.sending.has(key)) this.drafts.delete(key);
    this.#changed();
  }

  /** Send every draft now. Resolves once each is saved or has failed. */
  send() {
    clearTimeout(this.timer);
    return Promise.all([...this.drafts.keys()].map((key) => this.#send(key)));
  }

  #send(key) {
    const draft = this.drafts.get(key), { text } = draft, under = this.sending.get(key);
    if (under?.text === text) return under.arrival;
    const subject = JSON.parse(key), was = under?.text ?? draft.was;
    const saving = text === was && !draft.doubted ? Promise.resolve() : this.savers[subject[0]](subject, text, was);
    const arrival = saving.then((fault) => {
      if (this.sending.get(key).arrival === arrival) this.sending.delete(key);
      // A request that failed may have arrived all the same.
      if (fault) Object.assign(draft, { doubted: true, fault: { message: fault.message, offline: fault.offline } });
      else Object.assign(draft, { was: text, fault: null });
      if (!fault && draft.text === text && !this.sending.has(key)) this.drafts.delete(key);
      this.#changed();
    });
    this.sending.set(key, { text, arrival });
    return arrival;
  }

  #changed() {
    sessionStorage.setItem(this.store, JSON.stringify([...this.drafts]));
    this.onChange();
  }
}

/** A text field whose typing becomes drafts. */
class TypedField {
  constructor(field, drafts) {
    Object.assign(this, { field, drafts });
    field.addEventListener("input", () => {
      drafts.type(this.key, field.value.trim(), this.saved);
      this.saved = field.value.trim();
    });
    field.addEventListener("blur", () => drafts.send());
  }

  /** Show the `saved` text of a subject, or else its draft. What the user is typing stays as it is. */
  show(subject, saved) {
    const key = JSON.stringify(subject), text = this.drafts.textOf(key) ?? saved;
    const typing = key === this.key && document.activeElement === this.field && document.hasFocus();
    if (typing) return;
    if (key !== this.key || text !== this.field.value.trim()) this.field.value = text;
    Object.assign(this, { key, saved: text });
  }
}
