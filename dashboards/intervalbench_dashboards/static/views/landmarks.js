const bandsOf = (dataset) => study.landmarks.entries.filter(({ source }) => source === dataset);

views.landmarks = {
  controls: {
    dataset: () => datasetOptions().filter(([name]) => bandsOf(name).length),
    metric: () => datasetMetricOptions().filter(([name]) => name in study.landmarks.comparisons),
    // Which model is first may differ from band to band, so that is no reference here.
    against: () =>
      referenceOptions([currentMetric()], "yardstick", study.landmarks.comparisons).filter(
        ([each]) => each !== "best",
      ),
  },
  filtersModels: true,
  draw() {
    if (!study.landmarks.entries.length) {
      return nothing(
        "No results by landmark yet",
        "Run a study on a table from ",
        code("intervalbench prepare --landmarks"),
        ".",
      );
    }
    const dataset = study.datasets.get(state.dataset);
    const points = bandsOf(dataset.name)
      .filter(({ model }) => isShown(model))
      .map((band) => {
        const entry = { index: band.index, dataset, model: study.models.get(band.model) };
        return { ...band, difference: compared(entry, state.against, study.landmarks.comparisons) };
      });
    if (!points.length) return noMatch();
    return [grid(landmarkCards(dataset, points)), landmarkTable(dataset, points)];
  },
};

function bandLabel({ band, after, until }) {
  if (band === 0) return "First visit";
  return until == null ? `Over ${digits(after)}` : `${digits(after)} to ${digits(until)}`;
}

function landmarkCards(dataset, points) {
  const [metric, rival] = [currentMetric(dataset), referenceName(state.against)];
  const bands = [...groupBy(points, ({ band }) => band).values()].map(([first]) => first);
  const xaxis = axis("Time since the first visit", {
    tickvals: bands.map(({ band }) => band),
    ticktext: bands.map(bandLabel),
  });
  const byModel = [...groupBy(points, ({ model }) => model).values()];
  const traces = (values) =>
    byModel.map((own, place) => ({
      ...modelStyle(own[0].difference.model),
      x: own.map(({ band }) => band + (0.5 * (place - (byModel.length - 1) / 2)) / byModel.length),
      hoverinfo: "y+name",
      ...values(own),
    }));
  const scores = traces((own) => ({
    mode: "lines+markers",
    y: own.map((point) => point[metric.name]),
  }));
  const differences = traces((own) => ({
    mode: "markers",
    y: own.map(({ difference }) => (difference.isReference ? null : difference.at)),
    error_y: errorBars(
      own.map(({ difference: { at, to } }) => (to == null ? null : to - at)),
      own[0].difference.model.colour,
    ),
  })).filter(({ y }) => y.some((value) => value != null));
  const entries = ranking(dataset.name);
  const thin = points.some(({ model, splits }) => splits < entryOf(dataset.name, model).splits);
  const warnings = () =>
    caveats(
      entries,
      !differences.length && `There is nothing here to compare with ${rival}.`,
      thin && "A band with under five people in a split is left out of it: see the table.",
    );
  const method = intervalMethod(
    points.map(({ difference }) => difference),
    dataset.design,
  );
  return [
    card(
      `${metric.title} by landmark`,
      `Predictions from visits at each stage of follow-up; ${direction(metric)}. Later bands have other people and less follow-up, so compare models within a band.`,
      plot(`${metric.title} by landmark: ${dataset.label}`, scores, {
        xaxis,
        yaxis: axis(metric.title),
      }),
      warnings(),
    ),
    differences.length > 0 &&
      card(
        `Difference from ${rival}`,
        `Each model's ${metric.title} minus that of ${rival}, within each band. ${method}`,
        plot(`${metric.title} minus that of ${rival}, by landmark: ${dataset.label}`, differences, {
          xaxis,
          yaxis: axis(`Difference in ${metric.title}`, { zeroline: true, rangemode: "tozero" }),
        }),
        warnings(),
      ),
  ];
}

function landmarkTable(dataset, points) {
  const metric = currentMetric(dataset);
  const rows = points.map((point) => {
    const { model, text, verdict } = point.difference;
    return keyedRow(
      `${point.band} ${model.name}`,
      rowHead(bandLabel(point)),
      rowHead(modelLabel(model)),
      [
        point[metric.name]?.toFixed(3) ?? "-",
        text || "-",
        point.splits,
        Math.round(point.people),
      ].map((each) => cell(each)),
      cell(verdict && pill(...verdictLabel(verdict))),
    );
  });
  const titles = [
    "Landmark",
    "Model",
    metric.title,
    "Difference (95% interval)",
    "Splits",
    "People a split",
    "Verdict",
  ];
  return card(
    "All bands",
    "Each band is judged by itself, with no allowance for the number of bands.",
    table("Bands", titles, rows, "stacked"),
  );
}
