import re
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect

from intervalbench import compare_models
from intervalbench.analysis.latex import latex_pages, latex_text
from intervalbench.store.files import Store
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


def download(tab, button):
    with tab.expect_download() as started:
        tab.get_by_role("button", name=button).first.click()
    return started.value.path()


def screen(tab):
    """What the reader sees: the text, and the state of every control."""
    settings = "all => all.map(each => [each.value, each.checked])"
    return tab.inner_text("main"), tab.locator("input, select").evaluate_all(settings)


def test_every_view_draws_its_data_at_phone_width(report, visit):
    tab, drawn, text = visit(report, width=360), {}, {}
    for view in VIEWS:
        show(tab, view)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, view
        text[view] = tab.inner_text("main")
        assert not any(word in text[view] for word in ("undefined", "NaN", "null"))
        clipped = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
        assert tab.locator(".scroll:not(:has(.board))").evaluate_all(clipped) == 0, view
        if tab.locator(".plot").count():
            drawn[view] = {trace["name"]: trace for trace in traces(tab)}

    assert drawn["trends"]["icoden"]["x"] == [71, 371]
    assert drawn["trends"]["Failed, unconverged or missing splits"]["y"] == [0.9, 0.9]
    assert drawn["search"]["Chosen"]["x"] == [9] and "automatic" in text["search"]
    assert drawn["curves"]["Reference (True)"]["y"] == [1, 0.85, 0.55, 0.25]
    assert drawn["scaling"]["Projected: laptop"]["line"]["dash"] == "dash"
    assert drawn["scaling"]["laptop"]["y"] < drawn["scaling"]["ten nodes"]["y"]
    assert re.search(r"ten nodes was projected on 2\d+-.*leaves out 60 results", text["scaling"])
    assert re.search(r"a forest\s+50% \(0% to 75%\)\s+5 splits\s+left out of 1", text["comparison"])
    for view in ("comparison", "trends", "curves", "landmarks"):
        assert "rf-r failed on 1 of 5 splits" in text[view]
    colours = {
        drawn[view]["icoden"]["line"]["color"] for view in ("comparison", "trends", "curves")
    }
    assert colours == {drawn["search"]["Chosen"]["line"]["color"]}

    show(tab, "trends")
    tab.select_option("#scenario", "s1")
    tab.select_option("#metric", "mse")
    expect(tab.locator("table.published")).to_contain_text("0.115 (0.014)")
    expect(tab.locator(".plot svg").first).to_be_visible()
    (published,) = (trace for trace in traces(tab) if trace["name"] == "icoden, published")
    assert (published["y"], published["error_y"]["array"]) == ([0.018, 0.115], [0.005, 0.014])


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


def test_a_link_a_reload_and_back_give_the_same_screen(report, visit):
    tab = visit(f"{report}#view=leaderboard")
    tab.get_by_label("Data sets").press_sequentially("S1 p")
    tab.select_option("#metric", "mse")
    tab.select_option("#against", label="cox-i")
    tab.get_by_role("button", name="Concordance").click()
    tab.get_by_text("Columns", exact=True).click()
    tab.get_by_role("checkbox", name="Seconds").uncheck()
    before = screen(tab)
    tab.get_by_role("checkbox", name="icoden").uncheck()
    after = screen(tab)
    assert models(tab) == ["turnbull", "cox-i"] * 2
    assert screen(visit(tab.url)) == after
    show(tab, "overview")
    expect(tab.locator(".verdict")).to_have_count(2)
    show(tab, "leaderboard")
    tab.reload()
    tab.wait_for_selector(".board")
    assert screen(tab) == after
    tab.evaluate("history.go(-3)")
    expect(tab.get_by_role("checkbox", name="icoden")).to_be_checked()
    assert screen(tab) == before


def test_a_view_that_lacks_the_chosen_data_set_says_so_and_keeps_the_choice(report, visit):
    tab = visit(f"{report}#view=landmarks&dataset=s1+p%3D20&against=model%3Aicoden")
    expect(tab.locator(".notice")).to_contain_text("nothing for s1 p=20, so it shows cohort")
    rows = tab.locator("tr", has_text="cox-i")
    expect(rows.locator(".pill")).to_have_text(["Too close to call", "Worse"])
    expect(rows.last).to_contain_text("+0.50 (+0.4")
    expect(tab.locator("main")).to_contain_text("over the people who were tested")
    show(tab, "comparison")
    expect(tab.locator("#dataset")).to_have_value("s1 p=20")
    expect(tab.locator(".notice")).to_have_count(0)


