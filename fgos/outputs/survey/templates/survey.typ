// Layout only. The words and figures come as strings, which are never markup. See blocks.py.
#let d = json("data.json")
#let (navy, muted, rule, pale, alarm) = (
  "#17324d", "#59636e", "#d3d9df", "#f2f5f8", "#b42318",
).map(rgb)
#let small(body) = text(7pt, fill: muted, body)
#let mm(values) = values.map(value => value * 1mm)
#let clipped(name, most) = {
  let letters = name.clusters()
  if letters.len() > most { letters.slice(0, most - 1).join() + "…" } else { name }
}
// DRAFT as strokes: as text, its letters would get among the words of whoever searches or copies.
#let watermark = bytes(
  "<svg xmlns='http://www.w3.org/2000/svg' viewBox='-2 -2 70 18'><path fill='none' stroke='#b42318'"
    + " opacity='0.08' stroke-width='2.4' stroke-linejoin='round' stroke-linecap='round' d='"
    + "M0 0h3a7 7 0 0 1 0 14H0z M15 14V0h5a4 4 0 0 1 0 8h-5m5 0 4 6 M28 14l6-14 6 14m-10-4h8"
    + " M45 14V0h8m-8 7h7 M56 0h10m-5 0v14'/></svg>",
)
#let text-width = d.page.at(0) * 1mm - 36mm

#set document(title: d.title, author: (d.author,).filter(name => name != ""))
#set text(font: d.fonts, size: 8.5pt, lang: "en", region: "gb", ligatures: false)
#set par(leading: 0.62em, spacing: 1.05em)
#set page(
  width: d.page.at(0) * 1mm,
  height: d.page.at(1) * 1mm,
  margin: (x: 18mm, top: 19mm, bottom: 19mm),
  header: context if d.pages_before + here().page() > 1 {
    small(clipped(d.title, 55))
    h(1fr)
    text(7pt, weight: "bold", fill: if d.draft { alarm } else { muted }, d.standing)
  },
  footer: context {
    line(length: 100%, stroke: 0.4pt + rule)
    v(-1mm)
    small(clipped((d.organisation, d.reference).filter(t => t != "").join("  ·  ", default: ""), 90))
    h(1fr)
    let page = d.pages_before + here().page()
    small(if d.whole [Page #page of #counter(std.page).final().first()] else [Page #page])
  },
  foreground: if d.draft {
    rotate(-35deg, image(watermark, width: 150mm))
  },
)
#show heading.where(level: 1): set text(12pt, fill: navy)
#show heading.where(level: 1): set block(above: 7mm, below: 3.5mm)
#show heading.where(level: 2): set text(9.5pt, fill: navy)
#show heading.where(level: 2): set block(above: 5mm, below: 2.5mm)
// A long file name has nowhere to break, and would run out of its cell.
#show regex("[!-~\p{Latin}\p{Cyrillic}\p{Greek}]{24,}"): run => {
  run.text.clusters().chunks(8).map(letters => box(letters.join())).join()
}

#let cell(c) = if type(c) == str { c } else if c.style == "swatch" {
  box(width: 2mm, height: 2mm, radius: 0.4mm, fill: rgb(c.colour))
  h(1.4mm)
  c.text
} else if c.style == "digest" {
  text(6.2pt, font: "DejaVu Sans Mono", c.text)
} else {
  text(weight: "bold", fill: if c.style == "alarm" { alarm } else { black }, c.text)
}

#let facts(pairs, width) = grid(
  columns: (width, 1fr),
  row-gutter: 2mm,
  ..pairs.map(((label, value)) => (text(fill: muted, label), align(left, cell(value)))).flatten(),
)

#let picture(f) = {
  let (width, height) = mm(f.size)
  let layer(suffix) = image(f.file + suffix, width: width, height: height, fit: "stretch")
  box(width: width, height: height, stroke: 0.4pt + rule, clip: true, {
    place(top + left, layer(".jpg"))
    place(top + left, layer(".svg"))
    for each in f.labels {
      let ((x, y), (w, h)) = (mm(each.at), mm(each.size))
      place(top + left, dx: x - w / 2, dy: y - h / 2, box(
        width: w,
        height: h,
        radius: 0.7mm,
        fill: rgb(each.colour),
        stroke: 0.2mm + white,
        align(center + horizon, text(6pt, weight: "bold", fill: rgb(each.ink), each.text)),
      ))
    }
  })
}

#let scale-bar(bar) = block(above: 1.6mm, {
  for fill in (black, white, black, white) {
    box(width: bar.width * 1mm / 4, height: 1.4mm, fill: fill, stroke: 0.4pt)
  }
  h(1.5mm)
  text(7pt, bar.text)
})

