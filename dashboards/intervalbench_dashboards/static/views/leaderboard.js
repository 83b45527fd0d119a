const FILTERS = ["scenario", "p", "threshold"];
const PAGE_ROWS = 200;

views.leaderboard = {
  controls: {
    metric: metricOptions,
    against: () => referenceOptions(rankingMetrics(), "yardstick"),
    ...Object.fromEntries(FILTERS.map((name) => [name, () => filterOptions(name)])),
  },
  filtersModels: true,
  filtersDatasets: true,
  draw() {
    if (!study.datasets.size) return noResults();
    const datasets = [...study.datasets.values()].filter(passesFilters);
    const metrics = rankingMetrics(datasets);
    const caption =
      `Mean (SD) over splits, ranked by ${titlesOf(metrics)}: ${direction(currentMetric())}.` +
      (metrics.length > 1 ? " The two can't be compared." : "");
    const groups = datasets.map(({ name }) => ranking(name)).filter((group) => group.length);
    if (!groups.length) return noMatch();
    const offered = boardColumns(metrics).filter(({ value }) =>
      groups.some((group) => group.some((entry) => value(entry) != null)),
    );
    const columns = offered.filter(({ name, ranks }) => ranks || !state.without.includes(name));
    sortGroups(groups, columns);
    return card(
      "Leaderboard",
      `${caption} Each pair of models is compared on the splits that both have run, and a failed split ` +
        "counts against a model. Bold marks the first in rank on a metric, which may be first by chance.",
      boardTools(offered, columns, groups, caption),
      boardTable(columns, groups),
    );
  },
};

const passesFilters = (dataset) =>
  passesFilter(dataset.label) &&
  FILTERS.every((name) => !state[name] || String(dataset[name]) === state[name]);

/** The metric that ranks or, if only some data sets record deaths, both likelihoods. */
function rankingMetrics(datasets = [...study.datasets.values()]) {
  const used = new Set(datasets.map(currentMetric));
  return [...study.metrics.values()].filter((metric) => used.has(metric));
}

function filterOptions(name) {
  const values = unique([...study.datasets.values()].map((dataset) => dataset[name]));
  const known = values.filter((value) => value != null).sort((a, b) => (a < b ? -1 : 1));
  const label = (value) => (name === "threshold" ? `P < ${value.toExponential()}` : value);
  return known.length ? [["", "All"], ...known.map((value) => [String(value), label(value)])] : [];
}

/** A CSV column that the leaderboard command has too, under the same name. */
const stored = (name) => [name, (entry) => study.board[name][entry.index]];

/** The columns after the model's name. Those that `ranks` marks can't be left out. */
function boardColumns(ranking) {
  const measured = (metric) => ({
    ...metric,
    ranks: ranking.includes(metric),
    value: (entry) => measure(entry, metric.name),
    text: (entry) => measure(entry, metric.name, "text") ?? "",
    csv: ["", "_mean", "_sd"].map((part) => stored(metric.name + part)),
  });
  const splits = {
    name: "splits",
    title: "Splits",
    meaning: "The splits that have a score.",
    value: (entry) => entry.splits,
    text: (entry) => String(entry.splits),
    csv: [stored("splits")],
  };
  const seconds = {
    name: "seconds",
    title: "Seconds",
    meaning: "Search, fit and scoring of a split.",
    higher_is_better: false,
  };
  const others = [...study.metrics.values()].filter((other) => !ranking.includes(other));
  return [
    ...ranking.map(measured),
    differenceColumn(ranking),
    measured(seconds),
    splits,
    ...others.map(measured),
  ];
}

function differenceColumn(ranking) {
  const found = (entry) => compared(entry, state.against);
  const number = (part) => (entry) =>
    found(entry).text && found(entry)[part] != null ? digits(found(entry)[part], 4) : "";
  const rival = ({ dataset }) =>
    study.byDataset.get(dataset.name).find((other) => found(other).isReference);
  const name = referenceName(state.against);
  return {
    name: "difference",
    title: `vs ${REFERENCE_NAMES.has(state.against) ? name.replace("the ", "") : name} (95% interval)`,
    meaning: `The model's ${titlesOf(ranking)} minus that of ${name}.`,
    higher_is_better: ranking[0].higher_is_better,
    value: (entry) => found(entry).at,
    text: (entry) => found(entry).text,
    csv: [
      ["against", (entry) => rival(entry)?.model.name],
      ...Object.entries({ difference: number("at"), lower: number("from"), upper: number("to") }),
      ["verdict", (entry) => (found(entry).isReference ? "reference" : found(entry).verdict)],
    ],
  };
}

