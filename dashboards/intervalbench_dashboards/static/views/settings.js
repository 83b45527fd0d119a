// The search view's cards on hyperparameters.

const TRIAL_FATES = {
  completed: "Finished",
  stopped: "Cut by ASHA",
  timeout: "Timed out",
  failed: "Failed",
};
const settingNames = (trials) => unique(trials.flatMap(({ params }) => Object.keys(params)));

function settingsCard(search) {
  const names = settingNames(search.trials);
  if (!names.length) return null;
  return card(
    "Hyperparameters against loss",
    "A cut trial's loss is from fewer steps, so it understates its settings. Automatic means that the model worked the value out from the training rows.",
    el(
      "div",
      { class: "multiples" },
      names.map((name) => settingPlot(name, search)),
    ),
  );
}

function settingPlot(name, { model, trials, chosen, where }) {
  const tried = trials.filter(({ params }) => Object.hasOwn(params, name));
  const values = tried.map(({ params }) => params[name]).filter((value) => value != null);
  const numeric = values.length > 0 && values.every((value) => typeof value === "number");
  const scale =
    numeric && withAutomatic(fittingAxis(name, values, 10), values, values.length < tried.length);
  const position = ({ params }) =>
    numeric ? (params[name] ?? scale.automatic) : asPlotText(settingText(params[name]));
  const traces = trialKinds(model, tried, chosen).map(({ members, style }) => ({
    ...style,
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
    xaxis: numeric ? scale.axis : axis(name, { type: "category", categoryarray }),
    yaxis: fittingAxis("Loss", losses),
  };
  return plot(`Validation loss against ${name}: ${where}`, traces, layout, "small");
}

/** If `needed`, give a numeric axis a place of its own for "automatic", to the left of all values. */
function withAutomatic(plain, values, needed) {
  if (!needed) return { axis: plain };
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const automatic =
    plain.type === "log" ? low / (high / low) ** 0.4 : low - 0.4 * (high - low || 1);
  const ticks = {
    tickvals: [automatic, low, high],
    ticktext: ["automatic", digits(low, 2), digits(high, 2)],
  };
  return { axis: { ...plain, ...ticks, tickmode: "array" }, automatic };
}

function trialsCard({ trials, chosen, step }) {
  const names = settingNames(trials);
  const rows = trials
    .toSorted((a, b) => (a.loss == null) - (b.loss == null) || a.loss - b.loss)
    .map(({ trial, status, loss, curve, seconds, params }) =>
      keyedRow(
        trial,
        rowHead(`Trial ${trial}`),
        cell(trial === chosen ? pill("Chosen", "winner") : (TRIAL_FATES[status] ?? status)),
        [digits(loss, 5), curve.length, digits(seconds, 2)].map((text) => cell(text)),
        names.map((name) => cell(settingText(params[name]))),
      ),
    );
  const titles = ["Trial", "Outcome", "Loss", `${capitalised(step)}s`, "Seconds", ...names];
  return card(
    "Trials",
    "This split's trials, with the lowest validation loss first. The best finished one is chosen.",
    table("Trials", titles, rows, "stacked"),
  );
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
    table("Chosen settings", ["Chosen on", ...names], rows, "stacked"),
  );
}
