// Showing one visit's picture or the other's, or each in turn.

const BLINK_MS = 700;

class Blinker {
  constructor(page) {
    this.page = page;
    page.viewer.map.createPane("later").style.zIndex = 110;
    const actions = {
      before: ["B", "Hold the earlier picture", () => this.#set(false, true)],
      after: ["A", "Hold the later picture", () => this.#set(false, false)],
      blink: ["Space", "Start or stop blinking", () => this.#set(!$("blinking").checked, this.earlier)],
    };
    for (const [id, [key, meaning, action]] of Object.entries(actions)) {
      $(id).onclick = action;
      page.keys.add("Blink", key, meaning, once(action));
    }
    page.on("open", (pair) => {
      if (!pair.failed) page.viewer.addPicture(pair.urls.later, "later");
      this.#run();
    });
    page.on("photograph", () => this.#show(this.earlier));
  }

  #set(blinking, earlier) {
    $("blinking").checked = blinking;
    $("holding-earlier").checked = earlier && !blinking;
    $("blinking").dispatchEvent(new Event("change"));
    this.#run();
  }

  #run() {
    clearInterval(this.timer);
    const blinking = $("blinking").checked;
    if (blinking) this.timer = setInterval(() => this.#show(!this.earlier), BLINK_MS);
    fill($("blink"), { "aria-pressed": blinking });
    this.#show($("holding-earlier").checked);
  }

  #show(earlier = false) {
    const { photograph, missing } = this.page, url = photograph.urls[earlier ? "preview" : "later"];
    this.earlier = earlier;
    $("stage").classList.toggle("earlier", earlier);
    fill($("before"), { "aria-pressed": earlier });
    fill($("after"), { "aria-pressed": !earlier });
    $("lacking").hidden = !missing.has(url);
    $("lacking").textContent = `The ${earlier ? "earlier" : "later"} picture, ${url}, is missing.`;
  }
}
