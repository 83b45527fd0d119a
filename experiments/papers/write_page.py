"""Rewrite the tables and figures of docs/papers.md, and its CSV files, from the studies' stores."""

import argparse
import re
from pathlib import Path

import pandas as pd
from paper_figures import FIGURES
from paper_tables import TABLES, how_it_ran

from intervalbench import load_results
from intervalbench.analysis.figures import save_chart
from intervalbench.analysis.leaderboard.progress import superseded
from intervalbench.analysis.tables import MISSING
from intervalbench.models.registry import YARDSTICK

DOCS = Path(__file__).parents[2] / "docs"
IN_FILES = ("icoden-table3", "icoden-table5", "mci-external-validation")
"""These studies' tables are long, so the page links to them as CSV files."""
BLOCK = re.compile(r"(<!-- from (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def write_page(stores: Path, docs: Path) -> None:
    """A study with no store keeps what the page has."""

    def rewritten(block: re.Match[str]) -> str:
        opening, study, closing = block.groups()
        if not (store := stores / study).is_dir():
            return block[0]
        scores = load_results(store)
        scores = scores[~(superseded(scores, "dataset") | superseded(scores, "model"))]
        scores = scores[scores["estimator"] != YARDSTICK]
        table = TABLES[study](scores)
        shown = (
            _linked(table, docs, f"papers/{study}.csv") if study in IN_FILES else _markdown(table)
        )
        for name, chart in FIGURES[study](scores).items() if study in FIGURES else ():
            save_chart(chart, docs / "images" / f"{name}.png")
        return f"{opening}{shown}\n\n{how_it_ran(scores)}\n{closing}"

    page = docs / "papers.md"
    page.write_text(BLOCK.sub(rewritten, page.read_text("utf-8")), "utf-8")


def _linked(table: pd.DataFrame, docs: Path, file: str) -> str:
    (docs / file).parent.mkdir(exist_ok=True)
    table.to_csv(docs / file, index=False)
    return f"Our values and the paper's are in [{Path(file).name}]({file})."


def _markdown(table: pd.DataFrame) -> str:
    cells = table.astype(object).where(table.notna() & (table != ""), MISSING)
    lines = [table.columns, ["---"] * table.shape[1], *cells.to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stores", type=Path, help="holds a store named after each study file")
    parser.add_argument("--docs", type=Path, default=DOCS)
    write_page(**vars(parser.parse_args()))
