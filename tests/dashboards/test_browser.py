import pytest
from playwright.sync_api import expect

from intervalbench.analysis.leaderboard import leaderboard
from intervalbench.analysis.tables import export
from intervalbench.store.files import Store
from intervalbench.store.results import load_results
from intervalbench.store.schema import CURVES, SCORES
from intervalbench_dashboards.content import content
from intervalbench_dashboards.page import VIEWS, page
from made_up import FAILED, NOISE, full_store, plan, score_rows, write

MARKUP = "</script><img src=x><b>&amp;"


def saved(store, folder):
    path = folder / "report.html"
    path.write_text(page(content(store)), "utf-8")
    return path.as_uri()


@pytest.fixture(scope="module")
def report(store, tmp_path_factory):
    return saved(store, tmp_path_factory.mktemp("report"))


def show(tab, view):
    tab.get_by_role("tab", name=view).click()
    expect(tab.locator(".plot:not(:has(svg))")).to_have_count(0)


def traces(tab, plot=0):
    return tab.locator(".plot").nth(plot).evaluate("plot => plot.data")


def models(tab):
    return tab.locator(".board .model").all_text_contents()


def test_every_view_draws_its_data_at_phone_width(report, visit):
    tab, drawn = visit(report, width=360), {}
    for view in VIEWS:
        show(tab, view)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, view
        assert not any(word in tab.inner_text("main") for word in ("undefined", "NaN", "null"))
        if tab.locator(".plot").count():
            drawn[view] = {trace["name"]: trace for trace in traces(tab)}

    assert drawn["trends"]["icoden"]["x"] == [71, 371]
    assert drawn["search"]["Cut by ASHA"]["x"] == [4]
    assert drawn["curves"]["Reference (True)"]["y"] == [0.85, 0.55, 0.25]
    assert drawn["scaling"]["Projected: laptop"]["line"]["dash"] == "dash"
    colours = {
        drawn[view]["icoden"]["line"]["color"] for view in ("comparison", "trends", "curves")
    }
    assert colours == {drawn["search"]["Chosen"]["line"]["color"]}

    show(tab, "trends")
    tab.select_option("#scenario", "s1")
    tab.select_option("#metric", "mse")
    expect(tab.locator("table.published")).to_contain_text("0.115 (0.014)")
    expect(tab.locator(".plot svg").first).to_be_visible()
    assert [t["y"] for t in traces(tab) if t["name"] == "icoden, published"] == [[0.018, 0.115]]


def test_filters_and_sorting(report, visit):
    tab = visit(report)
    show(tab, "leaderboard")
    assert len(models(tab)) == 12
    tab.select_option("#threshold", label="P < 1e-5")
    assert models(tab) == ["icoden", "cox-i", "rf-r"]
    tab.select_option("#scenario", "s1")
    expect(tab.get_by_text("Nothing matches these filters.")).to_be_visible()
    tab.select_option("#threshold", "")
    tab.select_option("#p", "300")
    tab.get_by_role("checkbox", name="cox-i").uncheck()
    assert models(tab) == ["icoden", "turnbull"]
    for order in (["turnbull", "icoden"], ["icoden", "turnbull"]):
        tab.get_by_role("button", name="Concordance").click()
        assert models(tab) == order


def test_exports_are_the_commands_own(store, report, visit):
    tab = visit(report)
    show(tab, "leaderboard")

    def download(title):
        with tab.expect_download() as started:
            tab.get_by_role("button", name=title).click()
        return started.value.path().read_text()

    tab.select_option("#metric", "concordance")
    board = leaderboard(load_results(store), "concordance")
    for title in ("CSV", "Markdown", "LaTeX"):
        assert download(title) == export(board, title.lower())
    tab.select_option("#p", "20")
    assert download("CSV") == export(board[board["dataset"] == "s1 p=20"], "csv")


def test_the_keyboard_reaches_views_and_keeps_its_place(report, visit):
    tab = visit(report)
    for key in ("Tab", "ArrowRight"):
        tab.keyboard.press(key)
    expect(tab.get_by_role("tab", selected=True)).to_have_text("Leaderboard")
    tab.get_by_role("button", name="Concordance").press("Enter")
    tab.keyboard.press("Enter")
    expect(tab.locator("[aria-sort=ascending]")).to_contain_text("Concordance")
    tab.go_back()
    tab.get_by_role("link", name="Compare all models").nth(1).press("Enter")
    expect(tab.locator("#dataset")).to_have_value("cohort P<0.0001")
    expect(tab.locator(".differences .pill")).to_have_text(
        ["Best", "Too close to call", "Better where scored"]
    )


def test_labels_and_messages_stay_text(tmp_path, visit):
    full_store(tmp_path, searched=MARKUP)
    store = write(tmp_path, SCORES, score_rows({"a": [FAILED]}, f"z{MARKUP}", message=MARKUP))
    tab = visit(saved(store, tmp_path))
    for view in VIEWS[:-1]:
        show(tab, view)
        assert MARKUP in tab.text_content("main"), view
        assert tab.locator("img, b:not(.interval b)").count() == 0, view


def test_a_live_page_follows_a_study_from_an_empty_store(tmp_path, serve, visit):
    tab = visit(serve(Store(tmp_path)).url)
    for view in reversed(VIEWS):
        show(tab, view)
        expect(tab.locator("#view")).to_contain_text("yet")
    plan(tmp_path, "cohort", "a", splits=4)
    write(tmp_path, SCORES, score_rows({"a": [1], "b": [FAILED]}))
    expect(tab.locator("#progress")).to_contain_text("2 of 5 fits")
    for view in (*VIEWS, "leaderboard"):
        show(tab, view)
    tab.get_by_role("checkbox", name="b").uncheck()
    write(tmp_path, SCORES, score_rows({"c": [0.5]}))
    expect(tab.locator(".board .model")).to_have_text(["c", "a"])


def test_a_data_set_with_deaths_is_ranked_by_its_own_likelihood(visit, tmp_path):
    censored = score_rows({"a": 1 + NOISE, "no-predictors": 1.5 - NOISE}, "censored")
    deaths = score_rows({"a": 3.4 + NOISE, "no-predictors": 3 - NOISE}, "deaths")
    deaths = [row | {"nll": None, "concordance": None, "death_nll": row["nll"]} for row in deaths]
    point = {"key": deaths[0]["key"], "kind": "survival", "group": 0, "reference": "smooth risk"}
    points = [point | {"time": t, "predicted": t / 10, "observed": t / 9} for t in (1.0, 2.0)]
    write(tmp_path / "store", CURVES, points)
    tab = visit(saved(write(tmp_path / "store", SCORES, censored + deaths), tmp_path))
    expect(tab.locator(".podium").nth(1)).to_contain_text("3.400")

    show(tab, "leaderboard")
    assert models(tab) == ["a", "no-predictors", "no-predictors", "a"]
    cells = tab.locator(".board tbody tr").last.locator("td").all_text_contents()
    assert cells[:3] == ["-", "3.400 (0.016)", "+0.40"]
    show(tab, "comparison")
    tab.select_option("#dataset", "deaths")
    assert tab.locator("#metric option").all_text_contents() == ["nll (with death)"]
    expect(tab.locator("main")).to_contain_text("nll (with death) minus the best")
    show(tab, "curves")
    expect(tab.locator("main")).to_contain_text("Predicted risk of onset")
