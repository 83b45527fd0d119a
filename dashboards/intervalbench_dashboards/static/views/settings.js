// The search view's cards on hyperparameters.

function settingsCard(model, trials, chosen) {
  const names = unique(trials.flatMap(({ params }) => Object.keys(params)));
  if (!names.length) return null;
  return card(
    "Hyperparameters against loss",
    "Marked as above. A cut trial's loss is from fewer steps, so it understates its settings.",
    el(
      "div",
      { class: "multiples" },
      names.map((name) => settingPlot(name, model, trials, chosen)),
    ),
  );
}

function settingPlot(name, model, trials, chosen) {
  const tried = trials.filter(({ params }) => params[name] != null);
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
  const layout = {
    xaxis: numeric
      ? fittingAxis(name, values, 10)
      : axis(name, { type: "category", categoryarray }),
    yaxis: fittingAxis("Loss", losses),
  };
  return plot(`Validation loss against ${name}`, traces, layout, "small");
}

function chosenCard(choices) {
  if (!choices.length) return null;
  const names = unique(choices.flatMap(({ chosen }) => Object.keys(chosen)));
  const rows = choices.map(({ chosen, splits, first_split }) =>
    row(
      rowHead(splits > 1 ? plural(splits, "split") : first_split),
      names.map((name) => cell(settingText(chosen[name]))),
    ),
  );
  return card(
    "Chosen settings",
    "Each split has its own search, on its training rows only. These are the commonest choices, up to five.",
    table("Chosen settings", ["Chosen on", ...names], rows),
  );
}
