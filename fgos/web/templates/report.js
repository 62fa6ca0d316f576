"use strict";

const ROWS_AT_ONCE = 300;
const RESOLUTION_LIMIT = {{ resolution_limit }};
const NUMBERED_CRACKS = {{ numbered }};
const $ = (id) => document.getElementById(id);
const photographs = JSON.parse($("photographs").textContent);
const state = { photograph: null, cracks: [], crack: null, sort: "crack", sign: 1, rows: 0 };

// Strings go in through append(), so a file name is never read as markup.
function fill(node, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, ...rest) => fill(document.createElement(tag), ...rest);
const svg = (tag, ...rest) => fill(document.createElementNS($("view").namespaceURI, tag), ...rest);

const large = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const small = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const figure = (value) => (value >= 100 ? large : small).format(value);
const unit = (photograph, power) => photograph.mm_per_px ? (power === 2 ? "mm²" : "mm") : "px";
const scaled = (photograph, px, power) => px * (photograph.mm_per_px ?? 1) ** power;
const plural = (count) => `${large.format(count)} crack${count === 1 ? "" : "s"}`;

// The ranking. Photographs with and without a scale are never in one list.

function entry(photograph, place, value) {
  const thumbnail = photograph.urls.thumbnail
    ? [html("img", { loading: "lazy", width: 72, height: 54, alt: "", src: photograph.urls.thumbnail })]
    : [];
  photograph.button = html(
    "button",
    { class: "entry", type: "button", title: photograph.image, "aria-current": photograph === state.photograph },
    html("span", { class: "place" }, place),
    ...thumbnail,
    html("span", { class: "text" },
      html("bdi", { class: "name" }, photograph.image), html("span", { class: "value" }, value)),
  );
  photograph.button.onclick = () => show(photograph);
  return photograph.button;
}

function rank() {
  const quantity = $("rank").value, label = $("rank").selectedOptions[0].text;
  const power = quantity === "area" ? 2 : 1;
  const value = (p) => scaled(p, p[`${quantity}_px`], power);
  const having = (status) => photographs.filter((p) => p.status === status);
  const ranked = having("cracks detected").sort((a, b) => value(b) - value(a));
  const sections = [];
  const section = (title, members, make) => {
    if (members.length) sections.push(html("section", {}, html("h3", {}, title), ...members.map(make)));
  };
  const placed = (p, index) =>
    entry(p, index + 1, `${figure(value(p))} ${unit(p, power)} · ${plural(p.cracks)}`);
  section(`By ${label}, in ${power === 2 ? "mm²" : "mm"}`, ranked.filter((p) => p.mm_per_px), placed);
  section(`By ${label}, in px (no scale)`, ranked.filter((p) => !p.mm_per_px), placed);
  section("None detected", having("none detected"), (p) => entry(p, "", p.status));
  section("Failed", having("failed"), (p) => entry(p, "", p.message));
  $("list").replaceChildren(...sections);
  filter();
}

function filter() {
  const fold = (text) => text.normalize().toLowerCase();
  const wanted = fold($("filter").value);
  for (const p of photographs) p.button.hidden = !fold(p.image).includes(wanted);
  for (const section of $("list").children) section.hidden = !section.querySelector(".entry:not([hidden])");
}

// One photograph.

function facts(p) {
  if (p.status === "failed") return "failed";
  return [
    p.cracks ? `${plural(p.cracks)}, ${figure(scaled(p, p.length_px, 1))} ${unit(p, 1)} in all` : p.status,
    `${p.image_width_px} × ${p.image_height_px} px`,
    p.mm_per_px ? `${p.mm_per_px} mm per px` : "no scale",
    ...(p.weights ? [`${p.weights} at scale ${p.scale.replaceAll(" ", " and ")}, threshold ${p.threshold}`] : []),
  ].join(" · ");
}

function show(photograph) {
  state.photograph?.button.setAttribute("aria-current", false);
  photograph.button.setAttribute("aria-current", true);
  Object.assign(state, { photograph, cracks: [], crack: null, rows: ROWS_AT_ONCE });
  $("title").textContent = photograph.image;
  $("facts").textContent = facts(photograph);
  $("message").textContent = photograph.message;
  $("photograph").hidden = photograph.status === "failed";
  if ($("photograph").hidden) return;

  const { urls, image_width_px: width, image_height_px: height } = photograph;
  for (const id of ["preview", "layer"]) {
    // A new element, or the last photograph would stay in sight until this one has loaded.
    $(id).replaceWith(fill($(id).cloneNode(), { href: urls[id], width, height }));
  }
  $("overlay-link").href = urls.overlay;
  $("mask-link").href = urls.mask;
  drawTable();
  choose(null);
  const script = html("script", { src: urls.details });
  script.onload = () => script.remove();
  script.onerror = () => {
    $("message").textContent = "The report folder is missing or incomplete. Keep it beside this page.";
  };
  document.body.append(script);
}

