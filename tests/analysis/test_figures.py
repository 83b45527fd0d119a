import json

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from matplotlib.image import imread
from scipy import stats

from intervalbench.analysis.figures import save_chart, to_plotly
from intervalbench.analysis.figures.calibration import (
    calibration_chart,
    pooled_calibration_chart,
    survival_chart,
)
from intervalbench.charts import PALETTE, Band, Bars, Chart, Line, Panel, Points
from intervalbench.errors import InputError

AWKWARD = r"_<b>$\nope$"
x = np.arange(4.0)
CHART = Chart(
    [
        Panel([Band(x, x - 1, x + 1, name=AWKWARD), Line(x, x, name=AWKWARD)], title=AWKWARD),
        Panel([Points(x, [1, np.nan, 2, 3], x - 1, x + 4, name="other")]),
        Panel([Bars([AWKWARD, "b"], [1, 2], [0, 1], [2, 3])]),
    ]
)


def test_files_are_print_quality_and_repeatable(tmp_path):
    for name in ("a.png", "a.svg", "a.pdf", "b.PDF"):
        save_chart(CHART, tmp_path / name)
    pixels = (imread(tmp_path / "a.png")[..., :3] * 255).round()
    assert pixels.shape[1] == 7.2 * 300
    assert (pixels == list(bytes.fromhex(PALETTE[1][1:]))).all(axis=2).any()
    assert "<b>" not in (tmp_path / "a.svg").read_text()
    assert b"Type3" not in (tmp_path / "a.pdf").read_bytes()
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.PDF").read_bytes()
    with pytest.raises(InputError, match="pdf, svg, png"):
        save_chart(CHART, tmp_path / "a.doc")


def test_plotly_accepts_the_same_chart_with_text_as_text():
    figures = to_plotly(CHART)
    assert "<b>" not in json.dumps(figures, allow_nan=False)
    band, line = go.Figure(figures[0]).data
    assert (band.showlegend, line.showlegend) == (False, True)
    assert band.fillcolor == line.line.color == PALETTE[0]
    assert go.Figure(figures[2]).data[0].error_x.array == (1, 1)


def test_splits_are_averaged():
    rows = pd.DataFrame(
        {"split": list("aaabb"), "time": [1, 2, 3, 1, 3], "predicted": [0.9, 0.8, 0.7, 0.7, 0.3]}
    ).assign(observed=0.5, model="m", group=1)
    curve, reference = survival_chart(rows).panels[0].marks
    np.testing.assert_allclose(curve.y, [1, 0.8, 0.65, 0.5])
    assert (curve.name, reference.name) == ("m", "Turnbull")
    points = [panel.marks[-1].x[0] for panel in calibration_chart(rows).panels]
    np.testing.assert_allclose(points, [0.8, 0.8, 0.5])


def test_a_steep_curve_shows_its_fall_from_one():
    times = np.append(np.arange(1, 41) * 0.02, np.arange(1, 17) * 0.05)
    rows = pd.DataFrame({"split": ["a"] * 40 + ["b"] * 16, "time": times})
    rows["predicted"] = rows["observed"] = np.clip(1 - times / 0.05, 0, 1)
    (panel,) = survival_chart(rows).panels
    np.testing.assert_allclose(panel.marks[0].y[:3], [1, 0.6, 0.2])
    assert panel.x_range == (0, 0.06)


def test_calibration_pools_all_of_each_models_splits_whatever_their_times():
    predicted, observed = [0.5, 0.52, 0.48, 0.5, 0.5], [0.5, 0.55, 0.45, 0.3, 0.4]
    rows = pd.DataFrame({"time": [2, 2, 2, 3, 4], "predicted": predicted, "observed": observed})
    rows = pd.concat([rows.assign(model="all"), rows[:1].assign(model="one")]).assign(group=1)
    (panel,) = pooled_calibration_chart(rows).panels
    every, single = panel.marks[2::2]
    limits = np.add(stats.ttest_rel(observed, predicted).confidence_interval(), 0.5)
    np.testing.assert_allclose(np.ravel([every.y, every.low, every.high]), [0.44, *limits])
    assert np.isnan(single.low).all() and panel.title == "Times 2 to 4"
