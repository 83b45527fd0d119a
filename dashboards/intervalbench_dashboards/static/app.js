// Start-up, redrawing, and following a live store.

const POLL_MILLISECONDS = 1500;
const LONGEST_PAUSE_MILLISECONDS = 15000;
const IN_ADDRESS = ["view", "dataset", "metric"];

function choose(changes) {
  Object.assign(state, changes);
  draw();
  const kept = IN_ADDRESS.filter((name) => state[name]).map((name) => [name, state[name]]);
  history[changes.view ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(kept)}`);
}

function followAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  state.view = Object.hasOwn(views, address.get("view")) ? address.get("view") : "overview";
  state.dataset = address.get("dataset") ?? state.dataset;
  state.metric = address.get("metric") ?? state.metric ?? study.metric;
  draw();
}

function draw() {
  const [view, panel] = [views[state.view], byId("view")];
  const kept = () => [...panel.querySelectorAll("[data-keep]")];
  const focused = document.activeElement?.dataset.keep;
  const scrolled = new Map(
    [...panel.querySelectorAll(".scroll")].map((node) => [
      node.dataset.keep,
      [node.scrollLeft, node.scrollTop],
    ]),
  );

  updateControls(view);
  discardPlots(panel);
  panel.replaceChildren(...present([view.draw()]));
  panel.setAttribute("aria-labelledby", `tab-${state.view}`);

  for (const node of kept()) {
    const position = scrolled.get(node.dataset.keep);
    if (position?.some(Boolean)) node.scrollTo(...position);
    if (node.dataset.keep === focused) node.focus({ preventScroll: true });
  }
}

function showStatus(text, kind) {
  if (byId("status").textContent !== text)
    Object.assign(byId("status"), { textContent: text, className: kind });
}

async function followStore(revision) {
  const start = performance.now();
  const reply = await fetch("content", { headers: { "If-None-Match": revision } }).catch(
    () => null,
  );
  let latest = revision;
  try {
    if (reply?.status === 200) {
      loadStudy(await gunzip(reply.body).json());
      latest = reply.headers.get("ETag");
      draw();
    }
    if (reply?.status < 400) showStatus("Live", "live");
    else showStatus(reply ? await reply.text() : "Not connected: showing the last results", "lost");
  } finally {
    // A large store is asked less often, which leaves the machine to the study. The pause has a
    // limit, because the time may have gone on something else, such as a frozen tab.
    const pause = POLL_MILLISECONDS + 2 * (performance.now() - start);
    setTimeout(followStore, Math.min(pause, LONGEST_PAUSE_MILLISECONDS), latest);
  }
}

loadStudy(await embedded("content").json());
listenToControls();
followAddress();
addEventListener("hashchange", () => {
  followAddress();
  scrollTo(0, 0);
});
document.body.dataset.ready = "";
if (document.body.dataset.revision) followStore(document.body.dataset.revision);
