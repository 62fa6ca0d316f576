// Shortcuts. A key that is not in the table, or is typed into a field, is left to the browser.

const isTyping = ({ target, key }) =>
  target.matches("textarea, input:not([type=checkbox])") || (target.matches("select") && key.length > 1);

function keyName(event) {
  // On a layout without Latin letters, the key's place stands in for its letter.
  const foreign = /^\p{L}$/u.test(event.key) && !/^[a-z]$/i.test(event.key) && event.code.startsWith("Key");
  const key = foreign ? event.code.slice(3) : event.key;
  const shifted = event.shiftKey && (key.length > 1 || event.ctrlKey || event.metaKey);
  return `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${shifted ? "Shift+" : ""}${key.length > 1 ? key : key.toUpperCase()}`;
}

/** `actions` maps names such as "A", "ArrowUp" and "Ctrl+Z" to functions, which return false to pass. */
function listenForKeys(actions) {
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.altKey || !event.key) return;
    if (isTyping(event) || document.querySelector("dialog[open]")) return;
    const action = actions[keyName(event)];
    if (action && action(event) !== false) event.preventDefault();
  });
}

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** The keys that both pages give to the viewer. */
function viewerKeys(viewer) {
  document.addEventListener("keyup", (event) => event.key && keyName(event).endsWith("H") && viewer.peek(false));
  window.addEventListener("blur", () => viewer.peek(false));
  return {
    H: () => viewer.peek(true),
    "+": () => viewer.zoomBy(1),
    "=": () => viewer.zoomBy(1),
    "-": () => viewer.zoomBy(-1),
    0: () => viewer.fit(),
    1: () => viewer.zoomTo(0),
    ...Object.fromEntries(Object.entries(ARROWS).map(([key, [x, y]]) =>
      [`Shift+${key}`, () => viewer.pan(120 * x, 120 * y)])),
  };
}
