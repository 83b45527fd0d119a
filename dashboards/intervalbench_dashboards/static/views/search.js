const hereAndModel = (item) => item.dataset === state.dataset && item.model === state.searched;

views.search = {
  controls: {
    dataset: () => {
      const searched = new Set(study.search.saved.map((total) => total.dataset));
      return datasetOptions().filter(([name]) => searched.has(name));
    },
    searched: () =>
      study.search.saved
        .filter((total) => total.dataset === state.dataset)
        .map(({ model }) => [model, model]),
    split: () => study.search.searches.filter(hereAndModel).map(({ split }) => [split, split]),
  },
  draw() {
    const total = study.search.saved.find(hereAndModel);
    if (!total) {
      return nothing(
        "No searches yet",
        "Give a model ",
        code("search: {trials: 32}"),
        ", or run with ",
        code("--trials 32"),
        ".",
      );
    }
    const search = study.search.searches.find(
      (each) => hereAndModel(each) && each.split === state.split,
    );
    const trials = study.search.trials[search?.key];
    const model = study.models.get(state.searched);
    const step = total.step ?? "step";
    const where = `${model.name} on ${study.datasets.get(state.dataset).label}, ${state.split}`;
    const shown = { model, trials, chosen: search?.chosen_trial, step, where };
    return [
      savingsTiles(total, step),
      trials
        ? [learningCard(shown), settingsCard(shown), trialsCard(shown)]
        : leftOut("learning curves"),
      chosenCard(study.search.chosen.filter(hereAndModel)),
    ];
  },
};

function savingsTiles({ trials, cut, run, budget, saved }, step) {
  const tile = (title, value, remark) =>
    el(
      "div",
      {},
      el("dt", {}, title),
      el("dd", {}, thousands(value), " ", el("small", {}, remark)),
    );
  const steps = `${capitalised(step)}s`;
  return el(
    "dl",
    { class: "tiles" },
    tile("Trials", trials, "over all splits"),
    tile("Cut by ASHA", cut, `${percent(cut / trials)} of trials, stopped early as unpromising`),
    tile(`${steps} run`, run, `of ${thousands(budget)} allowed`),
    tile(
      `${steps} saved by cuts`,
      saved,
      `about ${percent(saved / (run + saved || 1))}, if cut trials had run as long as finished ones`,
    ),
  );
}

/** Trials by what became of them, in drawing order, each kind with its look. */
function trialKinds(model, trials, chosen) {
  const kindOf = ({ trial, status }) => (trial === chosen ? "chosen" : status);
  const kinds = groupBy(trials, kindOf);
  return [
    { kind: "stopped", name: "Cut by ASHA", color: "#98a1ae", symbol: "x", width: 1, size: 7 },
    {
      kind: "completed",
      name: "Finished",
      color: model.colour,
      symbol: "circle-open",
      width: 1,
      size: 7,
    },
    { kind: "chosen", name: "Chosen", color: model.colour, symbol: "star", width: 3, size: 14 },
  ]
    .filter(({ kind }) => kinds.has(kind))
    .map(({ kind, name, color, symbol, width, size }) => ({
      members: kinds.get(kind),
      style: { name, line: { color, width }, marker: { color, symbol, size } },
    }));
}

function settingText(value) {
  if (value === undefined) return "default";
  if (value === null) return "automatic";
  if (typeof value === "number" && !Number.isInteger(value)) return digits(value);
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function describeTrial({ trial, params }) {
  const settings = Object.entries(params).map(([name, value]) => `${name}: ${settingText(value)}`);
  return [`Trial ${trial}`, ...settings].map(asPlotText).join("<br>");
}

/** The step whose loss the trial is judged by: its best epoch, or the last of its inner folds. */
const judgedAt = ({ curve }, step) =>
  step === "epoch"
    ? curve.indexOf(Math.min(...curve.filter((loss) => loss != null))) + 1
    : curve.length;

function learningCard({ model, trials, chosen, step, where }) {
  const traces = trialKinds(model, trials, chosen).flatMap(({ members, style }) => {
    const along = (value) => members.flatMap(({ curve }) => [...curve.map(value), null]);
    return [
      {
        ...style,
        mode: "lines",
        x: along((_, i) => i + 1),
        y: along((loss) => loss),
        showlegend: false,
        hoverinfo: "x+y",
      },
      {
        ...style,
        mode: "markers",
        x: members.map((trial) => judgedAt(trial, step)),
        y: members.map((trial) => trial.curve[judgedAt(trial, step) - 1]),
        text: members.map(describeTrial),
      },
    ];
  });
  const longest = Math.max(...trials.map(({ curve }) => curve.length));
  const layout = {
    xaxis: axis(capitalised(step), longest <= 10 ? { dtick: 1 } : {}),
    yaxis: fittingAxis(
      "Validation loss",
      trials.flatMap(({ curve }) => [curve[0], curve.at(-1)]),
    ),
  };
  const failed = trials.filter(({ status }) => !["completed", "stopped"].includes(status)).length;
  return card(
    "Learning curves",
    `Each line is one trial of this split's search, marked at its ${step === "epoch" ? "best" : "last"} ${step}.`,
    plot(`Validation loss by ${step}: ${where}`, traces, layout),
    caveats(
      [entryOf(state.dataset, model.name)],
      failed > 0 && `Not drawn: ${plural(failed, "trial")} that failed or timed out.`,
    ),
  );
}
