// What the totals depend on, and can be set beside them: the width classes and the shortest length.

const schemeChoice = fill($("survey").querySelector("[name=classes]").cloneNode(true), { id: "scheme", name: "scheme" });
schemeChoice.onchange = () => survey.choose("classes", schemeChoice.value);

const shortestFields = Object.fromEntries(["mm", "px"].map((unit) =>
  [unit, html("input", { id: `shortest-${unit}`, inputmode: "decimal", autocomplete: "off", placeholder: "any", onchange: saveShortest })]));

async function saveShortest({ target }) {
  const lengths = Object.entries(shortestFields).map(([unit, field]) => [unit, field.value.trim() ? readLength(field, { zero: true }) : null]);
  if (!target.reportValidity() || lengths.some(([, length]) => Number.isNaN(length))) return;
  try {
    await request("shortest", Object.fromEntries(lengths));
    page.sync.poll();
  } catch (error) {
    put($("totals-tables"), notice("bad", `Not saved: ${error.message}`));
  }
}

$("totals-settings").append(
  html("label", { class: "field scheme" }, "Width classes", schemeChoice),
  html("label", { class: "field" }, "Shortest crack to report (mm)", shortestFields.mm),
  html("label", { class: "field" }, "Where there is no scale (px)", shortestFields.px));

page.on("schedule", () => {
  offerOwnClasses(schemeChoice, schedule.own_classes);
  if (!page.drafts.drafts.size) schemeChoice.value = schedule.scheme_name;
  for (const [unit, field] of Object.entries(shortestFields)) {
    if (field !== document.activeElement) field.value = schedule.shortest[unit] ?? "";
  }
});
