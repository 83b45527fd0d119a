// The reader's choices. The address is their only home, so a reload, a link and Back all agree.

/** Every choice, with the value that it has when the address doesn't mention it. */
const CHOICES = {
  view: "overview",
  dataset: "",
  metric: "",
  against: "",
  filter: "",
  scenario: "",
  p: "",
  threshold: "",
  searched: "",
  split: "",
  sort: "", // A column's name, after a minus sign if it descends.
  rows: "",
  hidden: [], // Models.
  without: [], // The leaderboard's columns.
  open: [], // The keys of unfolded details.
  zoom: [], // "x0,x1,y0,y1,title" for each zoomed plot.
};

/** The choices in force: those in the address, except where the view had to replace one. */
let state;

function chosen() {
  const address = new URLSearchParams(location.hash.slice(1));
  const read = (name, usual) =>
    Array.isArray(usual) ? address.getAll(name) : address.get(name) || usual;
  return Object.fromEntries(
    Object.entries(CHOICES).map(([name, usual]) => [name, read(name, usual)]),
  );
}

/** The address of the present screen, with these changes. */
function link(changes) {
  const pairs = Object.entries({ ...chosen(), ...changes }).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, value]),
  );
  return `#${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

/** Put the changes in the address. Only a `step` is something that Back undoes. */
function record(changes, step = false) {
  const address = link(changes);
  if (address !== location.hash) history[step ? "pushState" : "replaceState"](null, "", address);
}

function choose(changes, step = true) {
  record(changes, step);
  draw();
}

/** Add an item to one of the lists, or take it out. */
function include(list, item, wanted, step = true) {
  const others = chosen()[list].filter((each) => each !== item);
  choose({ [list]: wanted ? [...others, item] : others }, step);
}

const zoomTitle = (zoom) => zoom.split(",").slice(4).join(",");

/** The ends of both axes if the reader has zoomed the plot with this title. */
function zoomOf(title) {
  const zoom = state.zoom.find((each) => zoomTitle(each) === title);
  const ends = zoom?.split(",", 4).map(Number);
  return ends?.every(Number.isFinite) ? ends : null;
}

function chooseZoom(title, ends) {
  const others = state.zoom.filter((each) => zoomTitle(each) !== title);
  const rounded = ends?.map((end) => Number(end.toPrecision(7)));
  choose({ zoom: ends ? [...others, [...rounded, title].join(",")] : others });
}
