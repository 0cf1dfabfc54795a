"""Matplotlib drawings, from plain arrays. Matplotlib loads on the first call."""

from regscale.plots.against_alpha import draw_paths, draw_risk
from regscale.plots.against_size import (
    Series,
    draw_best_alpha,
    draw_learning_curve,
    draw_plan,
    draw_theory,
)
from regscale.plots.calibration import draw_calibration, draw_residuals
from regscale.plots.canvas import Units, as_svg, new_figure, save_figure, set_title
from regscale.plots.ranking import draw_ranking
from regscale.plots.shapes import Shape, Ticks, draw_shape, draw_shapes

__all__ = [
    "Series",
    "Shape",
    "Ticks",
    "Units",
    "as_svg",
    "draw_best_alpha",
    "draw_calibration",
    "draw_learning_curve",
    "draw_paths",
    "draw_plan",
    "draw_ranking",
    "draw_residuals",
    "draw_risk",
    "draw_shape",
    "draw_shapes",
    "draw_theory",
    "new_figure",
    "save_figure",
    "set_title",
]
