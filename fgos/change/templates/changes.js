// The list of pairs, the table of one pair's cracks, and the keys.

const JOB = JSON.parse($("job").textContent);
const CHANGED = JOB.changes.slice(0, 4);
const FIRST_ROWS = 200;
const hasChanged = (crack) => CHANGED.includes(crack.change);
const tag = (change, count) => html("span", { class: `tag ${change.replaceAll(" ", "-")}` }, count && `${count} `, change);
const tags = (counts, changes) => changes.map((change) => counts[change] ? tag(change, counts[change]) : null);
const name = (text) => html("bdi", {}, text);

// What has grown comes first.
const urgency = ({ counts }) => (counts.new || counts.grown ? 2 : counts.narrowed || counts.gone ? 1 : 0);
const PAIRS = [...JOB.pairs].sort((a, b) => urgency(b) - urgency(a));
let listed = PAIRS;
let current = null;
let cracks = [];
let chosen = null;

/** A figure of a crack, in millimetres if it has them. */
function figure(crack, key, signed = false) {
  const unit = `${key}_mm` in crack ? "mm" : "px";
  const value = crack[`${key}_${unit}`];
  if (value === undefined) return "–";
  const digits = key.startsWith("width") ? (unit === "mm" ? 2 : 1) : unit === "mm" ? 1 : 0;
  const size = Math.abs(value).toFixed(digits);
  return `${signed && Number(size) ? (value > 0 ? "+" : "−") : ""}${size}\u00a0${unit}`;
}

function difference(crack, what) {
  const counts = hasChanged(crack) && Math.abs(crack[`${what}_change_px`]) >= crack[`${what}_detectable_px`];
  return html("td", { class: counts ? "counts" : "slight" }, figure(crack, `${what}_change`, true));
}

function describe(crack) {
  const line = (label, part) => html("tr", {}, html("th", { class: "remarks", scope: "row" }, label),
    ["length", "width"].map((what) => html("td", {}, figure(crack, `${what}_${part}`, part === "change"))));
  const some = (key) => crack[`${key}_px`] ? figure(crack, key) : null;
  const gauge = (visit) => crack[`gauge_${visit}_mm`] && `${crack[`gauge_${visit}_mm`]} mm`;
  return [
    html("header", {}, html("h3", {}, `Crack ${crack.crack}`), tag(crack.change)),
    crack.note && html("p", {}, crack.note),
    "length_change_px" in crack && html("table", {},
      html("tr", {}, html("td", {}), html("th", {}, "Length"), html("th", {}, "Width")),
      line("Before", "before"), line("After", "after"), line("Change", "change"),
      line("Smallest detectable", "detectable")),
    pairs([
      ["Wider over", some("length_wider")],
      ["Narrower over", some("length_narrower")],
      ["Judged", `${crack.judged_percent}% of its length`],
      ["Numbers before", crack.cracks_before.join(", ")],
      ["Numbers after", crack.cracks_after.join(", ")],
      ["Gauge before", gauge("before")],
      ["Gauge after", gauge("after")],
      ["Scale from", crack.scale_source],
    ]),
  ];
}

function choose(crack) {
  chosen = crack;
  $("chosen").hidden = !crack;
  [...$("rows").children].forEach((row, index) => { row.ariaCurrent = String(cracks[index] === crack); });
  if (!crack) return outline.clearLayers();
  put($("chosen"), describe(crack));
  zoomTo(crack);
}

function showRows(count) {
  put($("rows"), cracks.slice(0, count).map((crack) => html("tr", { onclick: () => choose(crack) },
    html("td", { class: "crack" }, html("button", { type: "button", class: "link" }, crack.crack)),
    html("td", { class: "remarks" }, tag(crack.change)), difference(crack, "length"), difference(crack, "width"))));
  $("more").hidden = cracks.length <= count;
  $("more").textContent = `Show all ${cracks.length}`;
}

