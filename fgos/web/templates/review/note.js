// A note on a photograph or a crack, saved as it is typed.

const NOTE_PAUSE_MS = 700;

class Note {
  constructor(field) {
    this.field = field;
    field.oninput = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.save(), NOTE_PAUSE_MS);
    };
    field.onblur = () => this.save();
    field.onkeydown = (event) => {
      if (event.isComposing || (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey))) return;
      event.preventDefault();
      field.blur();
    };
    window.addEventListener("pagehide", () => this.save());
  }

  /**
   * `subject` names what the note is on, and `settled` says that none of this tab's edits to it is on its way.
   * `onSave(text, was)` resolves to whether it was saved.
   */
  show(subject, text, settled, onSave) {
    const same = subject === this.subject;
    if (same && (!settled || this.field.value.trim() !== this.saved || text === this.saved)) return;
    this.save();
    Object.assign(this, { subject, onSave });
    this.field.value = this.saved = text;
  }

  save() {
    clearTimeout(this.timer);
    const text = this.field.value.trim(), was = this.saved;
    if (!this.onSave || text === was) return;
    this.saved = text;
    this.onSave(text, was).then((saved) => {
      // What was typed stays in the field, and is sent again.
      if (!saved && this.saved === text) this.saved = was;
    });
  }
}
