// What a reader must know about a result. Every view takes its warnings and its terms from here.

const MOST_FAULTS = 6;

/** What went wrong with an entry, or is missing from it: [short form, sentence's end, kind]. */
function faults(entry) {
  const { timeouts, skipped, notConverged, failedTrials, notRun, dataset } = entry;
  const failures = entry.failures - timeouts;
  const of = (count) => `${count} of ${plural(dataset.splits, "split")}`;
  const trials = plural(failedTrials, "trial");
  return [
    failures > 0 && [`${failures} failed`, `failed on ${of(failures)}`, "bad"],
    timeouts > 0 && [`${timeouts} timed out`, `timed out on ${of(timeouts)}`, "bad"],
    notConverged > 0 && [
      `${notConverged} not converged`,
      `did not converge on ${of(notConverged)}`,
      "tie",
    ],
    failedTrials > 0 && [`${trials} failed`, `had ${trials} fail in its searches`, "bad"],
    skipped > 0 && [`${skipped} skipped`, `was skipped on ${of(skipped)}`, "open"],
    notRun > 0 && [`${notRun} not run`, `has not run ${of(notRun)}`, "open"],
  ].filter(Boolean);
}

const pill = (text, kind) => el("span", { class: `pill ${kind}` }, text);
const faultSentence = (entry) =>
  faults(entry)
    .map(([, words]) => words)
    .join(", and ");

/** A model's name in a table, with its faults beneath. */
function entryLabel(entry) {
  const pills = present([
    entry.model.yardstick && pill("yardstick", "open"),
    faults(entry).map(([text, , kind]) => pill(text, kind)),
  ]);
  return [modelLabel(entry.model), pills.length > 0 && el("div", { class: "flags" }, pills)];
}

/** The faults of these entries, and any further warnings, for the foot of a card. */
function caveats(entries, ...more) {
  const faulty = entries.filter((entry) => faults(entry).length);
  const several = unique(entries.map(({ dataset }) => dataset)).length > 1;
  const alike = groupBy(faulty, (entry) => `${entry.model.name} ${faultSentence(entry)}`);
  const sentences = [...alike].map(([sentence, same]) => {
    const where =
      same.length > 3
        ? `${same.length} data sets`
        : same.map(({ dataset }) => dataset.name).join(", ");
    return several ? `${sentence} in ${where}.` : `${sentence}.`;
  });
  const rest = sentences.length > MOST_FAULTS && "The leaderboard flags the rest.";
  const all = present([sentences.slice(0, MOST_FAULTS), rest, more]);
  const why =
    !several &&
    faulty.some((entry) => entry.failures + entry.skipped + entry.failedTrials) &&
    reasonsLink(faulty[0].dataset);
  return (
    all.length > 0 &&
    el("p", { class: "caveats" }, el("span", {}, all.join(" ")), why && [" ", why])
  );
}

function reasonsLink({ name }) {
  const href = link({ view: "overview", filter: name, open: [`problems of ${name}`] });
  return el("a", { href }, "Why?");
}

function terms() {
  const term = (title, meaning, remark) =>
    el("div", {}, el("dt", {}, title, remark && el("small", {}, remark)), el("dd", {}, meaning));
  const metrics = [...study.metrics.values()].map((metric) =>
    term(metric.title, metric.meaning, direction(metric)),
  );
  const others = Object.entries(study.terms).map(([title, meaning]) => term(title, meaning));
  return el(
    "details",
    { class: "card", "data-key": "terms" },
    el("summary", {}, "What nll, SD, yardstick and the other terms mean"),
    el("dl", { class: "glossary" }, others, metrics),
  );
}
