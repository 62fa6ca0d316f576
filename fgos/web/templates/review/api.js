// Talking to the server, and telling the user when that fails.

const photographPath = (name, rest = "") => `photographs/${encodeURIComponent(name)}${rest}`;
const REFUSED = 422;
// A request up to this size is sent even as the tab closes.
const KEPT_ALIVE_LETTERS = 12_000;

/** GET, or POST if there is a body. Any failure is an Error whose message can be shown. It is `offline` if the
 * server was not reached, and `refused` if the request made no sense, as a cut that crosses no crack. */
async function request(path, content) {
  const body = content && JSON.stringify(content), headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", body, keepalive: body.length < KEPT_ALIVE_LETTERS } : {};
  const response = await fetch(`api/${path}`, { headers, ...options }).catch(() => {
    throw Object.assign(new Error("The app has been stopped. Everything saved so far is kept."), { offline: true });
  });
  if (response.status === 403) throw new Error("The app was started again since this tab was opened. Go on in its new tab.");
  const answer = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  await betweenClicks();
  if (!response.ok) throw Object.assign(new Error(answer.error), { refused: response.status === REFUSED });
  return answer;
}

/** The content of a file that the user chose, in base64. */
const base64Of = (file) => new Promise((resolve, reject) => {
  const reader = Object.assign(new FileReader(), {
    onload: () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1)),
    onerror: () => reject(new Error(`${file.name} cannot be read.`)),
  });
  reader.readAsDataURL(file);
});

const LONGEST_CLICK_MS = 1000;
let pressed = null;
window.addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("button, tr")) return;
  pressed = new Promise((released) => {
    setTimeout(released, LONGEST_CLICK_MS);
    for (const type of ["pointerup", "pointercancel"]) window.addEventListener(type, () => setTimeout(released), { once: true });
  });
}, true);

/** Awaited before drawing an answer: a button that is replaced while it is pressed would lose its click. */
const betweenClicks = () => pressed;

const TOAST_MS = 4000;
let toastTimer;

/** A message that goes by itself. */
function toast(...content) {
  put($("toast"), ...content);
  $("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), Math.max(TOAST_MS, 70 * $("toast").textContent.length));
}

/** A message that stays until it is dismissed, or with no text is withdrawn. */
function alarm(text) {
  $("alarm").hidden = !text;
  put($("alarm"), html("span", {}, text), button("Dismiss", () => alarm(), { class: "link" }));
}

/** Withdraw this message, but not one that has taken its place. */
function withdrawAlarm(text) {
  if ($("alarm").firstChild?.textContent === text) alarm();
}

/** Resolves to whether the user agreed to the `action`. */
function ask(question, action) {
  $("question-text").textContent = question;
  $("question-yes").textContent = action;
  $("question").returnValue = "";
  $("question").showModal();
  return new Promise((resolve) => ($("question").onclose = () => resolve($("question").returnValue === "yes")));
}
