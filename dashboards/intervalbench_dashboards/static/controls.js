// The tabs, menus and model switches. They outlive a redraw, so an update never takes the focus.

const tabs = [...document.querySelectorAll("[role=tab]")];
const menus = [...document.querySelectorAll("#controls select")];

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
  for (const menu of menus) {
    const reset = menu.id === "metric" && { sort: null };
    menu.addEventListener("change", () => choose({ [menu.id]: menu.value, ...reset }));
  }
}

/** Show what the view uses, and replace any choice that it doesn't offer with its first. */
function updateControls(view) {
  for (const tab of tabs) {
    const selected = tab.dataset.view === state.view;
    tab.setAttribute("aria-selected", selected);
    tab.tabIndex = selected ? 0 : -1;
  }
  for (const menu of menus) {
    const options = view.controls[menu.id]?.() ?? [];
    menu.parentElement.hidden = !options.length;
    if (!options.length) continue;
    if (!options.some(([value]) => value === state[menu.id])) state[menu.id] = options[0][0];
    fill(menu, options, ([value, label]) => el("option", { value }, label));
    menu.value = state[menu.id];
  }
  fill(byId("models"), [...study.models.values()], modelSwitch);
  byId("models").hidden = !view.filtersModels;
  byId("controls").hidden =
    !study.datasets.size || !byId("controls").querySelector(":scope > :not([hidden])");
}

function fill(container, items, build) {
  const signature = JSON.stringify(items);
  if (container.signature !== signature) container.replaceChildren(...items.map(build));
  container.signature = signature;
}

function modelSwitch(model) {
  const onchange = ({ target }) => {
    state.hidden[target.checked ? "delete" : "add"](model.name);
    draw();
  };
  const box = el("input", {
    type: "checkbox",
    checked: isShown(model.name),
    style: `accent-color:${model.colour}`,
    onchange,
  });
  return el("label", {}, box, model.name);
}
