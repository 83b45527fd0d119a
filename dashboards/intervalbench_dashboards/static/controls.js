// The tabs, and the menus, filter and model switches that a view asks for.

const tabs = [...document.querySelectorAll("[role=tab]")];

/** `resets` are the choices that depend on a menu. A `pinned` one's first option may change as
 * results arrive, so it goes into the address as soon as it is shown. */
const MENUS = {
  dataset: { title: "Data set", pinned: true, resets: ["searched", "split"] },
  metric: { title: "Metric", resets: ["sort"] },
  against: { title: "Compare with" },
  scenario: { title: "Scenario" },
  p: { title: "Predictors" },
  threshold: { title: "SNP threshold" },
  searched: { title: "Model", pinned: true, resets: ["split"] },
  split: { title: "Split", pinned: true },
};

function listenToControls() {
  for (const [place, tab] of tabs.entries()) {
    tab.addEventListener("click", () => choose({ view: tab.dataset.view }));
    tab.addEventListener("keydown", (event) => {
      const next = {
        ArrowRight: (place + 1) % tabs.length,
        ArrowLeft: place - 1,
        Home: 0,
        End: -1,
      }[event.key];
      if (next === undefined) return;
      event.preventDefault();
      tabs.at(next).focus();
      tabs.at(next).click();
    });
  }
  document.addEventListener("click", (event) => {
    const details = event.target.closest("summary")?.parentElement;
    if (!details) return;
    event.preventDefault();
    include("open", details.dataset.key, !details.open, false);
  });
}

function markTab() {
  for (const tab of tabs) {
    const selected = tab.dataset.view === state.view;
    tab.setAttribute("aria-selected", selected);
    tab.tabIndex = selected ? 0 : -1;
  }
  byId("view").setAttribute("aria-labelledby", `tab-${state.view}`);
}

/** The view's controls. A choice that it can't honour stays in the address, and a notice says so. */
function controls(view) {
  if (!study.datasets.size) return null;
  const notices = [];
  const menus = Object.entries(MENUS).map(([name, { title, pinned }]) => {
    const options = view.controls[name]?.() ?? [];
    if (!options.length) return null;
    const wanted = chosen()[name] || state[name];
    const offered = options.find(([value]) => isSameChoice(name, value, wanted));
    const [value, label] = offered ?? usualOption(name, options);
    state[name] = value;
    if (wanted && !offered)
      notices.push(
        `${title}: this view has nothing for ${choiceLabel(name, wanted)}, so it shows ${label}.`,
      );
    else if (pinned && !notices.length) record({ [name]: value });
    return menu(name, options);
  });
  return [
    view.filtersDatasets && study.datasets.size > 1 && filterBox(),
    menus,
    view.filtersModels &&
      el(
        "div",
        { id: "models", class: "switches", role: "group", "aria-label": "Models" },
        [...study.models.values()].map(({ name, colour }) => toggle("hidden", name, name, colour)),
      ),
    notices.map((text) => el("p", { class: "notice" }, text)),
  ];
}

/** What a menu opens on. For data sets, that is the first that the filter lets through. */
const usualOption = (name, options) =>
  (name === "dataset" && options.find(([, label]) => passesFilter(label))) || options[0];

/** Either likelihood stands for the one that suits the data set. */
function isSameChoice(name, one, other) {
  const likelihoods =
    name === "metric" && [one, other].every((each) => study.metrics.get(each)?.is_likelihood);
  return likelihoods || one === other;
}

function choiceLabel(name, value) {
  if (name === "against") return referenceName(value);
  return name === "metric" ? (study.metrics.get(value)?.title ?? value) : value;
}

const labelled = (id, title, control) =>
  el("div", { class: "control", "data-key": id }, el("label", { for: id }, title), control);

function menu(name, options) {
  const { title, resets = [] } = MENUS[name];
  const cleared = Object.fromEntries(resets.map((other) => [other, ""]));
  const onchange = ({ target }) => choose({ ...cleared, [name]: target.value });
  const items = options.map(([value, label]) => el("option", { value, "data-key": value }, label));
  return labelled(name, title, el("select", { id: name, value: state[name], onchange }, items));
}

function filterBox() {
  const oninput = ({ target: { value: filter } }) => {
    // A data set that was chosen earlier gives way to a filter that excludes it.
    const kept = passesFilter(study.datasets.get(state.dataset)?.label ?? "", filter);
    choose({ filter, ...(!kept && { dataset: "", searched: "", split: "" }) }, !state.filter);
  };
  const box = { id: "filter", type: "search", placeholder: "Part of a name" };
  return labelled("filter", "Data sets", el("input", { ...box, value: state.filter, oninput }));
}

/** A box that is ticked unless the item is in that list of the address. */
function toggle(list, item, label, colour = "var(--accent)") {
  const box = el("input", {
    type: "checkbox",
    checked: !state[list].includes(item),
    style: `accent-color:${colour}`,
    onchange: ({ target }) => include(list, item, !target.checked),
  });
  return el("label", { "data-key": item }, box, label);
}
