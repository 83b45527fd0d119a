"""Time `leaderboard` and `dashboard --out` on made-up stores, and open each page in Chromium."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from made_up_store import TRIALS_IN_A_SEARCH, fill
from playwright.sync_api import sync_playwright
from timing import print_table

# Data sets, models, splits, and how many of the models are searched.
SHAPES = [(4, 5, 5, 1), (100, 10, 100, 1), (100, 10, 100, 10), (2000, 10, 5, 1), (100, 10, 1000, 1)]
PANDAS = """
import sys, pandas as pd
scores = pd.read_parquet(sys.argv[1] + "/scores").set_index(["dataset", "model"])
print(scores.select_dtypes(float).groupby(["dataset", "model"]).agg(["mean", "std"]).to_csv())
"""
QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


def timed(*arguments: object) -> tuple[str, float]:
    """Python's wall and CPU seconds with these arguments, and its peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed.")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{wall:.1f} ({cpu:.1f})", usage.ru_maxrss / 1024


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
            # In a process of its own, as a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(fill, store, datasets, models, splits, searched).result()
            build, memory = timed("-m", "intervalbench", "dashboard", store, "--out", report)
            yield [
                f"{datasets * models * splits:,} ({datasets} x {models} x {splits})",
                f"{datasets * searched * splits * TRIALS_IN_A_SEARCH:,}",
                timed("-c", PANDAS, store)[0],
                timed("-m", "intervalbench", "leaderboard", store)[0],
                build,
                memory,
                report.stat().st_size / 1e6,
                seconds_until_usable(report),
            ]


if __name__ == "__main__":
    header = ["Scores", "Trials", "pandas, means only", "leaderboard", "dashboard --out"]
    print_table([*header, "Peak MB", "File MB", "Usable"], results())
