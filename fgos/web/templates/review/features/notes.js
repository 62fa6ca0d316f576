// The notes on a photograph and on a crack.

const photographNote = new TypedField($("note"), page.drafts), crackNote = new TypedField($("crack-note"), page.drafts);

// All that is typed into a field before leaving it is one edit.
let sittings = 0;

// `was` lets the server keep what another tab wrote meanwhile.
page.drafts.savers.note = async ([, name, version, crack], text, was) => {
  const photograph = page.photographs.get(name);
  if (!photograph) return new Error(`${name} is no longer in the job.`);
  return page.edits.make(photograph, { kind: "note", text, was, ...(crack && { crack, version }) }, [sittings, name, crack].join());
};

// While an edit is on its way, the page may still hold an older text than the field does.
const isSettled = (field, subject) => !page.edits.waiting.includes(subject[1]) || field.key !== JSON.stringify(subject);

page.on("photograph", (p) => {
  const subject = ["note", p.name];
  if (isSettled(photographNote, subject)) photographNote.show(subject, p.note ?? "");
  $("note").hidden = p.failed;
});
page.on("chosen", ([crack]) => {
  const { name, version } = page.photograph, subject = ["note", name, version, crack?.crack];
  if (crack && isSettled(crackNote, subject)) crackNote.show(subject, crack.here.find((row) => row.crack === crack.crack).note);
});

page.cardParts.push(({ note, here, crack }) => note !== here.find((row) => row.crack === crack).note &&
  note && pairs([["All notes", noteText(note)]]));

for (const field of [$("note"), $("crack-note")]) fill(field, { onfocus: () => sittings++, onkeydown: leaveOnEnter });

page.keys.add("Review", "N", "Write a note on the chosen crack, or else on the photograph", () => {
  if (page.chosen) return $("crack-note").focus();
  page.tools.pick("select");
  page.choose(null);
  $("note").focus();
});
EDIT_TITLES.note = (edit, numbers) => (numbers ? `Note on ${numbers}` : "Note");
