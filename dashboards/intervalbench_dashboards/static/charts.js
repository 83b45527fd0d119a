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

function plot(description, data, layout, kind = "") {
  const node = el("div", { class: `plot ${kind}`, role: "img", "aria-label": description });
  const styled = (own) => ({
    ...AXIS,
    showline: true,
    ...own,
    title: { standoff: 8, ...own.title },
  });
  const whole = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: MUTED },
    margin: { t: 8, r: 12, b: 8, l: 8 },
    showlegend: false,
    hoverlabel: { namelength: -1 },
    hovermode: "closest",
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    ...layout,
    xaxis: styled(layout.xaxis),
    yaxis: styled(layout.yaxis),
  };
  loadPlotly().then(() => {
    if (node.isConnected)
      Plotly.newPlot(node, data, whole, { responsive: true, displayModeBar: false });
  });
  return el("figure", {}, legend(data), node);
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

function discardPlots(container) {
  for (const node of container.querySelectorAll(".js-plotly-plot")) Plotly.purge(node);
}
