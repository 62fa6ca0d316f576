// Making elements. Strings go in through append(), so a name or a note is never read as markup.

const $ = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(node, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const html = (tag, ...rest) => fill(document.createElement(tag), ...rest);
const svg = (tag, ...rest) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);
const put = (node, ...children) => node.replaceChildren(...present(children));
const icon = (name) => svg("svg", { class: "icon", "aria-hidden": true }, svg("use", { href: `#icon-${name}` }));

function button(label, onclick, { key, ...attributes } = {}) {
  return html("button", { type: "button", onclick, ...attributes }, label, key && html("kbd", {}, key));
}

const notice = (kind, ...content) => html("p", { class: `notice ${kind}` }, ...content);

/** A description list of the [term, value] pairs that have a value. */
function pairs(rows) {
  return html("dl", {}, rows.filter(([, value]) => value).map(([term, value]) =>
    [html("dt", {}, term), html("dd", {}, value)]));
}

/** The first line of a card. */
const cardHeader = (title, close) => html("header", {}, html("h3", {}, title),
  button(icon("close"), close, { class: "plain", "aria-label": "Close" }));

const DOUBLE_TAP_MS = 400;

/**
 * The first click of two may put another button or photograph under the pointer, so the second does nothing.
 * The map, and controls marked `data-repeats`, take both.
 */
function ignoreSecondClicks() {
  let last;
  document.addEventListener("click", (event) => {
    // A touch screen may not count its taps.
    const tappedAgain = event.pointerType === "touch" && last && !last.target.closest("label") &&
      event.timeStamp - last.timeStamp < DOUBLE_TAP_MS && Math.hypot(event.x - last.x, event.y - last.y) < 30;
    last = event;
    if (!(event.detail > 1 || tappedAgain) || event.target.closest("#map, [data-repeats]")) return;
    event.stopPropagation();
    event.preventDefault();
  }, true);
}
