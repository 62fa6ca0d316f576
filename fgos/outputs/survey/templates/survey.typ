// Layout only. The words and figures come from pdf.py as strings, which are never markup.
#let d = json(bytes(sys.inputs.data))
#let (navy, muted, rule, pale, alarm) = (
  "#17324d", "#59636e", "#d3d9df", "#f2f5f8", "#b42318",
).map(rgb)
#let title = if d.details.title == "" { "Crack survey" } else { d.details.title }
#let small(body) = text(7pt, fill: muted, body)
#let clipped(name, most) = {
  let letters = name.clusters()
  if letters.len() > most { letters.slice(0, most - 1).join() + "…" } else { name }
}

#set document(title: title, author: (d.details.inspector,).filter(name => name != ""))
#set text(font: d.fonts, size: 8.5pt, lang: "en", region: "gb", ligatures: false)
#set par(leading: 0.62em, spacing: 1.05em)
#set page(
  width: d.page.at(0) * 1mm,
  height: d.page.at(1) * 1mm,
  margin: (x: 18mm, top: 22mm, bottom: 20mm),
  header: context if here().page() > 1 {
    small(clipped(title, 55))
    h(1fr)
    text(7pt, weight: "bold", fill: if d.draft { alarm } else { muted }, d.standing)
  },
  footer: context {
    line(length: 100%, stroke: 0.4pt + rule)
    v(-1mm)
    small(clipped((d.details.organisation, d.details.reference).filter(t => t != "").join("  ·  ", default: ""), 90))
    h(1fr)
    small[Page #counter(page).display() of #counter(page).final().first()]
  },
  foreground: if d.draft {
    rotate(-35deg, text(110pt, weight: "bold", fill: alarm.transparentize(92%))[DRAFT])
  },
)
#show heading.where(level: 1): set text(12.5pt, fill: navy)
#show heading.where(level: 1): set block(above: 8mm, below: 3.5mm)
#show heading.where(level: 2): set text(10pt, fill: navy)
#show raw: set text(6.5pt)
// A long file name has nowhere to break, and would run out of its cell.
#show regex("[!-~\p{Latin}\p{Cyrillic}\p{Greek}]{32,}"): run => {
  run.text.clusters().chunks(8).map(letters => box(letters.join())).join()
}

#let listing(columns, numeric, heads, rows, ..more) = table(
  columns: columns,
  align: (x, _) => if x in numeric { right } else { left },
  stroke: (_, y) => (bottom: if y == 0 { 0.7pt + navy } else { 0.4pt + rule }),
  inset: (x: 1.6mm, y: 1.6mm),
  table.header(..heads.map(head => text(7.5pt, weight: "bold", fill: navy, head))),
  ..rows.flatten(),
  ..more,
)
#let facts(pairs, width) = grid(
  columns: (width, 1fr),
  row-gutter: 2mm,
  ..pairs.map(((label, value)) => (text(fill: muted, label), align(left, value))).flatten(),
)
#let swatch(colour, label) = {
  box(width: 2.2mm, height: 2.2mm, radius: 0.5mm, fill: rgb(colour))
  h(1.5mm)
  label
}
#let state(p) = text(fill: if p.settled { muted } else { alarm }, p.state)
#let numbered = d.photographs.enumerate(start: 1)
#let target(number) = label("photograph-" + str(number))
#let page-of(number) = context link(target(number), str(locate(target(number)).page()))

// The first page: all that a client needs.
#block(width: 100%, fill: navy, inset: 7mm, radius: 1.2mm, {
  set text(fill: white)
  if d.details.organisation != "" { block(below: 4mm, text(9pt, d.details.organisation)) }
  block(below: 4.5mm, text(if title.len() > 60 { 14pt } else { 20pt }, weight: "bold", title))
  box(
    fill: if d.draft { alarm } else { white },
    inset: (x: 2.5mm, y: 1.6mm),
    radius: 0.8mm,
    text(8pt, weight: "bold", fill: if d.draft { white } else { navy }, d.standing),
  )
})
#v(2mm)
#let half = calc.ceil(d.facts.len() / 2)
#grid(
  columns: (1fr, 1fr),
  column-gutter: 6mm,
  facts(d.facts.slice(0, half), 31mm),
  facts(d.facts.slice(half), 31mm),
)

= Summary
#grid(
  columns: d.headlines.map(_ => 1fr),
  column-gutter: 2.5mm,
  fill: pale,
  inset: (x: 3mm, y: 3.2mm),
  ..d.headlines.map(((figure, caption)) => stack(
    spacing: 2.2mm,
    text(12.5pt, weight: "bold", fill: navy, figure),
    small(caption),
  )),
)
#d.summary

#d.details.remarks

= Length by class
#d.scheme
#listing(
  (1.1fr, 1.3fr, auto, auto, 42mm),
  (2, 3),
  ("Class", "Width", "Cracks", "Length (m)", ""),
  d.totals.map(t => (
    swatch(t.colour, t.label),
    t.widths,
    t.cracks,
    t.length,
    rect(width: t.share * 100%, height: 2.2mm, fill: rgb(t.colour)),
  )),
  ..("Total", "", ..d.total, "").map(strong),
)

