// The photograph's note, saved as it is typed.

const NOTE_PAUSE_MS = 700;

class Note {
  /** `onSave(photograph, text, was)`: `was` lets the server keep what another tab wrote meanwhile. */
  constructor(onSave) {
    this.onSave = onSave;
    $("note").oninput = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.save(), NOTE_PAUSE_MS);
    };
    $("note").onblur = () => this.save();
    $("note").onkeydown = (event) => {
      if (event.isComposing || (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey))) return;
      event.preventDefault();
      $("note").blur();
    };
    window.addEventListener("pagehide", () => this.save());
  }

  /** `settled` says that none of this tab's edits to the photograph is on its way. */
  show(photograph, settled) {
    const same = photograph === this.photograph;
    if (same && (!settled || $("note").value.trim() !== this.saved || photograph.note === this.saved)) return;
    this.save();
    this.photograph = photograph;
    $("note").value = this.saved = photograph.note;
    $("note").hidden = photograph.status === "failed";
  }

  save() {
    clearTimeout(this.timer);
    const text = $("note").value.trim(), was = this.saved;
    if (!this.photograph || text === was) return;
    this.saved = text;
    this.onSave(this.photograph, text, was).then((saved) => {
      // What was typed stays in the field, and is sent again.
      if (!saved && this.saved === text) this.saved = was;
    });
  }
}
