"""Asking a study each question, and keeping the answers with the warnings that came with them."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from regscale.data.results import Result
from regscale.runtime.warnings import RegscaleWarning, warn
from regscale.study.comparison import Comparison
from regscale.study.model import SavedModel
from regscale.study.report.answers import answers
from regscale.study.sizes import TableForecast, TablePlan

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from regscale.study.api import Study

_ROUND_GAINS = (0.2, 0.1, 0.05, 0.02, 0.01)


@dataclass(frozen=True, eq=False, repr=False)
class TableReport(Result):
    """What a report's page shows.

    Attributes
    ----------
    answers : tuple of str
        How good the model is, what more rows would buy, and how many the goal takes.
    model, forecast, plan, comparison
        As `Study` returns them. A table of text alone has no comparison.
    warnings : tuple of str
    command : str
        The command that writes the page again.
    """

    answers: tuple[str, str, str]
    model: SavedModel
    forecast: TableForecast
    plan: TablePlan
    comparison: Comparison | None
    warnings: tuple[str, ...]
    command: str

    def to_frame(self) -> "DataFrame":
        """Return the three questions and their answers."""
        from pandas import DataFrame

        return DataFrame({"question": QUESTIONS, "answer": self.answers})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the learning curve, with its interval and the goal."""
        return self.plan.plot(ax)

    def __repr__(self) -> str:
        return "\n".join(self.answers)


QUESTIONS = ("How good is the model?", "What would more rows buy?", "How many does the goal take?")


def gather(
    study: "Study", n: str | int, goal: dict[str, Any], command: str, progress: bool
) -> TableReport:
    """Ask in turn. The study shares its folds and fits among the questions."""
    goal = {name: value for name, value in goal.items() if value is not None}
    bar = tqdm(desc="fitting", total=3, leave=False, disable=not progress)
    with bar, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        model = study.fit()
        _advance(bar, "forecasting")
        forecast = study.forecast(n, level=goal.get("level", 0.9))
        if goal.keys() <= {"level", "assurance"}:
            reached = (gain for gain in _ROUND_GAINS if gain <= forecast.gain)
            goal["gain"] = next(reached, _ROUND_GAINS[-1])
        plan = study.plan(**goal)
        _advance(bar, "comparing")
        comparison = (
            study.compare(int(forecast.n), brief=True) if forecast.facts.recipe.width else None
        )
    assert isinstance(plan, TablePlan)
    doubts = {
        str(each.message): each.category
        for each in caught
        if issubclass(each.category, UserWarning)
    }
    for doubt, category in doubts.items():
        warn(doubt, category if issubclass(category, RegscaleWarning) else RegscaleWarning)
    found = answers(model, forecast, plan, goal)
    return TableReport(found, model, forecast, plan, comparison, tuple(doubts), command)


def _advance(bar: Any, stage: str) -> None:
    bar.update()
    bar.set_description(stage)
