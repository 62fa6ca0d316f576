// Lengths arrive in millimetres from the marker's top left corner. All print stays inside the card,
// because that is what marker_paper.py leaves out when the sheet cannot be told from the wall.
#let d = json(bytes(sys.inputs.data))
#let (x0, y0, x1, y1) = d.card
#let (bar-top, bar-height) = d.bar
#set document(title: "Marker " + str(d.id) + ", " + d.size_text + " mm")
#set page(width: d.page.at(0) * 1mm, height: d.page.at(1) * 1mm, margin: 0mm, fill: white)
#set text(font: d.fonts, size: 6.5pt)

#let at(x, y, body) = place(
  dx: ((d.page.at(0) - x0 - x1) / 2 + x) * 1mm,
  dy: ((d.page.at(1) - y0 - y1) / 2 + y) * 1mm,
  body,
)
#let centred(x, y, body) = at(x - 60, y, box(width: 120mm, align(center, body)))

// One path, so that no seam shows between cells.
#let cell = d.size / 6 * 1mm
#at(0, 0, curve(fill: black, stroke: none, ..d.black.map(((row, column)) => (
  curve.move((column * cell, row * cell)),
  curve.line((cell, 0mm), relative: true),
  curve.line((0mm, cell), relative: true),
  curve.line((-cell, 0mm), relative: true),
  curve.close(),
)).flatten()))

#let zero = (d.size - d.ruler) / 2
#let under = bar-top + bar-height
#at(zero, bar-top, rect(width: d.ruler * 1mm, height: bar-height * 1mm, fill: black))
#for tick in range(d.ruler + 1) {
  let reach = if calc.rem(tick, 10) == 0 { 4 } else if calc.rem(tick, 5) == 0 { 3 } else { 2 }
  at(zero + tick, bar-top, line(angle: 90deg, length: (bar-height + reach) * 1mm, stroke: 0.15mm))
  if reach == 4 { centred(zero + tick, under + 5, str(tick)) }
}

#centred(d.size / 2, under + 10)[
  #text(8pt, weight: "bold")[Marker #d.id, #d.size_text mm] #h(3mm) ArUco DICT\_4X4\_50 #h(3mm)
  #raw("fgos predict --marker-mm " + d.size_text) \
  Print at 100% (actual size) on matt paper. The ruler must be #d.ruler mm long. \
  Fix it flat on the surface, beside the crack. Keep the white border round the marker.
]

// Where to cut. A whole frame would pass for the edge of the paper.
#if x1 - x0 < d.page.at(0) - 16 {
  for (x, dx) in ((x0, 3mm), (x1, -3mm)) {
    for (y, dy) in ((y0, 3mm), (y1, -3mm)) {
      at(x, y, line(end: (dx, 0mm), stroke: 0.15mm + gray))
      at(x, y, line(end: (0mm, dy), stroke: 0.15mm + gray))
    }
  }
}
