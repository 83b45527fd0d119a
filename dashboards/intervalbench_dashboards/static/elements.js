// Building blocks. Strings only ever become text nodes, so a label can't turn into markup.

/** These are set on the element itself, where an attribute would only give a first value. */
const isProperty = (name) => name.startsWith("on") || ["value", "checked", "figure"].includes(name);

/** An element. Attributes named on... are listeners, and false or missing ones are left out. */
function el(tag, attributes = {}, ...children) {
  const node = Object.assign(document.createElement(tag), { properties: {} });
  for (const [name, value] of Object.entries(attributes)) {
    if (isProperty(name)) node.properties[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return Object.assign(node, node.properties);
}

const present = (nodes) => nodes.flat(Infinity).filter((node) => node != null && node !== false);
const byId = (id) => document.getElementById(id);
const unique = (values) => [...new Set(values)];
const note = (...text) => el("p", { class: "note" }, text);
const code = (text) => el("code", {}, text);
const grid = (...cards) => el("div", { class: "grid" }, cards);
const cell = (...content) => el("td", {}, content);
const rowHead = (...content) => el("th", { scope: "row" }, content);
const row = (...cells) => el("tr", {}, cells);
const keyedRow = (key, ...cells) => el("tr", { "data-key": key }, cells);

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  }
  return groups;
}

function card(title, explanation, ...content) {
  return el(
    "section",
    { class: "card", "data-key": title },
    el("h2", {}, title),
    note(explanation),
    content,
  );
}

function nothing(title, ...advice) {
  return el("section", { class: "card empty" }, el("h2", {}, title), note(advice));
}

function modelLabel(model) {
  return el("span", { class: "model" }, el("i", { style: `color:${model.colour}` }), model.name);
}

/** A region that scrolls sideways, by keyboard too, when its content is wider than the page. */
function scroller(label, content) {
  const attributes = { class: "scroll", tabindex: 0, role: "region", "aria-label": label };
  return el("div", { ...attributes, "data-key": label }, content);
}

/** On a phone, a table of the kind "stacked" puts each title beside its cell, and needs no scrolling. */
function table(label, titles, rows, kind = null) {
  if (kind === "stacked")
    for (const { cells } of rows)
      for (const each of cells) each.dataset.title = titles[each.cellIndex];
  const head = el("thead", {}, row(titles.map((title) => el("th", { scope: "col" }, title))));
  return scroller(label, el("table", { class: kind }, head, el("tbody", {}, rows)));
}

function digits(value, count = 3) {
  if (value == null) return "-";
  const rounded = Number(value.toPrecision(count));
  return rounded !== 0 && Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded);
}

const SIGNED = new Intl.NumberFormat("en", {
  minimumSignificantDigits: 2,
  maximumSignificantDigits: 2,
  signDisplay: "exceptZero",
});
const signed = (value) => (value == null ? "-" : SIGNED.format(value));
const percent = (share) => (share == null ? "-" : `${Math.round(100 * share)}%`);
const thousands = (count) => count.toLocaleString("en");
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const plural = (count, word) => `${thousands(count)} ${word}${count === 1 ? "" : "s"}`;

const download = (name, address) => el("a", { href: address, download: name }).click();

function downloadText(name, text) {
  const address = URL.createObjectURL(new Blob([text], { type: "text/plain;charset=utf-8" }));
  download(name, address);
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

const gunzip = (stream) => new Response(stream.pipeThrough(new DecompressionStream("gzip")));

/** The gzipped, base64 content of the script element with this id. */
function embedded(id) {
  const binary = atob(byId(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return gunzip(new Blob([bytes]).stream());
}
