// Plots. plotly.js is unpacked when the first one is needed, so the tables never wait for it.

const INK = "#1f2733";
const MUTED = "#566070";
const GLYPHS = {
  circle: "●○",
  square: "■□",
  diamond: "◆◇",
  "triangle-up": "▲△",
  "triangle-down": "▼▽",
  x: "✕✕",
  star: "★☆",
};
const SHAPES = Object.keys(GLYPHS);
const AXIS = { gridcolor: "#eceef2", linecolor: "#c9ced6", zeroline: false, automargin: true };

const drawnPlots = new Set();
let plotlyLoaded;

function loadPlotly() {
  plotlyLoaded ??= embedded("plotly")
    .text()
    .then((source) => document.head.append(el("script", {}, source)));
  return plotlyLoaded;
}

/** Plotly reads some HTML tags in its labels, and decodes these entities. */
function asPlotText(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function fromPlotText(text) {
  return text.replaceAll("&gt;", ">").replaceAll("&lt;", "<").replaceAll("&amp;", "&");
}

function axis(title, options = {}) {
  return { title: { text: asPlotText(title) }, ...options };
}

/** A logarithmic axis with a tick at each of these values, if they are few. */
function logAxis(title, values, format = digits) {
  const ticks = unique(values).filter((value) => value > 0);
  const few = ticks.length <= 12 && { tickvals: ticks, ticktext: ticks.map((v) => format(v, 4)) };
  return axis(title, { type: "log", ...few });
}

/** A logarithmic axis where positive values span more than a factor of ten, or else a plain one. */
function fittingAxis(title, values, decadesOnlyPast = 100) {
  const known = values.filter((value) => value != null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const ticks = { dtick: high > decadesOnlyPast * low ? 1 : "D2", tickformat: "~g" };
  return axis(title, low > 0 && high > 10 * low ? { type: "log", ...ticks } : {});
}

const shapeOf = (model) => SHAPES[model.order % SHAPES.length];

function modelStyle(model) {
  return {
    name: asPlotText(model.name),
    line: { color: model.colour, width: 2 },
    marker: { color: model.colour, symbol: shapeOf(model), size: 9 },
  };
}

const errorBars = (array, color) => ({ array, color, thickness: 1, width: 0 });

/** A plot, which `drawPlots` fills in. Its title must tell it from all others, and heads its picture. */
function plot(title, data, layout, kind = "") {
  const zoom = zoomOf(title);
  const figure = { title, data, layout: styledLayout(layout, zoom) };
  const reset = zoom && el("button", { onclick: () => chooseZoom(title, null) }, "Reset zoom");
  return el(
    "figure",
    { "data-key": title },
    el(
      "div",
      { class: "figure-top" },
      kind !== "small" && legend(data),
      saveButtons(title, () => figure, reset),
    ),
    el("div", {
      class: `plot ${kind}`,
      role: "img",
      "aria-label": title,
      figure,
      onpointerleave: () => drawPlots(true),
    }),
  );
}

function styledLayout(layout, zoom = null) {
  const styled = (own, range) => ({
    ...AXIS,
    showline: true,
    ...own,
    ...(range && { range }),
    title: { standoff: 8, ...own.title },
  });
  return {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: MUTED },
    margin: { t: 8, r: 12, b: 8, l: 8 },
    showlegend: false,
    hoverlabel: { namelength: -1 },
    hovermode: "closest",
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    ...layout,
    xaxis: styled(layout.xaxis, zoom?.slice(0, 2)),
    yaxis: styled(layout.yaxis, zoom?.slice(2)),
  };
}

/** Draw the plots that have changed. With `spareHovered`, one under the pointer waits until it leaves. */
async function drawPlots(spareHovered) {
  for (const node of drawnPlots)
    if (!node.isConnected && drawnPlots.delete(node)) Plotly.purge(node);
  if (!document.querySelector(".plot")) return;
  await loadPlotly();
  for (const node of document.querySelectorAll(".plot")) {
    const [wanted, isNew] = [JSON.stringify(node.figure), !drawnPlots.has(node)];
    if (wanted === node.drawn || (spareHovered && !isNew && node.matches(":hover"))) continue;
    node.drawn = wanted;
    const { data, layout } = JSON.parse(wanted);
    Plotly.react(node, data, layout, {
      responsive: true,
      displayModeBar: false,
      doubleClick: false,
      showTips: false,
    });
    if (isNew) followZoom(node);
    drawnPlots.add(node);
  }
}

function followZoom(node) {
  node.on("plotly_doubleclick", () => chooseZoom(node.figure.title, null));
  node.on("plotly_relayout", (changes) => {
    if (Object.keys(changes).some((name) => name.includes(".range")))
      chooseZoom(node.figure.title, [...node.layout.xaxis.range, ...node.layout.yaxis.range]);
  });
}

/** Drawings for a table's rows, each a `model` with a dot `at` a value, and a bar `from` and `to`. */
function intervalDrawings(items, line = null) {
  const ends = items
    .flatMap(({ at, from, to }) => [at, from, to])
    .concat(line)
    .filter((end) => end != null);
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const left = (value) => 3 + (94 * (value - low)) / (high - low || 1);
  return items.map(({ model, at, from, to }) =>
    el(
      "div",
      { class: "interval", style: `color:${model.colour}`, "aria-hidden": "true" },
      line != null && el("u", { style: `left:${left(line)}%` }),
      from != null && el("b", { style: `left:${left(from)}%;right:${100 - left(to)}%` }),
      at != null && el("i", { style: `left:${left(at)}%` }),
    ),
  );
}

/** The same items as a plot to save, with each one's `text` in the legend. */
function intervalFigure(items, xaxis) {
  const data = items.map(({ model, at, from, to, text }) => ({
    ...modelStyle(model),
    name: asPlotText(`${model.name}: ${text}`),
    mode: "markers",
    x: [at],
    y: [asPlotText(model.name)],
    ...(from != null && {
      error_x: { ...errorBars([to - at], model.colour), arrayminus: [at - from], thickness: 2 },
    }),
  }));
  return {
    data,
    layout: styledLayout({ xaxis, yaxis: { type: "category", autorange: "reversed" } }),
  };
}

/** Rings around the points whose entries have faults. Each point is an `entry` at `x` and `y`. */
function faultRings(points) {
  const faulty = points.filter(({ entry, y }) => y != null && faults(entry).length);
  if (!faulty.length) return [];
  return {
    name: "Failed, unconverged or missing splits",
    mode: "markers",
    x: faulty.map(({ x }) => x),
    y: faulty.map(({ y }) => y),
    text: faulty.map(({ entry }) => asPlotText(`${entry.model.name} ${faultSentence(entry)}`)),
    hoverinfo: "y+text",
    marker: { color: "#b34700", symbol: "circle-open", size: 20, line: { width: 2 } },
  };
}

/** Unlike Plotly's own, this legend wraps without squeezing the plot. */
function legend(traces) {
  const listed = traces.filter((trace) => trace.name && trace.showlegend !== false);
  const keys = listed.map(({ name, mode, line, marker }) => {
    const [shape, open] = (marker?.symbol ?? "circle").split(/-(open)/);
    const stroke = mode.includes("lines") && `stroke ${line.dash ?? ""}`;
    const glyph = mode.includes("markers") && GLYPHS[shape][open ? 1 : 0];
    const key = el(
      "i",
      { class: stroke, style: `color:${(line ?? marker).color}`, "aria-hidden": "true" },
      glyph,
    );
    return el("span", {}, key, fromPlotText(name));
  });
  return keys.length > 0 && el("figcaption", {}, keys);
}
