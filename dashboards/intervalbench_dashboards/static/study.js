// The store's content, and the reader's choices. Every statistic arrives computed.

const PAGE_ROWS = 200;
const views = {};
const state = { view: "overview", hidden: new Set(), sort: null, rows: PAGE_ROWS };
let study;

function loadStudy(content) {
  const named = (items) => new Map(items.map((item) => [item.name, item]));
  const [datasets, models] = [named(content.datasets), named(content.models)];
  const columns = content.columns.map((column) => column.split("\n"));
  const { head, columns: places } = content.exports.csv;
  const titles = head.trim().split(",").slice(1);
  const board = Object.fromEntries(titles.map((title, i) => [title, columns[places[i]]]));
  const entries = content.entries.model.map((model, index) => ({
    index,
    dataset: datasets.get(content.entries.dataset[index]),
    model: models.get(model),
    splits: Number(board.splits[index]),
    failures: Number(board.failures[index]),
    skipped: Number(board.skipped[index]),
    notConverged: Number(board.not_converged[index]),
    failedTrials: Number(board.failed_trials[index]),
  }));
  const byDataset = groupBy(entries, (entry) => entry.dataset.name);
  study = {
    ...content,
    datasets,
    models,
    metrics: named(content.metrics),
    columns,
    board,
    byDataset,
  };
}

/** The chosen metric. If that is a likelihood, a data set uses the one for its kind of outcome. */
function currentMetric(dataset) {
  const chosen = study.metrics.get(state.metric);
  return (chosen.is_likelihood && study.metrics.get(dataset?.likelihood)) || chosen;
}

const direction = (metric) => `${metric.higher_is_better ? "higher" : "lower"} is better`;
const isShown = (name) => !state.hidden.has(name);

/** An entry's mean, sd or text ("mean (SD)") for a metric, or for "seconds". */
function measure(entry, name, part = "mean") {
  const text = study.board[part === "text" ? name : `${name}_${part}`]?.[entry.index] || null;
  return text && part !== "text" ? Number(text) : text;
}

/** An entry's rank (0 for none), or how it compares with the best model or the yardstick. */
const compared = (entry, part, metric = currentMetric(entry.dataset).name) =>
  study.comparisons[metric][part][entry.index];

/** The shown models' entries for a data set, best first. */
function ranking(dataset) {
  const rank = (entry) => compared(entry, "rank") || Number.MAX_SAFE_INTEGER;
  const entries = study.byDataset.get(dataset).filter((entry) => isShown(entry.model.name));
  return entries.sort((a, b) => rank(a) - rank(b) || (a.model.name < b.model.name ? -1 : 1));
}

const datasetOptions = () => [...study.datasets.values()].map(({ name, label }) => [name, label]);
const metricOptions = () => [...study.metrics.values()].map(({ name, title }) => [name, title]);

/** The metrics of the chosen data set's kind of outcome: with deaths, or without. */
function datasetMetricOptions() {
  const own = study.metrics.get(study.datasets.get(state.dataset)?.likelihood);
  const applies = ([name]) => !own || study.metrics.get(name).with_death === own.with_death;
  return metricOptions().filter(applies);
}

const noResults = () => nothing("No results yet", "They appear here as the study stores them.");

function leftOut(what) {
  return nothing(
    `This data set's ${what} were left out`,
    "The page has room for only so many. Add ",
    code("--dataset NAME"),
    " to the dashboard command to see them.",
  );
}