/** Called by a pair's script. */
function receivePair(pair) {
  if (pair.number !== current.number) return;
  const size = (crack) => Math.max(crack.length_before_px ?? 0, crack.length_after_px ?? 0);
  const order = (crack) => Math.max(JOB.changes.indexOf(crack.change), 1);
  cracks = pair.cracks.sort((a, b) => order(a) - order(b) || size(b) - size(a));
  $("stage").classList.remove("empty");
  $("table").hidden = !cracks.length;
  if (!cracks.length) $("notices").append(notice("quiet", "Neither photograph has a detected crack."));
  drawPair(pair, choose);
  showRows(FIRST_ROWS);
}

function show(pair) {
  current = pair;
  cracks = [];
  choose(null);
  $("table").hidden = true;
  $("stage").classList.add("empty");
  put($("title"), name(pair.image_before), " → ", name(pair.image_after));
  put($("notices"), pair.note && notice("warning", pair.note), pairs([
    ["Before", pair.captured_before?.slice(0, 10)],
    ["After", pair.captured_after?.slice(0, 10)],
    ["Aligned", `within ${pair.error_px} px, on ${pair.agreement_percent}% of the overlap`],
  ]));
  history.replaceState(null, "", `#${pair.number}`);
  mark();
  const missing = () => put($("notices"), notice("bad", "Keep the folder “pairs” beside this page."));
  const script = html("script", { src: `pairs/${pair.number}-cracks.js`, onerror: missing, onload: () => script.remove() });
  document.head.append(script);
}

function mark() {
  const index = listed.indexOf(current);
  $("list").querySelectorAll(".entry").forEach((entry, at) => {
    entry.ariaCurrent = String(at === index);
    if (at === index) entry.scrollIntoView({ block: "nearest", container: "nearest" });
  });
  $("position").textContent = index < 0 ? "" : `${index + 1} of ${listed.length}`;
  $("previous").disabled = index <= 0;
  $("next").disabled = index >= listed.length - 1;
}

function list() {
  const has = (...names) => names.some((text) => text.toLowerCase().includes($("search").value.trim().toLowerCase()));
  listed = PAIRS.filter((pair) => has(pair.image_before, pair.image_after));
  const alone = JOB.unpaired.filter((each) => has(each.image));
  put($("list"),
    listed.map((pair) => html("button", { type: "button", class: "entry", onclick: () => show(pair) },
      html("span", { class: "thumbnail" }, html("img", { src: `pairs/${pair.number}-thumbnail.jpg`, alt: "", loading: "lazy" })),
      html("span", { class: "text" },
        html("span", { class: "name" }, name(pair.image_before)),
        html("span", { class: "value name" }, "→ ", name(pair.image_after)),
        html("span", { class: "tags" }, tags(pair.counts, urgency(pair) ? CHANGED : JOB.changes))))),
    alone.length ? html("h3", {}, `Not paired: ${alone.length}`) : null,
    alone.map((each) => html("p", { class: "alone" },
      html("span", { class: "name" }, name(each.image), ` (${each.visit})`), html("span", { class: "value" }, each.note))));
  mark();
}

function step(items, from, by, go) {
  const next = items[items.indexOf(from) + by];
  if (next) go(next);
}

// By the id of its button: an action, and its keys.
const ACTIONS = {
  before: [() => holdVisit(false), "b"],
  after: [() => holdVisit(true), "a"],
  blink: [() => blink(!timer), " "],
  hide: [hideDrawing, "h"],
  previous: [() => step(listed, current, -1, show), "arrowleft"],
  next: [() => step(listed, current, 1, show), "arrowright"],
  "zoom-in": [() => map.zoomIn(), "+", "="],
  "zoom-out": [() => map.zoomOut(), "-"],
  "zoom-fit": [fitWhole, "0"],
  more: [() => showRows(cracks.length)],
};
const KEYS = {
  arrowup: () => step(cracks, chosen, -1, choose),
  arrowdown: () => step(cracks, chosen, 1, choose),
  escape: () => { choose(null); fitWhole(); },
};
for (const [id, [action, ...keys]] of Object.entries(ACTIONS)) {
  $(id).onclick = action;
  for (const key of keys) KEYS[key] = action;
}
document.onkeydown = (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (!action || event.target === $("search") || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};
$("search").oninput = list;

put($("summary"), tags(JOB.counts, JOB.changes));
list();
if (PAIRS.length) show(PAIRS.find((pair) => `#${pair.number}` === location.hash) ?? PAIRS[0]);
