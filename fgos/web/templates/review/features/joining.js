// Joining two surfaces, by clicking the same spots in a photograph of each.

const LEAST_PAIRS = 2;

/** One of the two photographs, and the spots that were clicked in it. */
class JoinSide {
  points = [];
  choice = html("select", {});

  constructor(label, { onChoose, onClick, onChange }) {
    this.onChange = onChange;
    this.board = new Board((point) => onClick(this, point));
    this.board.node.classList.add("marking");
    this.choice.onchange = () => onChoose(page.photographs.get(this.choice.value));
    this.node = html("div", { class: "side" }, labelled(label, this.choice), this.board.node);
  }

  show(photograph, among) {
    Object.assign(this, { photograph, points: [] });
    offer(this.choice, among.map((p) => [p.name, `${p.image} (${placeOf(p).surface})`]), photograph.name);
  }

  draw(hint) {
    const { board, points, photograph: p } = this;
    board.show(`${p.urls.preview}?v=${p.version}`, [p.image_width_px, p.image_height_px]);
    put(board.hint, hint);
    points.forEach((point, index) => board.addPoint(point, "handle", html("span", {}, index + 1), (moved) => {
      if (board.contains(moved)) points[index] = moved;
      this.onChange();
    }));
  }
}

class Joiner {
  /** The sides, in the order of the clicks on them. */
  clicks = [];
  back = button("Take back a point", () => this.#takeBack(), { "data-repeats": "" });
  join = button("Join", () => this.#join(), { id: "join", class: "primary" });

  /** `onEnd(name)` hears of a photograph of the joined surface, or with no name that the user gave up. */
  constructor(onEnd) {
    const listeners = { onClick: (side, point) => this.#place(side, point), onChange: () => this.#draw() };
    this.onEnd = onEnd;
    this.sides = [
      new JoinSide("This photograph", { ...listeners, onChoose: (p) => this.start(p, this.sides[1].photograph) }),
      new JoinSide("overlaps this one, of another surface", { ...listeners, onChoose: (p) => this.start(this.sides[0].photograph, p) }),
    ];
    this.node = html("div", { id: "joiner" }, this.sides.map(({ node }) => node), html("div", { class: "row" },
      notice("quiet", "Click the same spot in both. Two spots far apart will do, and four allow for a tilt. Scroll to zoom, and drag a point to adjust it."),
      this.back, button("Cancel", () => onEnd()), this.join));
  }

  start(first, wanted) {
    const all = placed(), others = all.filter((p) => placeOf(p).surface !== placeOf(first).surface);
    // Photographs that overlap were mostly taken one after the other.
    const second = others.includes(wanted) ? wanted : others.find((p) => BY_NAME(p.image, first.image) > 0) ?? others.at(-1);
    this.node.hidden = false;
    this.clicks = [];
    this.sides[0].show(first, all);
    this.sides[1].show(second, others);
    this.#draw();
  }

  #other(side) {
    return this.sides.find((each) => each !== side);
  }

  /** A side gets no more than one spot ahead of the other: a further click moves that spot. */
  #place(side, point) {
    if (side.points.length > this.#other(side).points.length) side.points.pop();
    else this.clicks.push(side);
    side.points.push(point);
    this.#draw();
  }

  #takeBack() {
    this.clicks.pop().points.pop();
    this.#draw();
  }

  #draw() {
    const [first, second] = this.sides.map(({ points }) => points.length);
    for (const side of this.sides) {
      const count = side.points.length, behind = count < this.#other(side).points.length;
      const leads = side === this.sides[0] && first === second && count < LEAST_PAIRS;
      side.draw(behind ? `Click spot ${count + 1} here too` : leads && (count ? "Click another spot, far from the first" : "Click a spot that both show"));
    }
    this.back.disabled = !this.clicks.length;
    this.join.disabled = first !== second || first < LEAST_PAIRS;
  }

  #join() {
    const [one, other] = this.sides, [first, second] = this.sides.map(({ photograph }) => photograph.name);
    const points = one.points.map((point, index) => [point, other.points[index]]);
    site.work("Joining…", async () => {
      await request("surfaces/join", { first, second, points });
      this.onEnd(first);
      return notice("good", "Joined ", imageOf(first), " and ", imageOf(second), ". Check on the map that they meet.");
    });
  }
}
