// Talking to the server, and telling the user when that fails.

const photographPath = (name, rest = "") => `photographs/${encodeURIComponent(name)}${rest}`;

/** GET, or POST if there is a body. Any failure is an Error whose message can be shown. */
async function request(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", body: JSON.stringify(body), keepalive: body.kind === "note" } : {};
  const response = await fetch(`api/${path}`, { headers, ...options }).catch(() => {
    throw new Error("fgos review is not running. Start it again: everything saved so far is kept.");
  });
  if (response.status === 403) throw new Error("The app was started again since this tab was opened. Go on in its new tab.");
  const content = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (!response.ok) throw new Error(content.error);
  return content;
}

let toastTimer;

/** A message that goes by itself. */
function toast(...content) {
  put($("toast"), ...content);
  $("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 4000);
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
