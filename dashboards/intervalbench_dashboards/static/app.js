// Start-up, redrawing, and following a live store.

const POLL_MILLISECONDS = 1500;
const LONGEST_PAUSE_MILLISECONDS = 15000;

/** Show what the address asks for. `unasked` means that the store has changed, and not the address. */
function draw({ unasked = false } = {}) {
  state = chosen();
  if (!Object.hasOwn(views, state.view)) state.view = CHOICES.view;
  if (!study.metrics.has(state.metric)) state.metric = study.metric;
  const view = views[state.view];
  const show = (id, ...content) => {
    const fresh = el("div", {}, content);
    for (const each of fresh.querySelectorAll("details"))
      each.open = state.open.includes(each.dataset.key);
    patchChildren(byId(id), [...fresh.childNodes]);
  };
  markTab();
  show("progress", progress());
  show("controls", controls(view));
  show("view", view.draw());
  show("terms", terms());
  drawPlots(unasked);
}

function progress() {
  const { done, planned } = study.progress;
  const bar = el("progress", { max: planned, value: done, "aria-label": "Fits done" });
  return planned > 0 && [done < planned && bar, `${thousands(done)} of ${plural(planned, "fit")}`];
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
      draw({ unasked: true });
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
draw();
addEventListener("hashchange", () => {
  const before = state.view;
  draw();
  if (state.view !== before) scrollTo(0, 0);
});
document.body.dataset.ready = "";
if (document.body.dataset.revision) followStore(document.body.dataset.revision);
