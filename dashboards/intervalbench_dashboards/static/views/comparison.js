const OVERLAP = "widened because the training sets overlap (Nadeau and Bengio's correction)";
const METHODS = {
  replicates: "The 95% intervals are paired t intervals over independent replicates.",
  folds: `The 95% intervals are paired over folds, and ${OVERLAP}.`,
  monte_carlo: `The 95% intervals are paired over random splits, and ${OVERLAP}.`,
  external:
    "This store holds no intervals for an external cohort. Run the study again to get them.",
};
const OVER_PEOPLE = "The 95% intervals are paired, and taken over the people who were tested.";
const VERDICTS = {
  reference: ["Reference", "open"],
  tied: ["Too close to call", "tie"],
  worse: ["Worse", "open"],
  better: ["Better", "winner"],
  unknown: ["No interval", "open"],
};

views.comparison = {
  controls: {
    dataset: datasetOptions,
    metric: datasetMetricOptions,
    against: () => referenceOptions([currentMetric()], "best"),
  },
  filtersModels: true,
  draw() {
    if (!study.datasets.size) return noResults();
    const entries = ranking(state.dataset);
    const { title } = currentMetric();
    return [
      entries.some((entry) => rankOf(entry))
        ? [differenceCard(entries), timeCard(entries), stackCards(entries)]
        : nothing(
            `No shown model has a value of ${title} here`,
            "Pick another metric or data set.",
          ),
      overallCards(),
    ];
  },
};

/** The verdict's words and kind. A model that beats the first in rank has failed more often. */
function verdictLabel(verdict, against) {
  if (verdict in study.outcomes) return [study.outcomes[verdict], verdict];
  return verdict === "better" && against === "best"
    ? ["Better where scored", "tie"]
    : VERDICTS[verdict];
}

function intervalMethod(items, design) {
  const over = items.filter(({ isReference }) => !isReference).map(({ over }) => over);
  const method = over.includes("people") ? OVER_PEOPLE : (METHODS[design] ?? "");
  return method + (over.some(Boolean) ? " They allow for the number of models compared." : "");
}

function differenceCard(entries) {
  const [metric, { against }] = [currentMetric(), state];
  const { design, label } = study.datasets.get(state.dataset);
  const judged = entries.filter((entry) => compared(entry, against).verdict);
  const title = `Difference from ${referenceName(against)}`;
  if (!judged.length)
    return nothing(title, "It has no score on this data set. Compare with another.");
  const all = study.byDataset.get(state.dataset).map((entry) => compared(entry, against));
  const rival = all.find(({ isReference }) => isReference).model.name;
  const items = judged.map((entry) => compared(entry, against));
  const drawings = intervalDrawings(items, 0);
  const rows = items.map(({ model, text, splits, verdict }, i) =>
    keyedRow(
      model.name,
      rowHead(entryLabel(judged[i])),
      cell(drawings[i]),
      cell(text),
      cell(plural(splits, "split")),
      cell(pill(...verdictLabel(verdict, against))),
    ),
  );
  const worded = items.map((item) => ({
    ...item,
    text: `${item.text} ${verdictLabel(item.verdict, against)[0]}`.trim(),
  }));
  const figure = () =>
    intervalFigure(worded, axis(`${metric.title} minus that of ${rival}`, { zeroline: true }));
  const titles = [
    "Model",
    `Against ${rival} (vertical line)`,
    "Difference (95% interval)",
    "Shared",
    "Verdict",
  ];
  return card(
    title,
    `Each model's ${metric.title} minus that of ${rival}, on the splits that both scored; ${direction(metric)}. ${intervalMethod(items, design)}`,
    saveButtons(`${title}: ${label}`, figure),
    table("Differences", titles, rows, "differences"),
    caveats(entries),
  );
}

function timeCard(entries) {
  const metric = currentMetric();
  const points = entries
    .filter((entry) => rankOf(entry))
    .map((entry) => ({ entry, x: measure(entry, "seconds"), y: measure(entry, metric.name) }));
  const traces = points.map(({ entry, x, y }) => ({
    ...modelStyle(entry.model),
    mode: "markers",
    x: [x],
    y: [y],
    error_y: errorBars([measure(entry, metric.name, "sd")], entry.model.colour),
  }));
  const layout = {
    xaxis: fittingAxis(
      "Seconds for a split",
      points.map(({ x }) => x),
    ),
    yaxis: axis(metric.title),
  };
  const corner = metric.higher_is_better ? "top left" : "bottom left";
  const { label } = study.datasets.get(state.dataset);
  return card(
    "Accuracy against time",
    `Mean and SD over each model's splits. Time includes the search. The ${corner} is best.`,
    plot(`${metric.title} against time: ${label}`, traces.concat(faultRings(points)), layout),
    caveats(entries),
  );
}