#let cover(b) = {
  grid(
    columns: (1fr, auto),
    align: (left + bottom, right + horizon),
    inset: (x, _) => (bottom: 4mm, left: x * 8mm),
    stroke: (bottom: 1.6pt + navy),
    {
      if d.organisation != "" { block(below: 3.5mm, text(9.5pt, fill: muted, d.organisation)) }
      let size = if d.title.len() > 36 { 15pt } else { 21pt }
      block(below: 4mm, text(size, weight: "bold", fill: navy, d.title))
      box(
        fill: if d.draft { alarm } else { navy },
        inset: (x: 2.5mm, y: 1.6mm),
        radius: 0.8mm,
        text(8pt, weight: "bold", fill: white, d.standing),
      )
    },
    if b.logo {
      context {
        let natural = measure(image("logo.png", height: 20mm))
        image("logo.png", width: calc.min(natural.width, 52mm))
      }
    },
  )
  let half = calc.ceil(b.facts.len() / 2)
  grid(
    columns: (1fr, 1fr),
    column-gutter: 6mm,
    facts(b.facts.slice(0, half), 30mm), facts(b.facts.slice(half), 30mm),
  )
  if b.terms != "" {
    let colour = if b.restricted { alarm } else { muted }
    block(width: 100%, inset: (left: 2.5mm, y: 1mm), stroke: (left: 1.6pt + colour), {
      text(7.5pt, fill: colour, b.terms)
    })
  }
}

#let sign-off(b) = block(breakable: false, above: 6mm, width: 100%, {
  if d.draft [
    This draft is not for signature. Its review is not complete.
  ] else if not b.issued [
    This copy has not been issued. Sign only a numbered revision.
  ] else {
    [I have reviewed this record. It is to be read with its method and limits.]
    v(5mm)
    grid(
      columns: (1.3fr, 1.3fr, 0.8fr),
      column-gutter: 6mm,
      inset: (y: 1.6mm),
      stroke: (_, y) => if y == 1 { (top: 0.5pt + navy) },
      d.author, [], [],
      small[Inspector], small[Signature], small[Date],
    )
  }
})

#let listing(b) = {
  set text(7.5pt)
  let width(layout) = {
    let number = float(layout.trim(">").trim("fr"))
    if layout.ends-with("fr") { number * 1fr } else { number * 1mm }
  }
  table(
    columns: b.layouts.map(width),
    align: b.layouts.map(layout => if layout.starts-with(">") { right } else { left }),
    stroke: (_, y) => (bottom: if y == 0 { 0.7pt + navy } else { 0.4pt + rule }),
    inset: b.layouts.map(layout => (left: 1.5mm, right: if layout.starts-with(">") { 3mm } else { 1mm }, y: 1.3mm)),
    table.header(..b.heads.map(head => text(7pt, weight: "bold", fill: navy, head))),
    ..b.cells.map(cell),
  )
}

#let map(b) = block(breakable: false, above: if "title" in b { 7mm } else { 2mm }, width: 100%, {
  if "title" in b {
    block(width: 100%, below: 2.5mm, inset: (bottom: 1.8mm), stroke: (bottom: 0.7pt + navy), {
      heading(level: 2, b.title)
    })
  }
  let shown = {
    block(picture(b.figure))
    if "bar" in b.figure { scale-bar(b.figure.bar) }
  }
  set text(7.5pt)
  let width = b.figure.size.at(0) * 1mm
  if b.pairs == () { align(center, shown) } else if "beside" in b {
    grid(columns: (width, 1fr), column-gutter: 4mm, shown, facts(b.pairs, 20mm) + listing(b.beside))
  } else if text-width - width > 34mm {
    let pairs = b.pairs.map(((label, value)) => [#small(label) \ #cell(value)])
    grid(columns: (width, 1fr), column-gutter: 4mm, shown, stack(spacing: 3.2mm, ..pairs))
  } else {
    shown
    facts(b.pairs, 20mm)
  }
})

#let layouts = (
  cover: cover,
  sign-off: sign-off,
  map: map,
  table: listing,
  heading: b => heading(level: b.level, b.text),
  paragraph: b => par[#if b.lead != "" [*#b.lead.* ]#b.text],
  caption: b => block(sticky: true, below: 2mm, small(b.text)),
  list: b => list(spacing: 2.2mm, ..b.entries),
  facts: b => block(breakable: false, facts(b.pairs, 20mm)),
  headlines: b => grid(
    columns: b.tiles.map(((figure, caption)) => calc.max(1.4 * figure.len(), caption.len(), 14) * 1fr),
    column-gutter: 2mm,
    fill: pale,
    inset: (x: 2.5mm, y: 3mm),
    ..b.tiles.map(((figure, caption)) => stack(
      spacing: 2.2mm,
      text(12pt, weight: "bold", fill: navy, figure),
      small(caption),
    )),
  ),
  gallery: b => grid(
    columns: (1fr,) * b.across,
    gutter: 2.5mm,
    ..b.items.map(((figure, caption)) => grid.cell(breakable: false, {
      block(below: 1.4mm, picture(figure))
      small(caption)
    })),
  ),
)
#for b in d.blocks { layouts.at(b.kind)(b) }
#if d.last { align(right, small[End of report]) }
