// A crack's stretches, each in the colour of what happened to it.

// The quiet ones are dotted and the others translucent, so that the crack can be seen to blink beneath.
const STRETCHES = {
  same: { colour: "#ffffff", words: "Unchanged", quiet: true },
  unclear: { colour: "#ffb000", quiet: true },
  unseen: { colour: "#ffb000", words: "Not seen", quiet: true },
  lost: { colour: "#3ee08f", words: "Gone" },
  narrower: { colour: "#38c6ff", words: "Narrower" },
  wider: { colour: "#ff4d3d", words: "Wider" },
  added: { colour: "#ff5ce1", words: "New" },
};

const colourKeys = () => Object.values(STRETCHES).reverse().map(({ colour, words }) =>
  words && html("span", {}, html("i", { style: `background: ${colour}` }), words));

/** A crack of a pair's script, with what the viewer and the table need. Its number goes beside what changed. */
function placedCrack(crack, pair) {
  const centrelines = Object.values(crack.lines).flat();
  const changed = Object.entries(crack.lines).flatMap(([state, lines]) => (STRETCHES[state].quiet ? [] : lines));
  const longest = (changed.length ? changed : centrelines).reduce((a, b) => (b.length > a.length ? b : a), []);
  // One that lies outside the pictures has no line, and is framed by all of them.
  const box = L.bounds(longest.length ? centrelines.flat() : [[0, 0], [pair.image_width_px, pair.image_height_px]]);
  const [x_px, y_px] = longest[longest.length >> 1] ?? [-1e6, -1e6];
  return {
    ...crack, centrelines, x_px, y_px,
    left_px: box.min.x, top_px: box.min.y, right_px: box.max.x, bottom_px: box.max.y,
    precedence: Math.max(1, JOB.changes.indexOf(crack.change)), // new and grown together
    unnumbered: !hasChanged(crack),
  };
}

class StretchDrawing extends Drawing {
  shape(crack, options) {
    const states = Object.keys(STRETCHES).filter((state) => crack.lines[state]);
    return L.layerGroup(states.map((state) =>
      L.polyline(crack.lines[state].map((line) => line.map(toMap)), { ...options, state })));
  }

  restyle(crack, shape) {
    const chosen = this.selection.has(crack), picked = chosen || crack === this.hovered;
    const faded = this.selection.size > 0 && !picked ? 0.45 : 1;
    shape.eachLayer((line) => {
      const { colour, quiet } = STRETCHES[line.options.state];
      const style = quiet ? { weight: picked ? 4 : 2, opacity: faded, dashArray: "1 7" } : { weight: picked ? 13 : 9, opacity: 0.55 * faded };
      line.setStyle({ color: colour, ...style });
    });
  }
}
