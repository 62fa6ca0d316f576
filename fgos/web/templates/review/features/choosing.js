// Choosing one crack or many, and what can be done with them: rejecting, keeping, merging and splitting.

const numbersOf = (cracks) => cracks.flatMap(({ numbers }) => numbers);
const outside = (layer, cracks) => cracks.filter((crack) => crack.layer !== layer);

// Whether the user is going through the table with the arrows, so that each decision leads on to the next row.
let walking = false;
page.on("select", (cracks, framed) => (walking = framed));

/** Show cracks in another layer at once, until the server's answer takes its place. */
function showMoved(numbers, layer) {
  const { details } = page, moved = (row) => numbers.includes(row.crack);
  const layers = Object.fromEntries(LAYERS.map((name) => [name, details[name].filter((row) => !moved(row))]));
  layers[layer].push(...LAYERS.flatMap((name) => details[name].filter(moved)).map((row) => ({ ...row, check: false })));
  page.setDetails({ ...details, ...layers });
}

function move(chosen, kind) {
  const layer = kind === "reject" ? "rejected" : "cracks", cracks = outside(layer, chosen);
  if (!cracks.length) return;
  const goOn = walking && chosen[0] === page.chosen;
  page.edit({ kind, crack: numbersOf(cracks) });
  page.drawing.hover(null);
  page.choose(goOn ? page.table.beside(1) : null, goOn);
  showMoved(numbersOf(cracks), layer);
}

function keepOnly(cracks) {
  const kept = numbersOf(cracks), rest = LAYERS.slice(0, -1).flatMap((layer) => page.details[layer]).filter((row) => !kept.includes(row.crack));
  page.edit({ kind: "keep", crack: kept });
  page.choose(null);
  showMoved(kept, "cracks");
  showMoved(rest.map((row) => row.crack), "rejected");
  toast(`Kept ${WHOLE.format(cracks.length)}, and rejected ${WHOLE.format(rest.length)}.`, undoLink());
}

function reshape(kind, numbers) {
  page.edit({ kind, crack: numbers });
  page.choose(null);
}

/** What can be done with the chosen cracks, each with its key, and a test of whether it can. */
const CHOICES = [
  { key: "K", label: "Keep", meaning: "Keep a doubtful, short or rejected piece as a crack",
    possible: (cracks) => outside("cracks", cracks).length > 0, act: (cracks) => move(cracks, "restore") },
  { key: "X", also: "Delete", label: "Reject", meaning: "Reject what is chosen, or under the pointer", class: "danger",
    possible: (cracks) => outside("rejected", cracks).length > 0, act: (cracks) => move(cracks, "reject") },
  { key: "J", label: "Just this", plural: "Just these", meaning: "Keep just what is chosen, and reject all else",
    possible: () => true, act: keepOnly },
  { key: "M", label: "Merge", meaning: "Merge the chosen into one crack", otherwise: "Choose two or more first: Shift and a click adds one.",
    possible: (cracks) => cracks.length > 1, act: (cracks) => reshape("merge", numbersOf(cracks)) },
  { key: "B", label: "Split", meaning: "Break a crack into its pieces", otherwise: "Choose one crack of several pieces. Any other is parted with Cut.",
    possible: ([crack, ...others]) => !others.length && crack.layer !== "rejected" && crack.bridges.length > 0,
    act: ([crack]) => reshape("split", crack.here.filter((row) => row.bridges.length).map((row) => row.crack)) },
];

const choiceButtons = (cracks) => html("div", { class: "choices" }, CHOICES.filter(({ possible }) => possible(cracks))
  .map((choice) => button((cracks.length > 1 && choice.plural) || choice.label, () => choice.act(cracks), { key: choice.key, class: choice.class, title: choice.meaning })));

for (const { key, also, meaning, possible, act, otherwise } of CHOICES) {
  page.keys.add("Cracks", also ? `${key} ${also}` : key, meaning, once(() => {
    const cracks = page.selection.length ? page.selection : present([page.drawing.hovered]);
    if (!cracks.length) toast("Choose a crack first, or point at one.");
    else if (possible(cracks)) act(cracks);
    else if (otherwise) toast(otherwise);
  }));
}
page.keys.add("Cracks", "Shift+click", "Choose one more");
page.keys.add("Cracks", "Shift+drag", "Choose all within a loop");

page.on("chosen", (cracks) => {
  if (cracks.length === 1) $("chosen-facts").firstChild.after(choiceButtons(cracks));
  $("many").hidden = cracks.length < 2;
  put($("many"), cracks.length > 1 && [
    cardHeader(`${cracks.length} chosen`, () => page.choose(null)),
    choiceButtons(cracks),
    notice("quiet", cracks.map(({ label }) => label).join(", ")),
  ]);
});

page.tools.add("lasso", {
  key: "Q", label: "Lasso", title: "Choose many cracks", polygon: true, freehand: true,
  icon: "M7 15C1 13 2 4 12 4s12 11 0 12q-3 0-5-1c-2 2 3 3 0 6",
  hints: ["Drag a loop round the cracks to choose, or click its corners"],
  onDone(loop) {
    const mostlyInside = ({ centrelines }) => {
      const points = pointsAlong(centrelines, 4 / page.viewer.scale);
      return 2 * points.filter((point) => isInside(point, [loop])).length > points.length;
    };
    // A loop round a crack is not meant for the doubtful marks beside it.
    const caught = page.cracks.filter(mostlyInside), counted = caught.filter(({ layer }) => layer === "cracks");
    const cracks = counted.length ? counted : caught;
    page.select(cracks);
    if (!cracks.length) toast("No crack lies mostly within that loop.");
  },
});

Object.assign(EDIT_TITLES, {
  reject: (edit, numbers) => `Rejected ${numbers}`,
  restore: (edit, numbers) => `Kept ${numbers}`,
  keep: (edit, numbers) => `Kept just ${numbers}`,
  merge: (edit, numbers) => `Merged ${numbers}`,
  split: () => "Split",
});
