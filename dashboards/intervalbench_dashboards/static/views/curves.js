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
    return grid(
      curves.survival.map((figure) =>
        card(
          `Predicted ${quantity}`,
          `Each model's mean curve over the test rows of ${plural(curves.splits, "split")}. The dashed line is ${reference}.`,
          describedPlot(`Mean predicted ${quantity} against the reference`, figure),
        ),
      ),
      curves.calibration.map((figure) =>
        card(
          `Calibration at ${figure.layout.title.text.toLowerCase()}`,
          `Groups of like predicted risk, against ${reference}. A calibrated model lies on the diagonal.`,
          describedPlot(`Observed against predicted ${quantity}, by risk group`, figure),
        ),
      ),
    );
  },
};

/** A figure that Python described, less the hidden models, and with each model's marker shape. */
function describedPlot(description, figure) {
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
  return plot(description, traces, { xaxis: layout.xaxis, yaxis: layout.yaxis }, "tall");
}
