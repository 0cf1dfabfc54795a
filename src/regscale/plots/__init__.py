"""Matplotlib drawings, from plain arrays. Matplotlib loads on the first call."""

from regscale.plots.against_alpha import draw_paths, draw_risk
from regscale.plots.against_size import (
    Series,
    draw_best_alpha,
    draw_learning_curve,
    draw_plan,
    draw_theory,
)
from regscale.plots.calibration import draw_calibration
from regscale.plots.canvas import new_figure, require_matplotlib, save_figure, set_title
from regscale.plots.ranking import draw_ranking
from regscale.plots.shapes import Shape, Ticks, draw_shape, draw_shapes

__all__ = [
    "Series",
    "Shape",
    "Ticks",
    "draw_best_alpha",
    "draw_calibration",
    "draw_learning_curve",
    "draw_paths",
    "draw_plan",
    "draw_ranking",
    "draw_risk",
    "draw_shape",
    "draw_shapes",
    "draw_theory",
    "new_figure",
    "require_matplotlib",
    "save_figure",
    "set_title",
]
