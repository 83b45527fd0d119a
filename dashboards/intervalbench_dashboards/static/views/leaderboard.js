const FILTERS = ["scenario", "p", "threshold"];
const EXPORTS = { csv: ["CSV", "csv"], markdown: ["Markdown", "md"], latex: ["LaTeX", "tex"] };

views.leaderboard = {
  controls: {
    metric: metricOptions,
    ...Object.fromEntries(FILTERS.map((name) => [name, () => filterOptions(name)])),
  },
  filtersModels: true,
  draw() {
    if (!study.datasets.size) return noResults();
    const columns = boardColumns();
    const groups = filteredGroups(columns);
    const metrics = rankingMetrics();
    const apart = metrics.length > 1 ? "The two can't be compared. " : "";
    const explanation =
      `Mean (SD) over splits, ranked by ${titlesOf(metrics)}: ${direction(metrics[0])}. ${apart}` +
      "Each pair of models is compared on the splits that both have run, and a failed split " +
      "counts against a model.";
    const board = groups.length
      ? [exportButtons(groups.flat()), boardTable(columns, groups)]
      : el("p", { class: "notice" }, "Nothing matches these filters.");
    return [card("Leaderboard", explanation, board), glossary(columns)];
  },
};

/** The metric that ranks or, if only some data sets record deaths, both likelihoods. */
function rankingMetrics() {
  const used = new Set([...study.datasets.values()].map(currentMetric));
  return [...study.metrics.values()].filter((metric) => used.has(metric));
}

const titlesOf = (metrics) => metrics.map(({ title }) => title).join(" or ");

function filterOptions(name) {
  const values = unique([...study.datasets.values()].map((dataset) => dataset[name]));
  const known = values.filter((value) => value != null).sort((a, b) => (a < b ? -1 : 1));
  const label = (value) => (name === "threshold" ? `P < ${value.toExponential()}` : value);
  return known.length ? [["", "All"], ...known.map((value) => [String(value), label(value)])] : [];
}

function boardColumns() {
  const measured = ({ name, title, meaning, higher_is_better }) => ({
    name,
    title,
    meaning,
    higher_is_better,
    value: (entry) => measure(entry, name),
    text: (entry) => {
      const [mean, sd] = (measure(entry, name, "text") ?? "-").split(" ");
      return [mean, sd && [" ", el("small", {}, sd)]];
    },
  });
  const metrics = rankingMetrics();
  const gain = {
    name: "yardstick",
    title: "vs yardstick",
    meaning: `The model's ${titlesOf(metrics)} minus that of the model with no covariates.`,
    higher_is_better: metrics[0].higher_is_better,
    value: (entry) => compared(entry, "yardstick"),
    text: (entry) => (entry.model.yardstick ? "" : signed(compared(entry, "yardstick"))),
  };
  const seconds = {
    name: "seconds",
    title: "Seconds",
    meaning: "Search, fit and scoring of a split.",
  };
  return present([
    metrics.map(measured),
    [...study.models.values()].some((model) => model.yardstick) && gain,
    [...study.metrics.values()].filter((other) => !metrics.includes(other)).map(measured),
    measured(seconds),
  ]);
}

/** The entries that pass the filters: a list for each data set, in the chosen order. */
function filteredGroups(columns) {
  const passes = (dataset) => FILTERS.every((f) => !state[f] || String(dataset[f]) === state[f]);
  const groups = [...study.datasets.values()].filter(passes).map(({ name }) => ranking(name));
  const column = columns.find(({ name }) => name === state.sort?.name);
  if (column) {
    const key = (entry) => column.value(entry) * (state.sort.descending ? -1 : 1);
    const missing = (entry) => column.value(entry) == null;
    for (const group of groups) group.sort((a, b) => missing(a) - missing(b) || key(a) - key(b));
  }
  return groups.filter((group) => group.length);
}

function boardTable(columns, groups) {
  const bodies = [];
  let shown = 0;
  for (const group of groups) {
    if (shown >= state.rows) break;
    const heading = el("span", {}, group[0].dataset.label);
    const span = { scope: "rowgroup", colspan: columns.length + 2 };
    const rows = group.map((entry) => boardRow(entry, columns));
    bodies.push(el("tbody", {}, el("tr", { class: "group" }, el("th", span, heading)), rows));
    shown += group.length;
  }
  const titles = ["Model", "Splits"].map((title) => el("th", { scope: "col" }, title));
  const head = el("thead", {}, row(titles[0], columns.map(sortingHead), titles[1]));
  const more = () => choose({ rows: state.rows + 5 * PAGE_ROWS });
  const hidden = groups.length - bodies.length;
  return [
    scroller("Leaderboard", el("table", { class: "board" }, head, bodies)),
    hidden > 0 &&
      el(
        "button",
        { onclick: more, "data-keep": "more" },
        `Show more (${plural(hidden, "data set")} left)`,
      ),
  ];
}

function sortingHead({ name, title, meaning, higher_is_better }) {
  const sorted = state.sort?.name === name;
  const descending = sorted ? !state.sort.descending : Boolean(higher_is_better);
  const onclick = () => choose({ sort: { name, descending } });
  const better = el("small", {}, direction({ higher_is_better }));
  return el(
    "th",
    { scope: "col", "aria-sort": sorted && (state.sort.descending ? "descending" : "ascending") },
    el(
      "button",
      { onclick, title: meaning, "data-keep": `sort ${name}` },
      el("span", {}, title),
      better,
    ),
  );
}

function boardRow(entry, columns) {
  const flag = (count, what, kind) =>
    count > 0 && el("span", { class: `pill ${kind}` }, `${count} ${what}`);
  const isBest = ({ name }) => name in study.comparisons && compared(entry, "rank", name) === 1;
  const cells = columns.map((column) =>
    el("td", { class: isBest(column) && "best" }, column.text(entry)),
  );
  const name = rowHead(
    el("span", { class: "rank" }, compared(entry, "rank") || "-"),
    modelLabel(entry.model),
    el(
      "div",
      { class: "flags" },
      entry.model.yardstick && el("span", { class: "pill open" }, "yardstick"),
      flag(entry.failures, "failed", "bad"),
      flag(entry.failedTrials, entry.failedTrials > 1 ? "trials failed" : "trial failed", "bad"),
      flag(entry.skipped, "skipped", "open"),
      flag(entry.notConverged, "not converged", "tie"),
    ),
  );
  return row(name, cells, cell(entry.splits));
}

function exportButtons(entries) {
  const buttons = Object.entries(EXPORTS).map(([format, [title, suffix]]) => {
    const { head, columns, opening, between, ending, foot, missing } = study.exports[format];
    const cells = (entry) => [
      compared(entry, "rank"),
      ...columns.map((place) => study.columns[place][entry.index]),
    ];
    const line = (entry) =>
      opening +
      cells(entry)
        .map((text) => text || missing)
        .join(between) +
      ending;
    const onclick = () =>
      download(`leaderboard.${suffix}`, head + entries.map(line).join("") + foot);
    return el("button", { onclick, "data-keep": format }, title);
  });
  return el("div", { class: "exports" }, `Export ${plural(entries.length, "row")}`, buttons);
}

function glossary(columns) {
  const terms = columns.map((column) =>
    el(
      "div",
      {},
      el("dt", {}, column.title, el("small", {}, direction(column))),
      el("dd", {}, column.meaning),
    ),
  );
  return card(
    "What the columns mean",
    "Bold marks the model that ranks first on a metric.",
    el("dl", { class: "glossary" }, terms),
  );
}
