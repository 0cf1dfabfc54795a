import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

from regscale import plots
from regscale.plots import Series

ALPHAS = np.array([1, 0.1, 0.01])


@pytest.fixture
def ax():
    figure, (ax,) = plots.new_figure()
    yield ax
    figure.draw_without_rendering()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_user_text_is_never_markup(ax):
    # As mathtext the first would fail to parse, and Matplotlib would hide the second.
    names = [r"$\nosuchcommand{$", "_hidden", "a\x1b[31m\nb"]
    plots.draw_paths(ALPHAS, np.outer([0, 1, 2], [3, 2, 1]), names=names, ax=ax)
    plots.set_title(ax, names[0])
    assert legend(ax) == [names[0], "_hidden", "a [31m b"]


def test_axis_labels_are_never_markup(ax):
    plots.draw_risk(ALPHAS, [3, 2, 2.5], xlabel="$^^$", units=plots.Units("$__$"), ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$^^$", "$__$")


def test_paths_name_the_ten_largest_and_draw_every_non_zero_one(ax):
    plots.draw_paths(ALPHAS, np.outer([0, 1, 2], np.arange(30)), ax=ax)
    assert legend(ax) == [f"x{j}" for j in range(29, 19, -1)]
    assert_allclose(ax.lines[0].get_ydata()[1::4], np.arange(19, 0, -1))


def test_alpha_zero_stays_in_view(ax):
    plots.draw_paths([1, 0.1, 0], np.ones((3, 1)), ax=ax)
    assert ax.get_xlim()[0] <= 0


def test_risk_marks_each_minimum_and_skips_failed_fits(ax):
    risk = np.array([[3, 2, 900], [np.nan, 2, 1], [np.nan] * 3])
    plots.draw_risk(ALPHAS, risk, risk_se=risk / 10, sizes=[10, 1000, 2000], ax=ax)
    assert [line.get_markevery() for line in ax.lines] == [[1], [2], []]
    assert legend(ax) == ["10", "1,000", "2,000"]
    assert ax.get_ylim()[0] < 1 < 2 < ax.get_ylim()[1] < 900


@pytest.mark.parametrize(("rules", "ends"), [("per_row", [0.125, 0.5]), ("summed", [2, 8])])
def test_rules_start_from_the_largest_measured_size(ax, rules, ends):
    plots.draw_best_alpha(Series([100, 50], [2, 5]), Series(1600, 1, 0.5, 2), rules=rules, ax=ax)
    assert legend(ax) == ["measured", "forecast", "1/n rule", "1/√n rule"]
    assert_allclose([line.get_ydata()[-1] for line in ax.lines[2:]], ends)


def test_learning_curve_shows_its_band(ax):
    plots.draw_learning_curve(forecast=Series([20, 10], [1, 2], [0.5, 1], [3, 4]), ax=ax)
    assert_allclose(ax.lines[0].get_xydata(), [[10, 2], [20, 1]])
    assert_allclose(ax.dataLim.intervaly, [0.5, 4])


def test_theory_crops_an_exponential_decay(ax):
    curves = {"L2": 2.0, "L1": [1, 1e-200, 0], "none": np.inf}
    plots.draw_theory([1, 10, 100], curves, ax=ax)
    assert_allclose(ax.get_ylim(), [1e-6, 6])
    assert ax.get_yscale() == "log"


def test_without_axes_a_pyplot_figure_is_made():
    ax = plots.draw_risk(ALPHAS, [3, 2, 2.5])
    assert ax is pyplot.gca()
    pyplot.close(ax.figure)


def test_saving_follows_the_suffix_and_keeps_the_old_file_on_failure(ax, tmp_path):
    plots.save_figure(ax.figure, tmp_path / "a.SVG")
    assert b"<svg" in (tmp_path / "a.SVG").read_bytes()
    (tmp_path / "a.csv").write_text("data")
    with pytest.raises(ValueError, match="csv"):
        plots.save_figure(ax.figure, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "data"


def test_risks_are_drawn_in_the_units_of_the_text(ax):
    plots.draw_risk(ALPHAS, [9, 4, 16], units=plots.Units("RMSE", np.sqrt), ax=ax)
    assert (ax.get_ylabel(), ax.lines[0].get_ydata().tolist()) == ("RMSE", [3, 2, 4])


def test_a_legend_is_off_the_data_and_lines_differ_without_colour(ax):
    plots.draw_risk(ALPHAS, np.arange(1, 19).reshape(6, 3), sizes=np.arange(6), ax=ax)
    ax.figure.draw_without_rendering()
    assert not ax.get_legend().get_window_extent().overlaps(ax.get_window_extent())
    assert len({(line.get_linestyle(), line.get_marker()) for line in ax.lines}) == 6
