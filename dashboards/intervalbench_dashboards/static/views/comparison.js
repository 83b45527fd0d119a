const OVERLAP = "widened because the training sets overlap (Nadeau and Bengio's correction)";
const METHODS = {
  replicates: "The 95% intervals are paired t intervals over independent replicates.",
  folds: `The 95% intervals are paired over folds, and ${OVERLAP}.`,
  monte_carlo: `The 95% intervals are paired over random splits, and ${OVERLAP}.`,
  external: "This store holds no intervals for an external cohort. Run the study again to get them.",
};
const OVER_PEOPLE = "The 95% intervals are paired, and taken over the people who were tested.";
const VERDICTS = {
  reference: ["Best", "winner"],
  tied: ["Too close to call", "tie"],
  worse: ["Worse", "open"],
  better: ["Better where scored", "tie"],
  unknown: ["No interval", "open"],
};

views.comparison = {
  controls: { dataset: datasetOptions, metric: datasetMetricOptions },
  filtersModels: true,
  draw() {
    if (!study.datasets.size) return noResults();
    const entries = ranking(state.dataset).filter((entry) => compared(entry, "rank"));
    const ranks = study.meanRanks.filter((r) => r.metric === state.metric && isShown(r.model));
    const { title } = currentMetric();
    return [
      entries.length
        ? [differenceCard(entries), timeCard(entries)]
        : nothing(
            `No shown model has a value of ${title} here`,
            "Pick another metric or data set.",
          ),
      ranks.length > 1 && grid(meanRankCard(ranks), winCard(ranks)),
    ];
  },
};

function differenceCard(entries) {
  const metric = currentMetric();
  const ends = (entry) =>
    [-1, 1].map((side) => compared(entry, "difference") + side * compared(entry, "margin"));
  const [low, high] = [Math.min, Math.max].map((extreme) => extreme(0, ...entries.flatMap(ends)));
  const at = (value) => 3 + (94 * (value - low)) / (high - low || 1);
  const rows = entries.map((entry) => {
    const [difference, verdict] = [compared(entry, "difference"), compared(entry, "verdict")];
    const [from, to] = ends(entry);
    const hasInterval = !["reference", "unknown"].includes(verdict);
    const drawing = el(
      "div",
      { class: "interval", style: `color:${entry.model.colour}`, "aria-hidden": "true" },
      el("u", { style: `left:${at(0)}%` }),
      hasInterval && el("b", { style: `left:${at(from)}%;right:${100 - at(to)}%` }),
      difference != null && el("i", { style: `left:${at(difference)}%` }),
    );
    const interval = hasInterval ? ` (${signed(from)} to ${signed(to)})` : "";
    const [label, kind] = VERDICTS[verdict];
    return row(
      rowHead(modelLabel(entry.model)),
      cell(drawing),
      cell(verdict === "reference" ? "" : signed(difference) + interval),
      cell(plural(compared(entry, "splits"), "split")),
      cell(el("span", { class: `pill ${kind}` }, label)),
    );
  });
  const { design } = study.datasets.get(state.dataset);
  const over = entries.map((entry) => compared(entry, "over"));
  const explanation = [
    `Each model's ${metric.title} minus the best model's, on the splits that both scored; ${direction(metric)}. `,
    over.includes("people") ? OVER_PEOPLE : (METHODS[design] ?? ""),
    over.some(Boolean) && " They allow for the best having been picked from several.",
  ];
  const titles = [
    "Model",
    "Against the best (vertical line)",
    "Difference (95% interval)",
    "Shared",
    "Verdict",
  ];
  return card(
    "Difference from the best model",
    explanation,
    table("Differences", titles, rows, "differences"),
  );
}

function timeCard(entries) {
  const metric = currentMetric();
  const traces = entries.map((entry) => ({
    ...modelStyle(entry.model),
    mode: "markers",
    x: [measure(entry, "seconds")],
    y: [measure(entry, metric.name)],
    error_y: errorBars([measure(entry, metric.name, "sd")], entry.model.colour),
  }));
  const seconds = traces.map((trace) => trace.x[0]);
  const layout = { xaxis: fittingAxis("Seconds for a split", seconds), yaxis: axis(metric.title) };
  const corner = metric.higher_is_better ? "top left" : "bottom left";
  return card(
    "Accuracy against time",
    `Mean and SD over each model's splits. Time includes the search. The ${corner} is best.`,
    plot(`${metric.title} against seconds, for each model`, traces, layout),
  );
}

function meanRankCard(ranks) {
  const worst = study.meanRanks.filter((rank) => rank.metric === state.metric).length;
  const rows = ranks.map((rank) => {
    const model = study.models.get(rank.model);
    const dot = el("i", { style: `left:${3 + (94 * (rank.mean_rank - 1)) / (worst - 1)}%` });
    const track = el("div", { class: "interval track", style: `color:${model.colour}` }, dot);
    return row(
      rowHead(modelLabel(model)),
      cell(track),
      cell(rank.mean_rank.toFixed(2)),
      cell(rank.datasets),
    );
  });
  return card(
    "Mean rank across data sets",
    `By ${currentMetric().title}. Each pair of models counts only the data sets that both have run.`,
    table("Mean ranks", ["Model", `1 to ${worst}`, "Rank", "Data sets"], rows, "ranks"),
  );
}

function winCard(ranks) {
  const wins = groupBy(
    study.wins.filter((win) => win.metric === state.metric),
    (win) => win.model,
  );
  const winCell = (model, rival) => {
    const win = wins.get(model).find((each) => each.rival === rival);
    if (!win) return cell();
    const hue = win.win_share > 0.5 ? "0 114 178" : "230 159 0";
    const style = `background:rgb(${hue} / ${0.9 * Math.abs(win.win_share - 0.5)})`;
    return el("td", { style }, percent(win.win_share), el("small", {}, `${win.won} of ${win.met}`));
  };
  const names = ranks.map((rank) => rank.model);
  const rows = names.map((model) =>
    row(
      rowHead(modelLabel(study.models.get(model))),
      names.map((rival) => winCell(model, rival)),
    ),
  );
  return card(
    "Win matrix",
    "The share of splits on which the row beats the column, and below it the data sets won. A failed split is a loss.",
    table("Win matrix", ["Model", ...names], rows, "wins"),
  );
}
