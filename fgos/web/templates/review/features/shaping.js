// The tools that change the mask: tracing, cutting, and leaving areas out.

/** Have the photograph decoded while the user aims. A fault shows when the tool is used. */
const decodeAhead = () => request(photographPath(page.photograph.name, "/pixels")).catch(() => {});

/** A button for a tool's hint, which makes an edit and puts the tool down. */
const editButton = (label, edit) => button(label, () => {
  page.edit(edit);
  page.tools.pick("select");
});

page.tools.add("trace", {
  key: "T", label: "Trace", title: "Trace a missed crack", points: 2,
  icon: "M6 18l3-5 4 1 2-5 3-3M2.5 19.5a2 2 0 1 0 4 0a2 2 0 1 0-4 0M17.5 4.5a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
  hints: ["Click one end of the missed crack", "Click its other end"],
  onPick: decodeAhead,
  onDone: (points) => page.edit({ kind: "trace", points }),
});

page.tools.add("cut", {
  key: "C", label: "Cut", title: "Cut a crack in two", points: 2,
  icon: "M8 16L18 3M16 16L6 3M3.5 18a2.7 2.7 0 1 0 5.4 0a2.7 2.7 0 1 0-5.4 0M15 18a2.7 2.7 0 1 0 5.4 0a2.7 2.7 0 1 0-5.4 0",
  hints: ["Click a crack to cut it there, or beside it to draw a line across", "Click the other end of the line"],
  isEnough: (point) => page.drawing.crackAt(point, 5),
  onDone: (points) => page.edit({ kind: "cut", points }),
});

page.tools.add("outline", {
  key: "O", label: "Outline", title: "Outline the surface, leaving out the rest", polygon: true,
  icon: "M4 8l9-5 8 6-3 11-12-1z",
  hints: ["Click the corners of the surface. All outside is left out"],
  extras: () => page.details?.outline && editButton("Remove the outline", { kind: "outline", points: [] }),
  onDone: (points) => page.edit({ kind: "outline", points }),
});

page.tools.add("exclude", {
  key: "E", label: "Exclude", title: "Leave out an area", polygon: true,
  icon: "M4 4h16v16H4zM4 12l8-8M4 20L20 4M12 20l8-8",
  hints: ["Click the corners of the area to leave out"],
  onDone: (points) => page.edit({ kind: "exclude", points }),
});

Object.assign(EDIT_TITLES, {
  trace: () => "Traced a crack",
  cut: () => "Cut",
  outline: ({ points }) => (points?.length ? "Outline of the surface" : "Outline removed"),
  exclude: () => "Area left out",
  mask: () => "Mask corrected in an editor",
});
