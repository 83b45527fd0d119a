"""Playwright drives only its own build of Firefox, so here the page reports on itself."""

import json
import shutil
import subprocess
import threading

import pytest

from intervalbench_dashboards.content import content
from intervalbench_dashboards.page import VIEWS, page

# With no name lookups and no proxy, Firefox's own services can reach nothing.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "browser.dom.window.dump.enabled": True,
}
TOUR = """<script type="module">
const report = (found) => dump(`\\nFOUND ${JSON.stringify(found)}\\n`);
onerror = onunhandledrejection = (error) => report({ error: String(error.reason ?? error) });
async function until(holds) {
  while (!holds()) await new Promise((wake) => setTimeout(wake, 50));
}
await until(() => "ready" in document.body.dataset);
const marks = {};
for (const tab of document.querySelectorAll("[role=tab]")) {
  tab.click();
  await until(() => !document.querySelector(".plot:not(:has(.trace))"));
  marks[tab.dataset.view] = document.querySelectorAll("#view :is(.trace, tbody tr)").length;
}
report(marks);
</script>"""


def test_every_view_draws_in_firefox(store, tmp_path):
    if not (firefox := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("needs Firefox on PATH")
    report = tmp_path / "report.html"
    report.write_text(page(content(store)).replace("</head>", f"{TOUR}</head>"), "utf-8")
    settings = (
        f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()
    )
    (tmp_path / "user.js").write_text("".join(settings))
    command = [firefox, "--headless", "--no-remote", "--profile", tmp_path, report.as_uri()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        limit = threading.Timer(120, process.kill)
        limit.start()
        found = next((line[6:] for line in process.stdout if line.startswith("FOUND ")), "{}")
        limit.cancel()
        process.terminate()
    marks = json.loads(found)
    assert list(marks) == list(VIEWS) and all(marks.values()), marks
