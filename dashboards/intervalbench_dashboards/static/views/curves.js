// For each kind of reference: what the curves show, and what they are held against.
const REFERENCES = {
  truth: ["survival", "the true survival"],
  turnbull: ["survival", "Turnbull's estimate from the test rows"],
  "true risk": ["risk of onset", "the true absolute risk"],
  "smooth risk": ["risk of onset", "a smooth estimate of the absolute risk from the test rows"],
};

views.curves = {
  controls: {
    dataset: () => study.curves.map(({ dataset }) => [dataset, study.datasets.get(dataset).label]),
  },
  filtersModels: true,
  draw() {
    const curves = study.curves.find(({ dataset }) => dataset === state.dataset);
    if (!curves) {
      return nothing(
        "No curves yet",
        "A study keeps them for its first few splits, where the test set has 20 rows or more.",
      );
    }
    if (!curves.survival) return leftOut("curves");
    const [quantity, reference] = REFERENCES[curves.reference];
    const { label, splits } = study.datasets.get(state.dataset);
    const some =
      curves.splits < splits ? `${curves.splits} of the ${splits} splits` : plural(splits, "split");
    const entries = ranking(state.dataset);
    const figureCard = (title, explanation, figure, ...more) =>
      card(
        title,
        explanation,
        describedPlot(`${title}: ${label}`, figure),
        caveats(entries, missingCurves(entries, curves), more),
      );
    return grid(
      curves.survival.map((figure) =>
        figureCard(
          `Predicted ${quantity}`,
          `Each model's mean curve over the test rows of ${some}, until the shortest follow-up ends. The dashed line is ${reference}.`,
          figure,
        ),
      ),
      curves.calibration.map((figure) =>
        figureCard(
          `Calibration at ${figure.layout.title.text.toLowerCase()}`,
          `Groups of like predicted risk in ${some}, against ${reference}. A calibrated model lies on the diagonal. ` +
            "Bars are 95% intervals over splits, so a group with one split has none.",
          figure,
          curves.groups === 1 &&
            "Each model has one point, its mean over the test rows. Two groups need 40 test rows in a split, with different predictions. Fewer folds give larger test sets.",
          curves.unobserved > 0 &&
            `${plural(curves.unobserved, "group")} of test rows had too little follow-up to be shown.`,
        ),
      ),
    );
  },
};

/** Sentences on the models that are drawn from fewer splits than the rest. */
function missingCurves(entries, curves) {
  const counts = new Map(curves.splitsOf);
  return entries
    .filter(({ model, splits }) => splits > 0 && (counts.get(model.name) ?? 0) < curves.splits)
    .map(
      ({ model }) => `${model.name} is drawn from ${plural(counts.get(model.name) ?? 0, "split")}.`,
    );
}

/** A figure that Python described, less the hidden models, and with each model's marker shape. */
function describedPlot(title, figure) {
  const models = new Map(
    [...study.models.values()].map((model) => [asPlotText(model.name), model]),
  );
  const { data, layout } = structuredClone(figure);
  const traces = data.flatMap((trace) => {
    const model = models.get(trace.name);
    if (!model && trace.name) {
      return [{ ...trace, name: `Reference (${trace.name})`, line: { ...trace.line, color: INK } }];
    }
    if (!model) return [trace];
    return isShown(model.name)
      ? [{ ...trace, marker: modelStyle(model).marker, cliponaxis: false }]
      : [];
  });
  return plot(title, traces, { xaxis: layout.xaxis, yaxis: layout.yaxis }, "tall");
}
