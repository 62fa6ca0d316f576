// Marking a photograph and moving on, and how far the review has come.

/** Emits "finished" when the last photograph gets its verdict. */
function judge(review) {
  const p = page.photograph;
  if (!p || p.failed) return;
  const wasLast = toReview(p) && page.list.photographs.filter(toReview).length === 1, before = p.review;
  if (before !== review) {
    page.edit({ kind: "status", status: review }).then((saved) => saved || page.drawEntry(Object.assign(p, { review: before })));
  }
  page.drawEntry(Object.assign(p, { review }));
  if (review === "unreviewed") return;
  toast(html("span", {}, html("bdi", {}, p.image), `: ${REVIEWS[review].title.toLowerCase()}`), before !== review && undoLink());
  const next = page.nextToReview() ?? page.list.beside(1);
  if (wasLast) page.emit("finished");
  else if (next) page.open(next);
}

const LOOK_MS = 400;
let looking = false;

/** The same button then stands under the pointer for the next photograph, which must first have been seen. */
function judgeByClick(review) {
  looking = true;
  judge(review);
  requestAnimationFrame(() => setTimeout(() => {
    looking = false;
    drawVerdicts();
  }, LOOK_MS));
}

function drawVerdicts() {
  for (const each of $("verdicts").children) each.disabled = looking || !(page.details || page.fault);
}

function drawProgress() {
  const all = page.list.photographs.filter((p) => !p.failed), done = all.filter((p) => !toReview(p));
  $("done").textContent = `${WHOLE.format(done.length)} of ${WHOLE.format(all.length)} reviewed`;
  put(fill($("bar"), { "aria-valuenow": done.length, "aria-valuemax": all.length }),
    Object.entries(REVIEWS).map(([review, { kind, title }]) => {
      const count = done.filter((p) => p.review === review).length;
      return html("span", { class: kind, title: `${title}: ${count}`, style: `width: ${(100 * count) / all.length}%` });
    }));
}

EDIT_TITLES.status = ({ status }) => REVIEWS[status].title;
page.keys.add("Review", "A", "Accept, and move on", once(() => judge("accepted")));
page.keys.add("Review", "F", "Free of cracks, and move on", once(() => judge("free of cracks")));
page.keys.add("Review", "R", "To be retaken, and move on", once(() => judge("retake")));
page.keys.add("Review", "U", "Back to not reviewed", once(() => judge("unreviewed")));
for (const each of $("verdicts").children) each.onclick = () => judgeByClick(each.dataset.review);
page.on("entries", drawProgress);
page.on("photograph", drawVerdicts);
page.notices.push((p) => p.review === "free of cracks" && page.details?.rejected.length > 0 &&
  notice("quiet", `${plural(page.details.rejected.length, "detection")} rejected with it.`));
