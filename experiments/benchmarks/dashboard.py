"""Time `leaderboard` and `dashboard --out` on made-up stores, and open each page in Chromium."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from made_up_store import TRIALS_IN_A_SEARCH, fill
from playwright.sync_api import sync_playwright
from timing import print_table, python_cost

# Data sets, models, splits, and how many of the models are searched.
SHAPES = [(4, 5, 5, 1), (100, 10, 100, 1), (100, 10, 100, 10), (2000, 10, 5, 1), (100, 10, 1000, 1)]
PANDAS = """
import sys, pandas as pd
scores = pd.read_parquet(sys.argv[1] + "/scores").set_index(["dataset", "model"])
print(scores.select_dtypes(float).groupby(["dataset", "model"]).agg(["mean", "std"]).to_csv())
"""
QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


def seconds_until_usable(report: Path) -> str:
    """From asking for the file until a click has drawn the leaderboard: wall (main-thread CPU)."""
    if not (chromium := shutil.which("chromium")):
        return "no Chromium"
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET)]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")
        start = time.perf_counter()
        page.goto(report.as_uri())
        page.wait_for_selector("body[data-ready]")
        page.click("#tab-leaderboard")
        page.wait_for_selector(".board")
        wall = time.perf_counter() - start
        used = {m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]}
        return f"{wall:.1f} ({used['ThreadTime']:.1f})"


def results() -> Iterator[list[object]]:
    for datasets, models, splits, searched in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            store, report = Path(folder) / "store", Path(folder) / "report.html"
            fill(store, datasets, models, splits, searched)
            build, memory = python_cost("-m", "intervalbench", "dashboard", store, "--out", report)
            yield [
                f"{datasets * models * splits:,} ({datasets} x {models} x {splits})",
                f"{datasets * searched * splits * TRIALS_IN_A_SEARCH:,}",
                python_cost("-c", PANDAS, store).seconds,
                python_cost("-m", "intervalbench", "leaderboard", store).seconds,
                build,
                memory,
                report.stat().st_size / 1e6,
                seconds_until_usable(report),
            ]


if __name__ == "__main__":
    header = ["Scores", "Trials", "pandas, means only", "leaderboard", "dashboard --out"]
    print_table([*header, "Peak MB", "File MB", "Usable"], results())
