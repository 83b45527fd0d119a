"""Rewrite the tables and figures of docs/papers.md from the stores of the papers' studies."""

import argparse
import re
from pathlib import Path

from paper_figures import FIGURES
from paper_tables import TABLES, how_it_ran

from intervalbench import load_results
from intervalbench.analysis.figures import save_chart
from intervalbench.analysis.leaderboard.progress import superseded
from intervalbench.models.registry import YARDSTICK

DOCS = Path(__file__).parents[2] / "docs"
PAPERS = ("icoden-", "mci-")
"""How the names of their studies begin. Their tables have no row for our yardstick."""
BLOCK = re.compile(r"(<!-- from (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def write_page(stores: Path, docs: Path) -> None:
    """A study with no store keeps what the page has."""

    def rewritten(block: re.Match[str]) -> str:
        opening, study, closing = block.groups()
        if not (store := stores / study).is_dir():
            return block[0]
        scores = load_results(store)
        scores = scores[~(superseded(scores, "dataset") | superseded(scores, "model"))]
        if study.startswith(PAPERS):
            scores = scores[scores["estimator"] != YARDSTICK]
        parts = [how_it_ran(scores), TABLES[study](scores)]
        for name, chart in FIGURES[study](scores).items() if study in FIGURES else ():
            save_chart(chart, docs / "images" / f"{name}.png")
        return opening + "\n\n".join(parts) + "\n" + closing

    page = docs / "papers.md"
    page.write_text(BLOCK.sub(rewritten, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stores", type=Path, help="holds a store named after each study file")
    parser.add_argument("--docs", type=Path, default=DOCS)
    write_page(**vars(parser.parse_args()))
