// Clusters aren't models, so they take none of the models' colours.
const CLUSTER_COLOURS = [INK, "#4477aa", "#aa3377", "#228833", "#b8860b", "#ee6677"];
const SCALINGS = {
  strong: ["strong scaling", "The same study on more workers."],
  weak: ["weak scaling", "The study grows with the workers."],
  store: [
    "this store, projected",
    "All the work that this store held when the cluster was measured.",
  ],
};

views.scaling = {
  controls: {},
  draw() {
    if (!study.scaling.length) {
      return nothing(
        "No scaling runs yet",
        "Measure a cluster with ",
        code("intervalbench scale"),
        ", into this store.",
      );
    }
    const kinds = groupBy(study.scaling, (point) => point.kind);
    return [
      grid(
        Object.keys(SCALINGS).map((kind) => kinds.has(kind) && workerCards(kind, kinds.get(kind))),
        kinds.has("cost") && costCards(kinds.get("cost")),
      ),
      scalingTable(),
    ];
  },
};

function clusterTraces(points, x, y) {
  const labels = unique(study.scaling.map((point) => point.label));
  const series = groupBy(points, (point) => JSON.stringify([point.label, point.projected]));
  return [...series.values()].map((members) => {
    const { label, projected } = members[0];
    const order = labels.indexOf(label);
    const color = CLUSTER_COLOURS[order % CLUSTER_COLOURS.length];
    const ordered = members.toSorted((a, b) => a[x] - b[x]);
    return {
      name: asPlotText(projected ? `Projected: ${label}` : label),
      mode: "lines+markers",
      x: ordered.map((point) => point[x]),
      y: ordered.map((point) => point[y]),
      line: { color, dash: projected ? "dash" : "solid", width: projected ? 1.5 : 2.5 },
      marker: { color, size: 8, symbol: shapeOf({ order }) + (projected ? "-open" : "") },
    };
  });
}

function workerCards(kind, points) {
  const workers = unique(points.map((point) => point.workers)).sort((a, b) => a - b);
  const ideal = (y) => ({
    name: "Ideal",
    mode: "lines",
    x: workers,
    y,
    line: { color: "#98a1ae", dash: "dot", width: 1 },
  });
  const panel = (title, column, best, yaxis) =>
    card(
      `${title}: ${SCALINGS[kind][0]}`,
      [
        SCALINGS[kind][1],
        points.some((point) => point.projected) &&
          " Dashed lines with open markers are projections, not measurements.",
      ],
      plot(
        `${title} against workers: ${SCALINGS[kind][0]}`,
        [...clusterTraces(points, "workers", column), ideal(best)],
        {
          xaxis: logAxis("Workers", workers),
          yaxis,
        },
      ),
      caveats([], kind === "store" && projectionDates(points)),
    );
  return [
    panel("Speed-up", "speed_up", workers, logAxis("Speed-up", workers)),
    panel(
      "Efficiency",
      "efficiency",
      workers.map(() => 1),
      axis("Efficiency", { tickformat: ".0%", rangemode: "tozero" }),
    ),
  ];
}

function projectionDates(points) {
  return [...groupBy(points, ({ label }) => label).values()].map(([{ label, date, since }]) => {
    const stale = ` It leaves out ${plural(since, "result")} stored since: run intervalbench scale again.`;
    return `${label} was projected on ${date}.${since > 0 ? stale : ""}`;
  });
}

/** Seconds against n with p fixed, and against p with n fixed: each cluster's longest such sweep. */
function costCards(points) {
  return [
    ["n", "p", "Rows"],
    ["p", "n", "Predictors"],
  ].map(([x, fixed, title]) => {
    const sweeps = [...groupBy(points, (point) => point.label).values()].map(
      (own) =>
        [...groupBy(own, (point) => point[fixed]).values()].sort((a, b) => b.length - a.length)[0],
    );
    const drawn = sweeps.filter((sweep) => sweep.length > 1).flat();
    if (!drawn.length) return null;
    const seconds = drawn.map((point) => point.seconds);
    const layout = {
      xaxis: logAxis(
        title,
        drawn.map((point) => point[x]),
      ),
      yaxis: { ...fittingAxis("Seconds", seconds), rangemode: "tozero" },
    };
    return card(
      `Cost against ${x}`,
      `With ${fixed} = ${unique(drawn.map((point) => point[fixed])).join(", ")}.`,
      plot(`Seconds against ${x}`, clusterTraces(drawn, x, "seconds"), layout),
    );
  });
}

function scalingTable() {
  const titles = [
    "Cluster",
    "Kind",
    "Workers",
    "n",
    "p",
    "Trials",
    "Seconds",
    "Speed-up",
    "Efficiency",
    "Trials a second",
    "Seconds scheduling",
    "Date",
  ];
  const rows = study.scaling.map((point) =>
    row(
      rowHead(point.label),
      cell(point.projected && el("span", { class: "pill tie" }, "projected"), point.kind),
      [point.workers, point.n, point.p, point.trials].map((count) => cell(count ?? "-")),
      [point.seconds, point.speed_up].map((value) => cell(digits(value))),
      cell(percent(point.efficiency)),
      [point.trials_per_second, point.scheduling_seconds].map((value) => cell(digits(value))),
      cell(point.date.split(" ")[0]),
    ),
  );
  return card(
    "All scaling runs",
    "Projections replay recorded trial times on more workers than were run.",
    table("Scaling runs", titles, rows, "stacked"),
  );
}
