// Saving a chart as a picture that stands alone, with its title, its card's notes and its legend.

const PICTURE = { width: 960, height: 420, lineLength: 135, lineHeight: 17 };

/** `describe` gives the chart's Plotly data and layout, once they are wanted. */
function saveButtons(title, describe, ...others) {
  const button = (format) => {
    const onclick = ({ target }) => savePicture(title, notesOf(target), describe(), format);
    const name = format.toUpperCase();
    return el(
      "button",
      { onclick, "data-key": format, "aria-label": `Save ${title} as ${name}` },
      name,
    );
  };
  return el("div", { class: "save" }, others, ["png", "svg"].map(button));
}

function notesOf(button) {
  const notes = button.closest(".card").querySelectorAll(":scope > .note, .caveats > span");
  return [...notes].map((node) => node.textContent);
}

async function savePicture(title, notes, { data, layout }, format) {
  const { width, height, lineLength, lineHeight } = PICTURE;
  const [heading, lines] = [
    wrapped(title, 0.65 * lineLength),
    notes.flatMap((text) => wrapped(text, lineLength)),
  ];
  const top = 36 + lineHeight * (1.3 * heading.length + lines.length);
  const words = [
    ...heading.map((line) => `<b style="font-size:16px">${asPlotText(line)}</b>`),
    ...lines.map(asPlotText),
  ];
  const size = { width, height: top + Math.max(height, 24 * data.length) };
  const corner = { xref: "container", yref: "container", x: 16 / width, y: 1 - 24 / size.height };
  const whole = {
    ...layout,
    title: {
      text: words.join("<br>"),
      font: { size: 12, color: INK },
      xanchor: "left",
      yanchor: "top",
      ...corner,
    },
    margin: { t: top, r: 24, b: 56, l: 64 },
    showlegend: true,
  };
  await loadPlotly();
  const options = { format, ...size, scale: format === "png" ? 2 : 1 };
  const picture = await Plotly.toImage(structuredClone({ data, layout: whole }), options);
  download(`${title.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "")}.${format}`, picture);
}

function wrapped(text, length) {
  const lines = [];
  for (const word of text.trim().split(/\s+/)) {
    if (lines.length && lines.at(-1).length + word.length < length)
      lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines;
}
