// The store's content. Every statistic arrives computed.

const views = {};
let study;

function loadStudy(content) {
  const named = (items) => new Map(items.map((item) => [item.name, item]));
  const [datasets, models] = [named(content.datasets), named(content.models)];
  const board = Object.fromEntries(
    Object.entries(content.board).map(([name, cells]) => [name, cells.split("\n")]),
  );
  const entries = content.entries.model.map((model, index) => ({
    index,
    dataset: datasets.get(content.entries.dataset[index]),
    model: models.get(model),
    splits: Number(board.splits[index]),
    failures: Number(board.failures[index]),
    timeouts: content.timeouts[index], // These are among the failures.
    skipped: Number(board.skipped[index]),
    notConverged: Number(board.not_converged[index]),
    failedTrials: Number(board.failed_trials[index]),
  }));
  const byDataset = groupBy(entries, (entry) => entry.dataset.name);
  const tried = (entry) => entry.splits + entry.failures + entry.skipped;
  for (const [name, own] of byDataset) {
    const splits = Math.max(...own.map(tried));
    datasets.get(name).splits = splits;
    for (const entry of own) entry.notRun = splits - tried(entry);
  }
  study = { ...content, datasets, models, metrics: named(content.metrics), board, byDataset };
}

/** The chosen metric. If that is a likelihood, a data set uses the one for its kind of outcome. */
function currentMetric(dataset) {
  const chosen = study.metrics.get(state.metric);
  return (chosen.is_likelihood && study.metrics.get(dataset?.likelihood)) || chosen;
}

const direction = (metric) => `${metric.higher_is_better ? "higher" : "lower"} is better`;
const isShown = (name) => !state.hidden.includes(name);
const passesFilter = (label, filter = state.filter) =>
  label.toLowerCase().includes(filter.trim().toLowerCase());
const entryOf = (dataset, model) =>
  study.byDataset.get(dataset).find((entry) => entry.model.name === model);

/** An entry's mean, sd or text ("mean (SD)") for a metric, or for "seconds". */
function measure(entry, name, part = "mean") {
  const text = study.board[part === "text" ? name : `${name}_${part}`]?.[entry.index] || null;
  return text && part !== "text" ? Number(text) : text;
}

/** An entry's rank, or null if it has no value of the metric. */
const rankOf = (entry, metric = currentMetric(entry.dataset).name) =>
  study.comparisons[metric]?.best.rank[entry.index] ?? null;

/** An entry's difference from a reference, with its interval `from` and `to`, and in words. */
function compared(entry, against, comparisons = study.comparisons) {
  const columns = comparisons[currentMetric(entry.dataset).name]?.[against];
  const [at, margin, verdict, splits, over] = [
    "difference",
    "margin",
    "verdict",
    "splits",
    "over",
  ].map((name) => columns?.[name][entry.index] ?? null);
  const isReference = verdict === "reference" || verdict in study.outcomes;
  const [from, to] = margin == null || isReference ? [null, null] : [at - margin, at + margin];
  const interval = from == null ? "" : ` (${signed(from)} to ${signed(to)})`;
  const text = isReference || at == null ? "" : signed(at) + interval;
  return { model: entry.model, at, from, to, verdict, splits, over, isReference, text };
}

const REFERENCE_NAMES = new Map([
  ["best", "the first in rank"],
  ["yardstick", "the yardstick"],
]);
const referenceName = (against) => REFERENCE_NAMES.get(against) ?? against.replace(/^model:/, "");

/** The references that these metrics have, led by the command's own, or else by the view's `usual`. */
function referenceOptions(metrics, usual, comparisons = study.comparisons) {
  const known = unique(metrics.flatMap(({ name }) => Object.keys(comparisons[name] ?? {})));
  const first = [`model:${study.against}`, usual, ...REFERENCE_NAMES.keys()];
  const all = unique([...first, ...[...study.models.keys()].map((name) => `model:${name}`)]);
  return all.filter((each) => known.includes(each)).map((each) => [each, referenceName(each)]);
}

/** The shown models' entries for a data set, best first. */
function ranking(dataset) {
  const rank = (entry) => rankOf(entry) ?? Number.MAX_SAFE_INTEGER;
  const entries = study.byDataset.get(dataset).filter((entry) => isShown(entry.model.name));
  return entries.sort((a, b) => rank(a) - rank(b) || (a.model.name < b.model.name ? -1 : 1));
}

const datasetOptions = () => [...study.datasets.values()].map(({ name, label }) => [name, label]);

/** The metrics. Two likelihoods are one choice, as each data set is ranked by its own. */
function metricOptions() {
  const [first, ...others] = [...study.metrics.values()].filter((metric) => metric.is_likelihood);
  const title = (metric) => (metric === first ? titlesOf([first, ...others]) : metric.title);
  return [...study.metrics.values()]
    .filter((metric) => !others.includes(metric))
    .map((metric) => [metric.name, title(metric)]);
}

const titlesOf = (metrics) => metrics.map(({ title }) => title).join(" or ");

/** The metrics of the chosen data set's kind of outcome: with deaths, or without. */
function datasetMetricOptions() {
  const own = study.metrics.get(study.datasets.get(state.dataset)?.likelihood);
  const applying = [...study.metrics.values()].filter(
    (metric) => !own || metric.with_death === own.with_death,
  );
  return applying.map(({ name, title }) => [name, title]);
}

const noMatch = () => el("p", { class: "notice" }, "Nothing matches these filters.");
const noResults = () => nothing("No results yet", "They appear here as the study stores them.");

function leftOut(what) {
  return nothing(
    `This data set's ${what} were left out`,
    "The page has room for only so many. Add ",
    code("--dataset NAME"),
    " to the dashboard command to see them.",
  );
}
