// The comparison view's cards on what each stack is made of.

function stackCards(entries) {
  return entries.map((entry) => {
    const isOwn = ({ dataset, model }) =>
      dataset === entry.dataset.name && model === entry.model.name;
    const weights = study.stackWeights.filter(isOwn);
    return weights.length > 0 && stackCard(entry, weights);
  });
}

function stackCard(entry, weights) {
  const items = weights.map(({ member, mean, least, most }) => ({
    // A member needn't be one of the study's own models.
    model: study.models.get(member) ?? { name: member, colour: MUTED, order: 0 },
    at: mean,
    from: least,
    to: most,
    text: `${percent(mean)} (${percent(least)} to ${percent(most)})`,
  }));
  const drawings = intervalDrawings(items, 0);
  const rows = weights.map(({ member, splits, left_out }, i) =>
    keyedRow(
      member,
      rowHead(modelLabel(items[i].model)),
      cell(drawings[i]),
      cell(items[i].text),
      cell(plural(splits, "split")),
      cell(left_out > 0 && pill(`left out of ${left_out}`, "bad")),
    ),
  );
  const title = `Weights in ${entry.model.name}`;
  const figure = () =>
    intervalFigure(items, axis("Weight", { tickformat: ".0%", rangemode: "tozero" }));
  const lost = weights.filter(({ left_out }) => left_out > 0);
  return card(
    title,
    "Each member's share of the stack's curves: the mean and the range over splits. Members that predict alike can trade weight, so a weight is no ranking.",
    saveButtons(`${title}: ${entry.dataset.label}`, figure),
    table(
      title,
      ["Member", "Weight (the line is 0)", "Mean (least to most)", "Fitted on", ""],
      rows,
      "differences",
    ),
    caveats(
      [entry],
      lost.map(({ member, left_out }) => `${member} was left out on ${plural(left_out, "split")}.`),
    ),
  );
}
