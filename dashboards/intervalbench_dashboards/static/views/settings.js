// The search view's cards on hyperparameters.

function settingsCard(model, trials, chosen) {
  const names = unique(trials.flatMap(({ params }) => Object.keys(params)));
  if (!names.length) return null;
  const defaults = trials.find(({ params, loss }) => !Object.keys(params).length && loss != null);
  return card(
    "Hyperparameters against loss",
    [
      "Marked as above. A cut trial's loss is from fewer steps, so it understates its settings.",
      defaults && " The dotted line is the trial with the model's defaults.",
    ],
    el(
      "div",
      { class: "multiples" },
      names.map((name) => settingPlot(name, model, trials, chosen, defaults)),
    ),
  );
}

function settingPlot(name, model, trials, chosen, defaults) {
  const tried = trials.filter(({ params }) => name in params);
  const values = tried.map(({ params }) => params[name]);
  const numeric = values.every((value) => typeof value === "number");
  const position = ({ params }) => (numeric ? params[name] : asPlotText(settingText(params[name])));
  const traces = trialKinds(model, tried, chosen).map(({ members, style }) => ({
    ...style,
    showlegend: false,
    mode: "markers",
    x: members.map(position),
    y: members.map(({ loss }) => loss),
    text: members.map(describeTrial),
  }));
  const categoryarray = unique(tried.map(position)).sort(
    new Intl.Collator("en", { numeric: true }).compare,
  );
  const losses = trials.map(({ loss }) => loss);
  const level = {
    type: "line",
    xref: "paper",
    x0: 0,
    x1: 1,
    y0: defaults?.loss,
    y1: defaults?.loss,
  };
  const layout = {
    xaxis: numeric
      ? fittingAxis(name, values, 10)
      : axis(name, { type: "category", categoryarray }),
    yaxis: fittingAxis("Loss", losses),
    shapes: defaults ? [{ ...level, line: { color: model.colour, dash: "dot", width: 1.5 } }] : [],
  };
  return plot(`Validation loss against ${name}`, traces, layout, "small");
}

function chosenCard(choices) {
  if (!choices.length) return null;
  const names = unique(choices.flatMap(({ chosen }) => Object.keys(chosen)));
  const rows = choices.map(({ chosen, splits, first_split }) =>
    row(
      rowHead(splits > 1 ? plural(splits, "split") : first_split),
      names.map((name) => cell(name in chosen ? settingText(chosen[name]) : "default")),
    ),
  );
  return card(
    "Chosen settings",
    "Each split has its own search, on its training rows only. These are the commonest choices, up to five.",
    table("Chosen settings", ["Chosen on", ...names], rows),
  );
}
