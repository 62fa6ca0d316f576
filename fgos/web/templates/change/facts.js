// What is said of a pair and of a crack: in the list, the table and the card.

const hasChanged = ({ change }) => JOB.changed.includes(change);
const changeTag = (change, count) => tag(change.replaceAll(" ", "-"), count ? `${WHOLE.format(count)} ${change}` : change);
const countTags = (counts, changes) => changes.map((change) => counts[change] > 0 && changeTag(change, counts[change]));
const hasGrowth = ({ counts }) => Boolean(counts.new || counts.grown);
const hasChange = ({ counts }) => JOB.changed.some((change) => counts[change]);
const pairPlace = ({ surface, element }) => present([surface, element]).join(" · ");

const PAIR_FILTERS = {
  all: ["All", () => true],
  growth: ["New or grown", hasGrowth],
  unpaired: ["Not paired", (pair) => pair.failed],
};

function pairSections(shown, rank) {
  const paired = shown.filter((pair) => !pair.failed), alone = ["Not paired", shown.filter((pair) => pair.failed)];
  if (rank === "name") return [["", paired], alone];
  if (rank === "surface") {
    const places = [...new Set(paired.map(pairPlace))].sort(BY_NAME);
    return [...places.map((place) => [place, paired.filter((pair) => pairPlace(pair) === place)]), alone];
  }
  return [
    ["New or grown", paired.filter(hasGrowth)],
    ["Narrowed or gone", paired.filter((pair) => hasChange(pair) && !hasGrowth(pair))],
    ["No change detected", paired.filter((pair) => !hasChange(pair))],
    alone,
  ];
}

function describePair(pair) {
  if (pair.failed) return html("span", { class: "value" }, `${sentence(pair.visit)}. ${pair.note}`);
  return [
    html("span", { class: "value" }, pairPlace(pair)),
    html("span", { class: "tags" }, countTags(pair.counts, hasChange(pair) ? JOB.changed : JOB.changes)),
  ];
}

function pairFacts(pair) {
  return !pair.failed && pairs([
    ["Surface", pairPlace(pair)],
    ["Before", present([html("bdi", {}, pair.image_before), pair.captured_before && `, ${pair.captured_before.slice(0, 10)}`])],
    ["After", present([html("bdi", {}, pair.image_after), pair.captured_after && `, ${pair.captured_after.slice(0, 10)}`])],
    ["Aligned", `within ${pair.error_px} px, on ${pair.agreement_percent}% of the overlap`],
  ]);
}

/** The change of a crack's "length" or "width", with its sign. */
function difference(crack, what) {
  const name = `${what}_change`, { value, unit } = quantity(crack, name);
  if (!known(value)) return "";
  const size = crack.text[`${name}_${unit}`] ?? figure(Math.abs(value));
  return `${["−", "", "+"][Math.sign(value) + 1]}${size} ${unit}`;
}

function changeColumns() {
  const moved = (what) => ({
    title: `Change of ${what}`,
    value: (crack) => quantity(crack, `${what}_change`).value ?? 0,
    cell(crack) {
      const counts = hasChanged(crack) && Math.abs(crack[`${what}_change_px`]) >= crack[`${what}_detectable_px`];
      return html(counts ? "b" : "span", { class: counts ? null : "slight" }, difference(crack, what));
    },
  });
  return {
    crack: { title: "Crack", value: (crack) => crack.crack, cell: (crack) => crack.label || "–" },
    change: { title: "Change", value: (crack) => -JOB.changes.indexOf(crack.change), cell: (crack) => changeTag(crack.change) },
    length: moved("length"),
    width: moved("width"),
    words: { title: "Note", value: (crack) => crack.note.length, cell: (crack) => crack.note },
  };
}

function crackFacts(crack) {
  const cell = (what, part) => (part === "change" ? difference(crack, what) : amount(crack, `${what}_${part}`)) || "–";
  const line = (title, part) => html("tr", {}, html("th", { class: "words", scope: "row" }, title),
    ["length", "width"].map((what) => html("td", {}, cell(what, part))));
  const stretch = (name) => crack[`length_${name}_px`] > 0 && amount(crack, `length_${name}`);
  const labels = (visit) => crack[`schedule_${visit}`].length > 0 &&
    crack[`schedule_${visit}`].map((label, index) => [index > 0 && ", ", html("span", {}, label)]);
  const gauge = (visit) => crack[`gauge_${visit}_mm`] && `${crack[`gauge_${visit}_mm`]} mm`;
  return [
    crack.note && html("p", {}, crack.note),
    known(crack.length_change_px) && html("table", {},
      html("tr", {}, html("td", {}), html("th", {}, "Length"), html("th", {}, "Width")),
      line("Before", "before"), line("After", "after"), line("Change", "change"), line("Smallest detectable", "detectable")),
    pairs([
      ["Wider over", stretch("wider")],
      ["Narrower over", stretch("narrower")],
      ["Judged", `${crack.judged_percent}% of its length`],
      ["Element", crack.element],
      ["Earlier schedule", labels("before")],
      ["Later schedule", labels("after")],
      ["Gauge before", gauge("before")],
      ["Gauge after", gauge("after")],
      ["Scale from", crack.scale_source],
    ]),
  ];
}