// Called by the script that holds a photograph's cracks.
function receiveDetails({ name, cracks }) {
  if (name.normalize() !== state.photograph.name.normalize()) return;
  state.cracks = cracks;
  drawTable();
  choose(null);
}

function choose(crack) {
  state.crack = crack;
  let [width, height] = [state.photograph.image_width_px, state.photograph.image_height_px];
  let [x, y] = [width / 2, height / 2];
  if (crack) {
    const margin = Math.max(width, height) / 10;
    [x, y] = [(crack.left_px + crack.right_px) / 2, (crack.top_px + crack.bottom_px) / 2];
    [width, height] = [crack.right_px - crack.left_px + margin, crack.bottom_px - crack.top_px + margin];
  }
  $("view").setAttribute("viewBox", [x - width / 2, y - height / 2, width, height].join(" "));
  $("centreline").setAttribute("d", (crack?.centrelines ?? []).map((line) => `M${line.join("L")}`).join(""));
  $("whole").disabled = !crack;
  for (const row of $("rows").children) row.setAttribute("aria-current", +row.dataset.crack === crack?.crack);
  drawNumbers();
}

function drawNumbers() {
  const shown = new Set(state.cracks.slice(0, NUMBERED_CRACKS));
  if (state.crack) shown.add(state.crack);
  $("numbers").setAttribute("font-size", 14 / ($("view").getScreenCTM()?.a || 1));
  $("numbers").replaceChildren(...[...shown].reverse().map((crack) => {
    const number = svg("text", { x: crack.x_px, y: crack.y_px }, crack.crack);
    number.onclick = () => {
      choose(crack);
      $("rows").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
    };
    return number;
  }));
}

// Its table.

function columns(p) {
  const measured = (key, title, power = 1) => ({
    key,
    title: `${title} (${unit(p, power)})`,
    text: (px) => figure(scaled(p, px, power)) + (key.startsWith("width") && px < RESOLUTION_LIMIT ? " †" : ""),
  });
  return [
    { key: "crack", title: "Crack", text: String },
    measured("length_px", "Length"),
    measured("longest_path_px", "Longest path"),
    measured("width_median_px", "Median width"),
    measured("width_p95_px", "95% width"),
    measured("width_max_px", "Max width"),
    measured("area_px", "Area", 2),
    { key: "orientation_deg", title: "Orientation", text: (angle) => `${Math.round(angle) % 180}°` },
    { key: "branches", title: "Branches", text: String },
    ...(p.weights ? [{ key: "confidence", title: "Confidence", text: (value) => value.toFixed(2) }] : []),
  ];
}

function drawTable() {
  const shown = columns(state.photograph);
  $("cracks").hidden = !state.cracks.length;
  $("head").replaceChildren(...shown.map(({ key, title }) => {
    const order = key !== state.sort ? "none" : state.sign > 0 ? "ascending" : "descending";
    const cell = html("th", { "aria-sort": order }, html("button", { type: "button", id: key }, title));
    cell.onclick = () => {
      state.sign = key === state.sort ? -state.sign : key === "crack" ? 1 : -1;
      state.sort = key;
      drawTable();
      $(key).focus();
    };
    return cell;
  }));
  const sorted = [...state.cracks].sort((a, b) => state.sign * (a[state.sort] - b[state.sort]));
  $("rows").replaceChildren(...sorted.slice(0, state.rows).map((crack) => {
    const row = html(
      "tr",
      { "data-crack": crack.crack, "aria-current": crack === state.crack, tabindex: 0 },
      ...shown.map(({ key, text }) => html("td", {}, text(crack[key]))),
    );
    row.onclick = () => choose(crack === state.crack ? null : crack);
    row.onkeydown = (event) => event.key === "Enter" && row.click();
    return row;
  }));
  $("more").hidden = sorted.length <= state.rows;
  $("more").textContent = `Show more (${state.rows} of ${plural(sorted.length)})`;
}

function toggleLayers() {
  $("overlay").style.display = $("show-overlay").checked ? "" : "none";
  $("numbers").style.display = $("show-numbers").checked ? "" : "none";
}

$("rank").onchange = rank;
$("filter").oninput = filter;
$("whole").onclick = () => choose(null);
$("show-overlay").onchange = $("show-numbers").onchange = toggleLayers;
$("more").onclick = () => {
  state.rows += ROWS_AT_ONCE;
  drawTable();
};
$("list").onkeydown = (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const entries = [...$("list").querySelectorAll(".entry:not([hidden])")];
  const next = entries[entries.indexOf(document.activeElement) + step];
  next?.focus();
  next?.click();
};
new ResizeObserver(drawNumbers).observe($("view"));

rank();
toggleLayers();
$("list").querySelector(".entry")?.click();