def test_charts_save_with_their_titles_legends_and_caveats(report, visit):
    tab = visit(f"{report}#view=comparison")
    for chart in ("Difference from", "nll against time", "Weights in", "Mean rank", "Win matrix"):
        picture = ElementTree.parse(download(tab, re.compile(f"Save {chart}.* as SVG")))
        words = " ".join(picture.getroot().itertext())
        assert chart in words and "icoden" in words and "cox-i" in words and "null" not in words
        assert picture.find(".//*[@class='legend']") is not None or chart == "Win matrix"
        assert "rf-r failed on 1 of 5 splits" in words or chart == "Weights in"
    assert download(tab, "as PNG").read_bytes().startswith(b"\x89PNG")


def test_exports_are_the_table_on_the_screen(store, report, visit):
    tab = visit(f"{report}#view=leaderboard&filter=s1&against=model%3Acox-i&without=mse")
    found = pd.read_csv(download(tab, "CSV"))
    own = compare_models(store, against="cox-i").table.tail(6).reset_index(drop=True)
    assert set(found.pop("ranked_by")) == {"nll"} and "mse" not in found
    shared = found.columns.intersection(own.columns)
    assert {"rank", "nll_mean", "lower", "upper", "verdict", "failures"} <= set(shared)
    pd.testing.assert_frame_equal(found[shared], own[shared], check_dtype=False, atol=1e-3)

    tab.get_by_role("button", name="Concordance").click()
    *lines, _, caption = download(tab, "Markdown").read_text().splitlines()
    titles, _, *rows = (line.strip("| ").split(" | ") for line in lines)
    assert titles[3:-1] == tab.locator(".board thead span").all_text_contents()
    assert [row[2] for row in rows] == models(tab) and "ranked by nll" in caption
    assert [cell for row in rows for cell in row[3:-1]] == tab.locator(
        ".board td"
    ).all_text_contents()

    groups = {}
    for row in ([latex_text(cell) * (cell != "-") for cell in row] for row in rows):
        groups.setdefault(row.pop(1), []).append(row)
    expected = latex_pages([latex_text(title) for title in titles if title != "Data set"], groups)
    assert (
        download(tab, "LaTeX").read_text().replace(f"\\noindent {caption}\\par\n", "") == expected
    )


def test_the_keyboard_reaches_views_and_keeps_its_place(report, visit):
    tab = visit(report)
    for key in ("Tab", "ArrowRight"):
        tab.keyboard.press(key)
    expect(tab.get_by_role("tab", selected=True)).to_have_text("Leaderboard")
    tab.get_by_role("button", name="Concordance").press("Enter")
    tab.keyboard.press("Enter")
    expect(tab.locator("[aria-sort=ascending]")).to_contain_text("Concordance")
    show(tab, "overview")
    tab.get_by_text("rf-r failed", exact=True).first.press("Enter")
    expect(tab.locator(".problems li").first).to_be_visible()
    tab.get_by_role("link", name="Compare all models").nth(1).press("Enter")
    expect(tab.locator("#dataset")).to_have_value("cohort P<0.0001")
    expect(tab.get_by_label("Differences").locator("td .pill")).to_have_text(
        ["Too close to call", "Too close to call", "Better where scored"]
    )


def test_labels_and_messages_stay_text(tmp_path, visit):
    full_store(tmp_path, searched=MARKUP)
    store = write(tmp_path, SCORES, score_rows({"a": [FAILED]}, f"z{MARKUP}", message=MARKUP))
    tab = visit(saved(store, tmp_path))
    for view in VIEWS[:-1]:
        show(tab, view)
        assert MARKUP in tab.text_content("main"), view
        assert tab.locator("img, b:not(.interval b)").count() == 0, view
    show(tab, "comparison")
    tab.select_option("#against", label=MARKUP)
    picture = ElementTree.parse(download(tab, "as SVG")).getroot()
    assert f"Difference from {MARKUP}" in "".join(picture.itertext())
    show(tab, "leaderboard")
    assert MARKUP in set(pd.read_csv(download(tab, "CSV"))["against"])
    assert latex_text(MARKUP) in download(tab, "LaTeX").read_text()