/** What the screen shows in and around a model's name, which an export needs as columns. */
const NAME_COLUMNS = {
  rank: {
    title: "Rank",
    text: (entry) => String(rankOf(entry) ?? ""),
    csv: [
      ["rank", rankOf],
      ["ranked_by", ({ dataset }) => currentMetric(dataset).name],
    ],
  },
  model: {
    title: "Model",
    text: ({ model }) => model.name,
    csv: [["model", ({ model }) => model.name]],
  },
  faults: {
    title: "Faults",
    text: (entry) =>
      faults(entry)
        .map(([text]) => text)
        .join(", "),
    csv: ["failures", "skipped", "not_converged", "failed_trials"].map(stored),
  },
};

function boardTools(offered, columns, groups, caption) {
  const { rank, model, faults } = NAME_COLUMNS;
  const exported = [rank, model, ...columns, faults];
  const switches = offered
    .filter(({ ranks }) => !ranks)
    .map(({ name, title }) => toggle("without", name, title));
  return el(
    "div",
    { class: "exports" },
    el(
      "details",
      { "data-key": "columns" },
      el("summary", {}, "Columns"),
      el("div", { class: "switches" }, switches),
    ),
    el("span", {}, `Export ${plural(groups.flat().length, "row")}`),
    exportButtons(exported, groups, caption),
  );
}

function sortGroups(groups, columns) {
  const column = columns.find(({ name }) => [name, `-${name}`].includes(state.sort));
  if (!column) return;
  const key = (entry) => column.value(entry) * (state.sort === column.name ? 1 : -1);
  const missing = (entry) => column.value(entry) == null;
  for (const group of groups) group.sort((a, b) => missing(a) - missing(b) || key(a) - key(b));
}

function boardTable(columns, groups) {
  const [bodies, room] = [[], Math.max(Number(state.rows) || 0, PAGE_ROWS)];
  let shown = 0;
  for (const group of groups) {
    if (shown >= room) break;
    const { dataset } = group[0];
    const span = { scope: "rowgroup", colspan: columns.length + 1 };
    const heading = el(
      "tr",
      { class: "group" },
      el("th", span, el("span", {}, dataset.label, outcomePill(dataset))),
    );
    bodies.push(
      el(
        "tbody",
        { "data-key": dataset.name },
        heading,
        group.map((entry) => boardRow(entry, columns)),
      ),
    );
    shown += group.length;
  }
  const head = el("thead", {}, row(el("th", { scope: "col" }, "Model"), columns.map(sortingHead)));
  const onclick = () => choose({ rows: String(room + 5 * PAGE_ROWS) }, false);
  const hidden = groups.length - bodies.length;
  return [
    scroller("Leaderboard", el("table", { class: "board" }, head, bodies)),
    hidden > 0 && el("button", { onclick }, `Show more (${plural(hidden, "data set")} left)`),
  ];
}

function outcomePill({ name }) {
  const first = study.byDataset
    .get(name)
    .map((entry) => compared(entry, "best"))
    .find(({ isReference }) => isReference);
  return first && pill(...verdictLabel(first.verdict));
}

function sortingHead(column) {
  const { name, title, meaning, higher_is_better } = column;
  const order = { [name]: "ascending", [`-${name}`]: "descending" }[state.sort];
  const descends = order ? order === "ascending" : higher_is_better !== false;
  const onclick = () => choose({ sort: descends ? `-${name}` : name });
  const better = el("small", {}, higher_is_better == null ? "\u00a0" : direction(column));
  return el(
    "th",
    { scope: "col", "data-key": name, "aria-sort": order },
    el("button", { onclick, title: meaning }, el("span", {}, title), better),
  );
}

function boardRow(entry, columns) {
  const cells = columns.map(({ name, text }) => {
    const [main, spread] = (text(entry) || "-").split(/ (?=\()/);
    return el(
      "td",
      { class: rankOf(entry, name) === 1 && "best" },
      main,
      spread && [" ", el("small", {}, spread)],
    );
  });
  const rank = el("span", { class: "rank" }, rankOf(entry) ?? "-");
  return keyedRow(entry.model.name, rowHead(rank, entryLabel(entry)), cells);
}
