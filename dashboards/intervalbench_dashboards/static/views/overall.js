// The comparison view's cards on all the data sets together.

function overallCards() {
  const metric = currentMetric();
  const ranks = study.meanRanks.filter(
    (rank) => rank.metric === metric.name && isShown(rank.model),
  );
  const counted = [...study.datasets.values()]
    .filter((dataset) => !dataset.superseded)
    .map(({ name }) => study.byDataset.get(name))
    .filter((entries) => entries.some((entry) => rankOf(entry, metric.name)))
    .flat()
    .filter(({ model }) => isShown(model.name));
  return (
    ranks.length > 1 &&
    [meanRankCard, winCard].map((build) => build(ranks, metric, caveats(counted)))
  );
}

function meanRankCard(ranks, metric, warnings) {
  const items = ranks.map(({ model, mean_rank, best, worst, datasets }) => ({
    model: study.models.get(model),
    at: mean_rank,
    from: best,
    to: worst,
    text: `${mean_rank.toFixed(2)} on ${plural(datasets, "data set")}`,
  }));
  const drawings = intervalDrawings(items, 1);
  const rows = ranks.map(({ model, mean_rank, best, worst, datasets, partial }, i) =>
    keyedRow(
      model,
      rowHead(modelLabel(items[i].model)),
      cell(drawings[i]),
      cell(`${mean_rank.toFixed(2)} (${best} to ${worst})`),
      cell(plural(datasets, "data set")),
      cell(partial && pill("Too few to compare", "open")),
    ),
  );
  const titles = ["Model", "Rank (the line is first)", "Mean (best to worst)", "Ran on", ""];
  return card(
    "Mean rank across data sets",
    `The mean and the range of each model's ranks by ${metric.title}, as the leaderboard has them. Where a model has no score, it comes last.`,
    saveButtons(`Mean rank by ${metric.title}`, () =>
      intervalFigure(items, axis("Rank", { dtick: 1 })),
    ),
    table("Mean ranks", titles, rows, "differences ranks"),
    warnings,
  );
}

function winCard(ranks, metric, warnings) {
  const wins = groupBy(
    study.wins.filter((win) => win.metric === metric.name),
    (win) => win.model,
  );
  const names = ranks.map((rank) => rank.model);
  const matrix = names.map((model) =>
    names.map((rival) => wins.get(model).find((win) => win.rival === rival)),
  );
  const winCell = (win) => {
    if (!win) return cell();
    const hue = win.win_share > 0.5 ? "0 114 178" : "230 159 0";
    const style = `background:rgb(${hue} / ${0.9 * Math.abs(win.win_share - 0.5)})`;
    return el("td", { style }, percent(win.win_share), el("small", {}, `${win.won} of ${win.met}`));
  };
  const rows = names.map((model, i) =>
    keyedRow(model, rowHead(modelLabel(study.models.get(model))), matrix[i].map(winCell)),
  );
  return card(
    "Win matrix",
    "The share of splits on which the row beats the column, and below it the data sets won. A failed split is a loss.",
    saveButtons(`Win matrix by ${metric.title}`, () => winFigure(names, matrix)),
    table("Win matrix", ["Model", ...names], rows, "wins"),
    warnings,
  );
}

function winFigure(names, matrix) {
  const each = (value, none) => matrix.map((wins) => wins.map((win) => (win ? value(win) : none)));
  const labels = names.map(asPlotText);
  const trace = {
    type: "heatmap",
    x: labels,
    y: labels,
    z: each((win) => win.win_share, null),
    text: each((win) => `${percent(win.win_share)}<br>${win.won} of ${win.met}`, ""),
    texttemplate: "%{text}",
    colorscale: [
      [0, "#f4d48c"],
      [0.5, "#ffffff"],
      [1, "#8cc0dc"],
    ],
    colorbar: { title: { text: "Splits won" }, tickformat: ".0%" },
    zmin: 0,
    zmax: 1,
  };
  const side = { type: "category", showgrid: false };
  return {
    data: [trace],
    layout: styledLayout({ xaxis: side, yaxis: { ...side, autorange: "reversed" } }),
  };
}
