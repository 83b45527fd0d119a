const TREND_AXES = {
  p: { title: "Predictors", format: digits },
  threshold: { title: "SNP threshold", format: (value) => value.toExponential() },
};
const MOST_TRENDS = 24;

views.trends = {
  controls: { metric: metricOptions, scenario: () => filterOptions("scenario") },
  filtersModels: true,
  filtersDatasets: true,
  draw() {
    if (!study.datasets.size) return noResults();
    const datasets = [...study.datasets.values()].filter(
      (dataset) =>
        !dataset.superseded &&
        passesFilter(dataset.label) &&
        (!state.scenario || dataset.scenario === state.scenario),
    );
    if (!datasets.length) return noMatch();
    const names = new Set(datasets.map((dataset) => dataset.name));
    const published = study.published.filter(
      (value) => names.has(value.dataset) && isShown(value.model),
    );
    const trends = trendsAmong(datasets);
    const advice = [
      "List several values of ",
      code("p"),
      " or ",
      code("threshold"),
      " for a data set in the study file.",
    ];
    return [
      trends.length
        ? grid(trends.slice(0, MOST_TRENDS).map((trend) => trendCard(trend, published)))
        : nothing("No trends to draw", advice),
      trends.length > MOST_TRENDS &&
        note(
          `These are the first ${MOST_TRENDS} of ${trends.length}. Filter the data sets to see others.`,
        ),
      published.length > 0 && publishedCard(published),
    ];
  },
};

/** Each family of data sets, along each axis on which its members differ. */
function trendsAmong(datasets) {
  const families = groupBy(datasets, (dataset) => JSON.stringify([dataset.family, dataset.design]));
  return [...families.values()].flatMap((family) =>
    Object.keys(TREND_AXES)
      .map((along) => ({ along, members: family.filter((member) => member[along] != null) }))
      .filter(({ along, members }) => unique(members.map((member) => member[along])).length > 1),
  );
}

function trendCard({ along, members }, published) {
  const metric = currentMetric(members[0]);
  const { title, format } = TREND_AXES[along];
  const ordered = members.toSorted((a, b) => a[along] - b[along]);
  const x = ordered.map((dataset) => dataset[along]);
  const shown = ordered.flatMap(({ name }) => ranking(name));
  const traces = [...study.models.values()].flatMap((model) => {
    const entries = ordered.map(({ name }) => ranking(name).find((entry) => entry.model === model));
    const ours = entries.map(
      (entry) =>
        entry && {
          mean: measure(entry, metric.name),
          sd: measure(entry, metric.name, "sd"),
          splits: entry.splits,
        },
    );
    const theirs = ordered.map(({ name }) =>
      published.find(
        (v) => v.dataset === name && v.model === model.name && v.metric === metric.name,
      ),
    );
    return [trendTrace(model, x, ours, false), trendTrace(model, x, theirs, true)];
  });
  const drawn = traces.filter((trace) => trace.y.some((value) => value != null));
  const heading = (members[0].family ?? "Data sets") + (members[0].synthetic ? " (synthetic)" : "");
  if (!drawn.length) return nothing(heading, `No shown model has a value of ${metric.title} here.`);
  const layout = {
    xaxis: logAxis(title, x, format),
    yaxis: fittingAxis(
      metric.title,
      drawn.flatMap((trace) => trace.y),
    ),
  };
  const rings = faultRings(
    shown.map((entry) => ({ entry, x: entry.dataset[along], y: measure(entry, metric.name) })),
  );
  return card(
    heading,
    `Mean and SD of ${metric.title}; ${direction(metric)}.`,
    plot(`${metric.title} against ${title} for ${heading}`, drawn.concat(rings), layout),
    caveats(shown),
  );
}

function trendTrace(model, x, values, isPublished) {
  const style = modelStyle(model);
  const paper = {
    name: `${style.name}, published`,
    line: { ...style.line, dash: "dot", width: 1.5 },
    marker: { ...style.marker, symbol: `${shapeOf(model)}-open` },
  };
  return {
    ...style,
    ...(isPublished && paper),
    mode: "lines+markers",
    connectgaps: isPublished,
    x,
    text: values.map((value) => (value?.splits ? plural(value.splits, "split") : "")),
    y: values.map((value) => value?.mean ?? null),
    error_y: errorBars(
      values.map((value) => value?.sd ?? null),
      model.colour,
    ),
  };
}

function publishedCard(published) {
  const values = published.filter((value) => value.metric === state.metric);
  if (!values.length) {
    const titles = unique(
      published.map((value) => study.metrics.get(value.metric)?.title ?? value.metric),
    );
    return card(
      "Published values",
      `Pick ${titles.join(" or ")} as the metric to see the papers' values beside these.`,
    );
  }
  const byDataset = groupBy(values, (value) => value.dataset);
  const rows = [...study.datasets.values()].flatMap((dataset) =>
    (byDataset.get(dataset.name) ?? []).map((value) => {
      const entry = entryOf(dataset.name, value.model);
      return row(
        rowHead(dataset.label),
        rowHead(entryLabel(entry)),
        cell(measure(entry, value.metric, "text")),
        cell(value.text),
      );
    }),
  );
  const sources = unique(values.map((value) => `From ${value.source}.`));
  const caveats = unique(values.map((value) => value.caveat));
  return card(
    "Published values",
    [...sources, "Shown only where the design matches the paper's.", ...caveats].join(" "),
    table("Published values", ["Data set", "Model", "Here", "Published"], rows, "published"),
  );
}