def test_a_live_page_follows_a_study_on_s3_from_an_empty_store(s3_location, serve, visit):
    store = Store(s3_location)
    store.filesystem.create_dir(store.root)
    tab = visit(serve(store).url)
    for view in reversed(VIEWS):
        show(tab, view)
        expect(tab.locator("#view")).to_contain_text("yet")
    show(tab, "scaling")
    plan(s3_location, "cohort", "a", splits=4)
    write(s3_location, SCORES, score_rows({"a": [1], "b": [FAILED]}))
    expect(tab.locator("#progress")).to_contain_text("2 of 5 fits")
    for view in (*VIEWS, "leaderboard"):
        show(tab, view)
    assert models(tab) == ["a", "b"] and "test:test" not in str(content(store))


def test_a_live_update_leaves_the_reader_where_they_are(tmp_path, serve, visit):
    def store(model, dataset, fits):
        write(tmp_path, SCORES, score_rows({model: 3 + NOISE}, dataset))
        expect(tab.locator("#progress")).to_contain_text(f"{fits} of")

    rows = [row for k in range(20) for row in score_rows({"a": 1 + NOISE, "b": 2 - NOISE}, f"d{k}")]
    tab = visit(f"{serve(write(tmp_path, SCORES, rows), against='b').url}#view=comparison")
    plot, tooltip = tab.locator(".plot"), tab.locator(".hovertext")
    plot.locator(".point").last.hover(force=True)
    box = plot.locator(".nsewdrag").bounding_box()
    tab.mouse.move(box["x"] + 50, box["y"] + 1)
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] - 50, box["y"] + box["height"] / 2, steps=2)
    tab.mouse.up()
    expect(tab.get_by_role("button", name="Reset zoom")).to_be_visible()
    zoomed = plot.evaluate("plot => plot.layout.yaxis.range")
    assert zoomed[0] > 1.2 and "zoom=" in tab.url
    plot.locator(".point:visible").last.hover(force=True)
    expect(tooltip).to_be_visible()
    store("c", "c", 205)
    expect(tooltip).to_be_visible()
    tab.mouse.move(0, 0)
    store("c", "d0", 210)
    expect(plot.locator(".trace")).to_have_count(3)
    assert plot.evaluate("plot => plot.layout.yaxis.range") == zoomed
    expect(tab.locator("#against")).to_have_value("model:b")

    show(tab, "leaderboard")
    read = tab.get_by_text(re.compile("^d12"))
    read.evaluate("row => row.scrollIntoView({block: 'center'})")
    place = read.bounding_box()["y"]
    store("a", "an earlier name", 215)
    assert read.bounding_box()["y"] == pytest.approx(place, abs=2)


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
    assert cells[:3] == ["-", "3.400 (0.016)", "+0.40 (+0.36 to +0.44)"]
    show(tab, "comparison")
    tab.select_option("#dataset", "deaths")
    assert tab.locator("#metric option").all_text_contents() == ["nll (with death)"]
    expect(tab.locator("main")).to_contain_text("nll (with death) minus that of no-predictors")
    expect(tab.locator(".ranks .model")).to_have_text(["no-predictors", "a"])
    show(tab, "curves")
    expect(tab.locator("main")).to_contain_text("Predicted risk of onset")


def test_the_filter_keeps_the_answers_and_leads_the_other_views(report, visit):
    tab = visit(f"{report}#view=comparison")
    show(tab, "overview")
    answers = tab.inner_text(".answers")
    tab.get_by_label("Data sets").fill("p=300")
    expect(tab.locator(".notice")).to_contain_text("shows 1 of 4 data sets")
    assert tab.inner_text(".answers") == answers
    show(tab, "comparison")
    expect(tab.locator("#dataset")).to_have_value("s1 p=300")


def test_timeouts_keep_their_name_and_a_lone_calibration_point_is_explained(tmp_path, visit):
    rows = score_rows({"a": [1, 1, 1], "slow": ["timeout", "timeout", FAILED]})
    point = {"key": rows[0]["key"], "kind": "calibration", "group": 1, "reference": "turnbull"}
    write(tmp_path, CURVES, [point | {"time": 1.0, "predicted": 0.5, "observed": 0.6}])
    tab = visit(saved(write(tmp_path, SCORES, rows), tmp_path))
    expect(tab.locator(".answers")).to_contain_text("1 failed, 2 timed out")
    show(tab, "comparison")
    expect(tab.locator(".ranks .model")).to_have_text(["a", "slow"])
    show(tab, "curves")
    expect(tab.locator(".caveats")).to_contain_text("failed on 1 of 3 splits, and timed out on 2")
    expect(tab.locator(".caveats")).to_contain_text("Each model has one point")
