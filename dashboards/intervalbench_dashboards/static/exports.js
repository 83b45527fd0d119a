// Writing the table on the screen as text. A column has a `title` and its `text` for each entry, and
// `csv` pairs of name and value. How a label is escaped comes from Python, in `study.exports`.

const FORMATS = {
  CSV: { suffix: "csv", write: asCsv },
  Markdown: { suffix: "md", write: asMarkdown },
  LaTeX: { suffix: "tex", write: asLatex },
};

/** `groups` holds each data set's entries, and the first two columns are the rank and the model. */
function exportButtons(columns, groups, caption) {
  return Object.entries(FORMATS).map(([title, { suffix, write }]) => {
    const onclick = () => downloadText(`leaderboard.${suffix}`, write(columns, groups, caption));
    return el("button", { onclick, "data-key": title }, title);
  });
}

function escaper(format) {
  const signs = new Map(study.exports[format]);
  return (text) => [...text.normalize("NFC")].map((sign) => signs.get(sign) ?? sign).join("");
}

function asCsv(columns, groups) {
  const labels = new Map(study.exports.csv);
  const fields = columns.flatMap(({ csv }) => csv);
  fields.splice(1, 0, ["dataset", ({ dataset }) => dataset.name]);
  fields.push(["synthetic", (entry) => study.board.synthetic[entry.index]]);
  const isLabel = (name) => ["dataset", "model", "against"].includes(name);
  const line = (entry) =>
    fields.map(([name, value]) => (isLabel(name) ? labels.get(value(entry)) : value(entry)));
  return [fields.map(([name]) => name), ...groups.flat().map(line)]
    .map((cells) => `${cells.join(",")}\n`)
    .join("");
}

function asMarkdown(columns, groups, caption) {
  const escaped = escaper("markdown");
  const all = columns.toSpliced(1, 0, { title: "Data set", text: ({ dataset }) => dataset.label });
  const line = (cells) => `| ${cells.map((text) => escaped(text || "-")).join(" | ")} |\n`;
  const rows = groups.flat().map((entry) => line(all.map(({ text }) => text(entry))));
  const rule = `|--:|:--|:--|${"--:|".repeat(all.length - 3)}\n`;
  return `${line(all.map(({ title }) => title))}${rule}${rows.join("")}\n${escaped(caption)}\n`;
}

/** Laid out as analysis/latex.py lays out the command's tables. A test holds the two together. */
function asLatex(columns, groups, caption) {
  const [escaped, { rows: most }] = [escaper("latex"), study.exports.page];
  const titles = columns.map(({ title }) => escaped(title));
  const parts = groups.flatMap((entries) => {
    const rows = entries.map((entry) => columns.map(({ text }) => escaped(text(entry))));
    const pages = groupBy(rows.keys(), (place) => Math.floor(place / most)).values();
    return [
      `\\noindent\\textbf{${escaped(entries[0].dataset.label)}}\\par\\nopagebreak\n`,
      ...[...pages].flatMap((places) =>
        fittedTabulars(
          titles,
          places.map((place) => rows[place]),
        ),
      ),
    ];
  });
  return `\\begingroup\\footnotesize\n${parts.join("")}\\noindent ${escaped(caption)}\\par\n\\endgroup\n`;
}

function fittedTabulars(titles, rows) {
  const { width, padding, widest } = study.exports.page;
  const widths = titles.map((_, i) =>
    Math.max(...[titles, ...rows].map((cells) => cells[i].length)),
  );
  const room = (block) => block.reduce((sum, i) => sum + Math.min(widths[i], widest) + padding, 0);
  const blocks = [[0, 1]];
  for (const i of titles.keys()) {
    if (i < 2 || !rows.some((cells) => cells[i])) continue;
    if (room([...blocks.at(-1), i]) > width) blocks.push([0, 1]);
    blocks.at(-1).push(i);
  }
  const kind = (i) => (widths[i] > widest ? `p{${widest / 2}em}` : i === 1 ? "l" : "r");
  const breakable = (text, i) =>
    widths[i] > widest ? text.replaceAll("\\_", "\\_\\allowbreak{}") : text;
  return blocks.map((block) => {
    const line = (cells) => `${block.map((i) => breakable(cells[i], i) || "-").join(" & ")} \\\\\n`;
    const lines = ["", line(titles), rows.map(line).join(""), ""].join("\\hline\n");
    return `\\noindent\\begin{tabular}{${block.map(kind).join("")}}\n${lines}\\end{tabular}\n\\par\\medskip\n`;
  });
}
