// Setting a photograph's scale, from a known length or a known rectangle.

// The lengths typed before, since one ruler or sheet serves a whole job.
const lastLengths = {};

/** `labels` maps the edit's lengths to what the form calls them. */
function scaleTool(title, labels) {
  return {
    adjustable: true,
    extras: () => ["points", "rectangle"].includes(page.photograph.scale_source) && editButton("Remove this scale", { kind: "scale" }),
    onDone(points) {
      const fields = Object.fromEntries(Object.entries(labels).map(([name, label]) => [name, [label, lastLengths[name]]]));
      page.card([cardHeader(title, () => page.tools.pick("select")), millimetreForm(fields, "Set", async (lengths) => {
        Object.assign(lastLengths, lengths);
        const saved = await page.edit({ kind: "scale", points: [...points], ...lengths });
        if (saved && page.tools.points === points) page.tools.pick("select");
      })]);
      focusFirstField($("task"));
    },
  };
}

page.tools.add("scale", {
  key: "S", label: "Scale", title: "Set the scale from two points", points: 2,
  icon: "M2 8h20v8H2zM7 8v4M12 8v3M17 8v4",
  hints: ["Click one end of a known length", "Click its other end", "Drag the points to adjust them, and type the length"],
  ...scaleTool("Known length", { length_mm: "From 1 to 2" }),
});

page.tools.add("rectangle", {
  key: "P", label: "Plane", title: "Set scale and perspective from a known rectangle", points: 4,
  icon: "M4 4l16 3v10L4 20z",
  hints: ["Click a corner of a known rectangle", ...Array(3).fill("Click the next corner, going round"),
    "Drag the corners to adjust them, and type the sides"],
  ...scaleTool("Known rectangle", { width_mm: "1 to 2", height_mm: "2 to 3" }),
});

EDIT_TITLES.scale = ({ description }) => (description ? sentence(description) : "Scale");
