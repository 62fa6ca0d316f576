// Undo and redo, and the list of a photograph's edits.

const undoLink = () => button("Undo", () => undo(), { class: "link" });

function whenEdited({ time }) {
  const then = new Date(time), today = then.toDateString() === new Date().toDateString();
  return then.toLocaleString(undefined, today ? { timeStyle: "short" } : { dateStyle: "medium" });
}

/** Go to the photograph of a step that was undone or redone, and say so. */
function retrace(step, verb, ...more) {
  if (!step) return;
  if (step.photograph !== page.photograph) page.open(step.photograph);
  toast(`${verb}: ${describeEdit(step.edit, step.photograph)}`, more);
}

const redo = () => retrace(page.edits.redo(), "Redone");

async function takeBack(photograph, edit) {
  // Each edit of a defect holds all of it, so taking back an earlier one would change nothing.
  const overtaken = edit.key && page.details.edits.findLast(({ key }) => key === edit.key).id !== edit.id;
  if (overtaken) return toast("That defect has changed since. Take back its later changes first.");
  if (!(await ask(`Take back “${describeEdit(edit, photograph)}” (${whenEdited(edit)})?`, "Take back"))) return;
  page.edits.takeBack(photograph, edit);
  retrace({ photograph, edit }, "Undone", button("Redo", redo, { class: "link" }));
}

/** This tab's last edit, wherever it was made; with none, the last of this photograph's history. */
function undo() {
  page.drafts.send();
  const step = page.edits.undo(), last = page.details?.edits.at(-1);
  if (step) retrace(step, "Undone");
  else if (last && !page.edits.waiting.length) takeBack(page.photograph, last);
  else toast("There is nothing to undo.");
}

/** Whether advice, or a change to a defect, was followed by another of the same, as it is at each pause in typing. */
function retyped(edit, laterUndone, standing) {
  const same = ({ kind, key, points }) => kind === edit.kind && key === edit.key && String(points) === String(edit.points);
  return ["advice", "defect"].includes(edit.kind) && [...laterUndone, ...standing.filter(({ time }) => time >= edit.time)].some(same);
}

function drawUndo() {
  $("undo").disabled = !page.edits.done.length && !page.details?.edits.length;
  $("redo").disabled = !page.edits.undone.length;
}

page.on("saving", drawUndo);
page.on("photograph", (p) => {
  const edits = page.details?.edits ?? [];
  // Among the notes that were taken back is the text at each pause in typing.
  const undone = page.details?.undone.filter((edit, index, all) => edit.kind !== "note" && !retyped(edit, all.slice(index + 1), edits)) ?? [];
  const rows = (all, name, title, action) => all.map((edit) => html("li", {},
    html("span", {}, describeEdit(edit, p)),
    html("time", {}, whenEdited(edit)),
    button(icon(name), () => action(edit), { class: "plain", title, "aria-label": title }),
  )).reverse();
  $("history").hidden = !edits.length && !undone.length;
  $("history").firstChild.textContent = `History: ${plural(edits.length, "edit")}`;
  put($("edits"), rows(edits, "undo", "Take back", (edit) => takeBack(p, edit)));
  put($("undone"), rows(undone, "redo", "Put back", (edit) => page.edits.putBack(p, edit)));
  drawUndo();
});
$("undo").onclick = undo;
$("redo").onclick = redo;
page.keys.add("Review", "Z Ctrl+Z", "Undo", once(undo));
page.keys.add("Review", "Y Ctrl+Shift+Z", "Redo", once(redo));
page.keys.bind("Ctrl+Y", once(redo));
