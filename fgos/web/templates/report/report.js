// report.html, which reads its folder through script tags: a page opened from a file may not fetch.

// Up to this many photographs, the browser's own Print command finds the sheets complete.
const COMPLETED_UNASKED = 50;
const received = new Map();

// Called by the script that holds a photograph's details.
function receiveDetails(details) {
  received.set(document.currentScript, details);
}

const noteOf = (p) => p.note && pairs([["Note", html("span", { style: "white-space: pre-wrap" }, p.note)]]);

class Report extends Page {
  constructor() {
    super({
      reviewing: false,
      defaults: { rank: "length", doubtful: "0" },
      columns: ["crack", "length", "longest_path", "width_median", "width_p95", "width_max", "area",
        "orientation", "branches", "confidence", "remarks"],
    });
    this.start();
    const sheets = new Sheets(this.list.photographs, this.load);
    if (this.photographs.size <= COMPLETED_UNASKED) sheets.complete();
    $("print").onclick = () => sheets.print();
    listenForKeys({ ...this.keys(), "Ctrl+P": () => sheets.print() });
  }

  load({ urls, revision }) {
    return new Promise((resolve, reject) => {
      const settle = () => {
        if (received.has(script)) resolve(received.get(script));
        else reject(new Error(`${decodeURIComponent(urls.details)} is missing or damaged. Keep the report folder beside this page.`));
        received.delete(script);
        script.remove();
      };
      const script = html("script", { src: `${urls.details}?v=${revision}`, onload: settle, onerror: settle });
      document.body.append(script);
    });
  }

  drawPhotograph() {
    super.drawPhotograph();
    const p = this.photograph;
    if (!p) return;
    fill($("facts"), {}, noteOf(p));
    $("files").hidden = p.status === "failed";
    for (const kind of ["overlay", "mask"]) fill($(`${kind}-link`), { href: p.urls[kind] });
  }

  drawChosen() {
    const piece = this.chosen;
    super.drawChosen(piece && [
      notice("quiet", `Longest path ${amount(piece, "longest_path")}, area ${amount(piece, "area")}, `,
        `at ${Math.round(piece.orientation_deg) % 180}°, in ${piece.branches} branch${piece.branches === 1 ? "" : "es"}`,
        known(piece.confidence) && `, confidence ${piece.confidence.toFixed(2)}`, "."),
      noteOf(piece),
    ]);
  }
}

const page = new Report();
