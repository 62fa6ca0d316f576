// Keeping up with the server: the answers to edits, the schedule, other tabs, and a new run of predict.

const POLL_MS = 2500;
const DETAILS_KEPT = 8;

class Sync {
  constructor(page) {
    Object.assign(this, { page, cache: new Map(), redrawn: new Set(), revision: JOB.revision });
  }

  start() {
    this.fetchSchedule();
    this.page.on("open", (p) => p.failed || this.page.load(p).then(() => setTimeout(() => this.#follow()), () => {}));
    setInterval(() => document.hidden || this.poll(), POLL_MS);
    window.addEventListener("focus", () => this.poll());
  }

  details({ name, revision }) {
    if (this.cache.get(name)?.revision !== revision) {
      const details = request(photographPath(name)).then((answer) => answer.details);
      details.catch(() => this.cache.delete(name));
      this.#keep(name, revision, details);
    }
    return this.cache.get(name).details;
  }

  /** Take the server's word for a photograph, in place of what was shown in advance. */
  async settle(name, answer) {
    const { page } = this, { edits } = page, p = page.photographs.get(name), { sent } = edits;
    $("stage").classList.remove("loading");
    answer ??= await request(photographPath(name)).catch(() => null);
    if (!p || (sent !== edits.sent && edits.waiting.includes(name))) return;
    if (!answer) return page.drawCracks();
    const replaced = p.version !== answer.photograph.version;
    page.renew(answer.photograph);
    this.#keep(name, p.revision, Promise.resolve(answer.details));
    this.redrawn.add(p);
    page.drawEntry(p);
    this.fetchSchedule();
    if (answer.followers?.length) this.#tellOfFollowers(answer.followers);
    if (p !== page.photograph) return;
    if (replaced || p.failed) page.open(p);
    else page.setDetails(answer.details);
  }

  /** One request at a time. In a large job a pause follows each, so that edits do not wait behind them. */
  async fetchSchedule() {
    this.scheduleWanted = true;
    if (this.fetching) return;
    this.fetching = true;
    try {
      while (this.scheduleWanted) {
        this.scheduleWanted = false;
        const started = performance.now(), latest = await request("schedule");
        this.#warn("schedule", "");
        this.page.setSchedule(latest);
        this.#follow();
        await new Promise((done) => setTimeout(done, Math.min(POLL_MS, performance.now() - started)));
      }
    } catch (error) {
      this.scheduleWanted = true;
      if (!error.offline) this.#warn("schedule", `The totals cannot be worked out. ${error.message}`);
    } finally {
      this.fetching = false;
    }
  }

  /** Learn of whatever was changed but by this tab's edits. Call it after changing the job in another way. */
  async poll() {
    const { edits, drafts, photographs } = this.page, { sent } = edits, idle = () => sent === edits.sent && !edits.waiting.length;
    if (this.polling) return void (this.pollAgain = true);
    if (!idle()) return;
    this.polling = true;
    try {
      const { revision, revisions, refreshed, warnings } = await request("state");
      this.#warn("state", warnings.join(" "));
      if (drafts.faults.some(({ offline }) => offline)) drafts.send();
      if (refreshed && idle()) this.#redrawThumbnails();
      const same = revisions.length === photographs.size && revisions.every(([name, own]) => photographs.get(name)?.revision === own);
      if (revision !== this.revision || !same || this.scheduleWanted) this.fetchSchedule();
      this.revision = revision;
      if (same || !idle()) return;
      const answer = await request("photographs");
      if (idle()) this.#adopt(answer.photographs);
    } catch (error) {
      this.#warn("state", error.message);
    } finally {
      this.polling = false;
      if (this.pollAgain) queueMicrotask(() => this.poll());
      this.pollAgain = false;
    }
  }

  /** An edit can change other photographs of its surface: their cracks, or the scale that they are lent. */
  #follow() {
    const { page } = this, p = page.photograph, place = p && placeOf(p);
    if (page.edits.waiting.length || this.scheduleWanted) return;
    if (page.list.photographs.some((each) => placeOf(each) && placeOf(each).revision !== each.revision)) this.poll();
    else if (place && page.details && (page.details.mm_per_px ?? 0) !== (place.scale.mm_per_px ?? 0)) this.#remeasure(p);
  }

  #tellOfFollowers(names) {
    for (const name of names) this.cache.delete(name);
    toast(`The same was done in ${plural(names.length, "other view")} of it.`);
    this.poll();
  }

  async #remeasure(p) {
    const { details } = await request(photographPath(p.name)).catch(() => ({})), { page } = this;
    if (!details || p !== page.photograph || page.edits.waiting.length) return;
    this.#keep(p.name, p.revision, Promise.resolve(details));
    page.setDetails(details);
  }

  #troubles = {};

  /** Raise a standing trouble once, and withdraw it when it is over. */
  #warn(source, trouble) {
    if (trouble === (this.#troubles[source] ?? "")) return;
    if (trouble) alarm(trouble);
    else withdrawAlarm(this.#troubles[source]);
    this.#troubles[source] = trouble;
  }

  #keep(name, revision, details) {
    this.cache.delete(name);
    this.cache.set(name, { revision, details });
    if (this.cache.size > DETAILS_KEPT) this.cache.delete(this.cache.keys().next().value);
  }

  #adopt(photographs) {
    const { page } = this, p = page.photograph, before = { ...p };
    const revisions = new Map(page.list.photographs.map((each) => [each, each.revision]));
    page.setPhotographs(photographs);
    // The list keeps its order, unless photographs came or went.
    if (page.list.photographs.length === revisions.size && page.list.photographs.every((each) => revisions.has(each))) {
      const changed = page.list.photographs.filter((each) => revisions.get(each) !== each.revision);
      page.list.update(...changed);
      for (const each of changed) this.redrawn.add(each);
    } else page.list.draw();
    page.emit("entries");
    if (!page.photographs.has(p?.name)) return page.first() && page.open(page.first());
    if (p.revision === before.revision) return page.drawPhotograph();
    toast("This photograph was changed elsewhere.");
    if (p.version !== before.version || p.failed) page.open(p);
    else this.settle(p.name);
  }

  #redrawThumbnails() {
    for (const p of this.redrawn) {
      this.page.list.entries.get(p.name)?.querySelector("img")?.setAttribute("src", `${p.urls.thumbnail}?v=${p.revision}&drawn`);
    }
    this.redrawn.clear();
  }
}