#block(breakable: false, above: 9mm)[
  = Sign-off
  #if d.draft [
    This draft is not for signature. It includes findings that no person has reviewed.
  ] else [
    #if d.issued [
      I have reviewed this record. It is to be read with the method and limits at its end.
    ] else [This copy has not been issued. Sign only a numbered revision.]
    #v(7mm)
    #grid(
      columns: (1.3fr, 1.3fr, 0.8fr),
      column-gutter: 6mm,
      inset: (y: 1.6mm),
      stroke: (_, y) => if y == 1 { (top: 0.5pt + navy) },
      d.details.inspector, [], [],
      small[Inspector], small[Signature], small[Date],
    )
  ]
]

#pagebreak(weak: true)
#let open = numbered.filter(((_, p)) => p.attention != ())
#if open != () [
  = Needing attention
  #listing(
    (9mm, 1fr, 2.2fr, 12mm),
    (0, 3),
    ("No.", "Photograph", "What", "Page"),
    open.map(((n, p)) => (str(n), p.name, p.attention.join("\n"), page-of(n))),
  )
]

= Register of photographs
#listing(
  (9mm, 1fr, auto, auto, auto, auto, 12mm),
  (0, 3, 4, 5, 6),
  ("No.", "Photograph", "Review", "Cracks", "Length", "Widest", "Page"),
  numbered.map(((n, p)) => (str(n), p.name, state(p), p.cracks, p.length, p.widest, page-of(n))),
)

#let picture(f) = {
  let mm(point) = point.map(value => value * 1mm)
  let (width, height) = mm(f.size)
  box(width: width, height: height, {
    image(f.file, width: width, height: height, fit: "stretch")
    for each in f.labels {
      for stroke in (0.45mm + white, 0.15mm + black) {
        place(top + left, line(start: mm(each.on), end: mm(each.at), stroke: stroke))
      }
    }
    for each in f.labels {
      let ((x, y), (w, h)) = (mm(each.at), mm(each.size))
      place(top + left, dx: x - w / 2, dy: y - h / 2, box(
        width: w,
        height: h,
        radius: 0.8mm,
        fill: rgb(each.colour),
        stroke: 0.2mm + white,
        align(center + horizon, text(6.5pt, weight: "bold", fill: white, each.text)),
      ))
    }
  })
}

= Photographs
#block(sticky: true, small[
  Cracks have the colour of their class, and doubtful pieces are blue. A yellow line shows
  what the scale was taken from. Beside a width, G marks a gauge reading, and M the width of a mask.
])
#for (n, p) in numbered {
  block(breakable: false, above: 7mm, width: 100%, sticky: p.rows != (), {
    grid(
      columns: (1fr, auto),
      align: (left + bottom, right + bottom),
      inset: (bottom: 1.8mm),
      stroke: (bottom: 0.7pt + navy),
      [#heading(level: 2)[#n. #p.name] #target(n)], pad(left: 4mm, state(p)),
    )
    if p.figure != none and p.figure.large { align(center, picture(p.figure)) }
    // A long note must be able to run on to the next page.
    let brief = p.facts.filter(((_, value)) => value.len() <= 600 and value.split("\n").len() < 8)
    if p.figure == none or p.figure.large { facts(brief, 19mm) } else {
      grid(columns: (62mm, 1fr), picture(p.figure), facts(brief, 19mm))
    }
  })
  let long = p.facts.filter(((_, value)) => value.len() > 600 or value.split("\n").len() >= 8)
  if long != () { facts(long, 19mm) }
  if p.rows != () {
    set text(7.5pt)
    listing(
      (13mm, 22mm, 32mm, 5mm, 34mm, 1fr),
      (0, 1, 2),
      ("Crack", "Length", "Width", "", "Class", "Remarks"),
      p.rows.map(r => (r.number, r.length, r.width, r.mark, swatch(r.colour, r.class), r.text)),
    )
  }
}

#pagebreak(weak: true)
= Method
#for (head, body) in d.method [*#head.* #body #parbreak()]

= Limits
#list(spacing: 2.2mm, ..d.limits)

#let digest(value) = if value == "" { small[not read] } else {
  box(text(6.5pt, font: "DejaVu Sans Mono", value))
}
#if d.weights != () [
  = Weights and their terms
  #for each in d.weights {
    block(breakable: false, below: 5mm, facts(
      (
        ("Weights", each.name),
        ("Photographs", str(each.photographs)),
        ("Terms", each.terms),
        ("SHA-256", digest(each.sha256)),
        ("Settings", each.settings),
      ),
      24mm,
    ))
  }
]

= File hashes
#block(sticky: true)[These identify the files that this record was made from, and those that go with it.]
#listing(
  (9mm, 1fr, 93mm),
  (0,),
  ("No.", "File", "SHA-256"),
  numbered.map(((n, p)) => p.hashes.map(((name, value)) => (str(n), name, digest(value))))
    + d.companions.map(((name, value)) => ("", name, digest(value))),
)
