"""The manual's examples run. Those that need the reader's own files are checked for spelling."""

import re
import shlex
import shutil
from itertools import pairwise

import pytest
import typer
import yaml

from doc_pages import BLOCK, follow, steps
from intervalbench import load_dataset
from intervalbench.cli.app import app
from intervalbench.data.public import PUBLIC
from intervalbench.fitting.configured import configure
from intervalbench.study.study_file import validate_study
from support import ROOT, shared

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# The second runs in test_clusters.py, which has a cluster.
RUN_ELSEWHERE = ("first-study.md", "clusters.md")
PUBLIC_FILES = {"python.md": "msmdata.rda", "death.md": "Paq1000.txt", "landmarks.md": "paquid.rda"}
NEED_RESULTS = ("store.md", "dashboard.md")
COLUMN_OPTIONS = ("--left", "--right", "--entry", "--end", "--died", "--group", "--drop", "--keep")


def name(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    return [code for kind, code in BLOCK.findall(page.read_text()) if kind == language]


def shell_lines(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines]


@pytest.fixture(scope="module")
def first_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    follow(ROOT / "docs/first-study.md", folder)
    return folder


def test_the_first_study_ends_in_a_report(first_study):
    assert "icoden-plus" in (first_study / "report.html").read_text()


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(steps(p)) and p.name not in RUN_ELSEWHERE], ids=name
)
def test_the_examples_run(page, tmp_path, request, monkeypatch):
    if page.name in PUBLIC_FILES:
        # Its public cohort is put in the cache, so that nothing is downloaded.
        shutil.copy(shared(f"data/raw/{PUBLIC_FILES[page.name]}"), tmp_path)
        monkeypatch.setenv("INTERVALBENCH_CACHE", str(tmp_path))
    if page.name in NEED_RESULTS:
        shutil.copytree(request.getfixturevalue("first_study") / "results", tmp_path / "results")
    follow(page, tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=name)
def test_commands_that_are_not_run_have_real_options_and_scripts(page):
    commands = typer.main.get_command(app).commands
    for words in shell_lines(page):
        match words:
            case ["intervalbench", command, *arguments]:
                commands[command].make_context(command, arguments)
            case ["python", script, *_]:
                assert (ROOT / script).is_file()


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "intervalbench datasets" in "".join(blocks(p, "sh"))], ids=name
)
def test_commands_on_a_named_cohort_use_its_own_columns(page, tmp_path, monkeypatch):
    written = {}
    for words in shell_lines(page):
        match words:
            case ["intervalbench", "datasets", cohort, "--out", file]:
                if cohort in PUBLIC:
                    shutil.copytree(shared("data/raw"), tmp_path, dirs_exist_ok=True)
                    monkeypatch.setenv("INTERVALBENCH_CACHE", str(tmp_path))
                written[file] = set(load_dataset(cohort).columns)
            case ["intervalbench", _, file, *options] if file in written:
                named = [value for option, value in pairwise(options) if option in COLUMN_OPTIONS]
                assert set(",".join(named).split(",")) <= written[file]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "yaml")], ids=name)
def test_pieces_of_study_files_are_valid(page):
    table = {"table": "cohort.csv", "left": "L", "right": "R"}
    for code in (code for code in blocks(page, "yaml") if not code.startswith("# file:")):
        piece = yaml.safe_load(code)
        if isinstance(piece, list) or "split" in piece:
            piece = {"datasets": piece if isinstance(piece, list) else [table | piece]}
        for model in validate_study({"datasets": [table], "models": ["cox-i"]} | piece).models:
            assert ":" in model.model or configure(model, 1).identity


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for file, _, anchor in (
        target.partition("#")
        for target in re.findall(r"\]\((?!https?:)([^)]+)", BLOCK.sub("", page.read_text()))
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]
