// Shortcuts, and the dialog that lists them. Any other key, or one typed into a field, is left to the browser.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_CAPS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc", "-": "−" };

const isTyping = ({ target, key }) =>
  target.matches("textarea, input:not([type=checkbox])") || (target.matches("select") && key.length > 1);

function keyName(event) {
  // On a layout without Latin letters, the key's place stands in for its letter.
  const foreign = /^\p{L}$/u.test(event.key) && !/^[a-z]$/i.test(event.key) && event.code.startsWith("Key");
  const key = foreign ? event.code.slice(3) : event.key;
  if (key === " ") return "Space";
  const control = event.ctrlKey || event.metaKey, shifted = event.shiftKey && (key.length > 1 || control);
  return `${control ? "Ctrl+" : ""}${shifted ? "Shift+" : ""}${key.length > 1 ? key : key.toUpperCase()}`;
}

/** For an action that a key held down must not repeat. */
const once = (action) => (event) => event.repeat || void action(event);

class Keys {
  constructor() {
    this.actions = new Map();
    // The help starts with what a page is for.
    this.sections = new Map([["Review", []], ["Cracks", []]]);
    document.addEventListener("keydown", (event) => {
      if (event.defaultPrevented || event.altKey || !event.key) return;
      if (isTyping(event) || document.querySelector("dialog[open]")) return;
      const actions = this.actions.get(keyName(event)) ?? [];
      if (actions.some((action) => action(event) !== false)) event.preventDefault();
    });
    $("open-help").onclick = () => this.#help();
    this.bind("?", () => this.#help());
  }

  /** `names` are such as "A", "ArrowUp" and "Ctrl+Z", with spaces between. The latest action for a key
   * has it first, and returns false to pass it on. */
  bind(names, action) {
    for (const name of names.split(" ")) this.actions.set(name, [action, ...(this.actions.get(name) ?? [])]);
  }

  /** List keys in a section of the help, and bind them to `action` if there is one. */
  add(section, names, meaning, action) {
    this.sections.set(section, [...(this.sections.get(section) ?? []), [names, meaning]]);
    if (action) this.bind(names, action);
  }

  #help() {
    const caps = (names) => names.split(" ").map((name) => [html("kbd", {}, KEY_CAPS[name] ?? name), " "]);
    put($("keys"), [...this.sections].map(([title, rows]) => rows.length > 0 && html("section", { class: "stack" },
      html("h3", {}, title), pairs(rows.map(([names, meaning]) => [caps(names), meaning])))));
    $("help").showModal();
  }
}
