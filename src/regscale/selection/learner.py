"""The one loop over folds, and what it needs of the thing that is fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.types import Floats, Indices, Seed
from regscale.data.validation import check_flag, check_jobs, check_random_state
from regscale.losses import Loss
from regscale.runtime.threads import map_threads
from regscale.selection.folds import Folds, Subset
from regscale.selection.metrics import Metric, check_metric
from regscale.selection.subsamples import Step, training_set, whole_training_set

Found = TypeVar("Found")
StepsOf: TypeAlias = Callable[[int], list[Step]]  # a split's nested training sets, by its number


@dataclass(frozen=True, eq=False)
class Validation:
    """How rows are held out and scored."""

    cv: Any
    groups: ArrayLike | None
    metric: Metric
    rng: np.random.Generator
    threads: int = 1
    progress: bool = False

    @classmethod
    def of(
        cls,
        loss: Loss,
        cv: Any = 5,
        groups: ArrayLike | None = None,
        metric: str | Metric | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> "Validation":
        """Validate the user's arguments. ``cv`` and ``groups`` wait until the rows are split."""
        rng, threads = check_random_state(random_state), check_jobs(n_jobs)
        shown = check_flag(progress, "progress")
        return cls(cv, groups, check_metric(metric, loss), rng, threads, shown)

    @classmethod
    def given(
        cls,
        cv: Any,
        groups: ArrayLike | None,
        metric: str | None,
        random_state: Seed,
        n_jobs: int | None,
        progress: bool,
    ) -> "partial[Validation]":
        """Hold the user's arguments until the loss is known."""
        rest: dict[str, Any] = {
            "random_state": random_state,
            "n_jobs": n_jobs,
            "progress": progress,
        }
        return partial(cls.of, cv=cv, groups=groups, metric=metric, **rest)


class Learner:
    """Fits on some rows, for each value of a grid, and is scored on others."""

    def __init__(self, folds: Folds, threads: int = 1, progress: bool = False) -> None:
        self.folds, self.threads, self.progress = folds, threads, progress

    def risks(self, values: Floats, steps_of: StepsOf | None = None) -> Floats:
        """Return the held-out risks, of shape (n_splits, n_sizes, n_values).

        By default a split has one size: all its training rows.
        """
        label = ("sweep" if steps_of else "cross-validation") if self.progress else None
        return np.array(self.over_folds(partial(self._score, values), steps_of, label))

    def over_folds(
        self,
        work: Callable[[list[Step], Subset], Found],
        steps_of: StepsOf | None = None,
        label: str | None = None,
    ) -> list[Found]:
        """Call ``work`` with each split's training sets and held-out rows."""

        def on_split(number: int) -> Found:
            split = self.folds.splits[number]
            return work(steps_of(number) if steps_of else whole_training_set(split), split.test)

        return map_threads(on_split, range(len(self.folds.splits)), self.threads, label)

    def listed_fits(self, steps_of: StepsOf | None) -> list[list[tuple[Indices, Indices]]]:
        """List the training and the held-out rows of each split and size."""
        rows = self.folds.sorted_rows
        return self.over_folds(
            lambda steps, test: [
                (rows(training_set(steps[: k + 1])), rows(test)) for k in range(len(steps))
            ],
            steps_of,
        )

    def _score(self, values: Floats, steps: list[Step], test: Subset) -> Floats:
        """Return one split's risks, of shape (n_sizes, n_values)."""
        raise NotImplementedError  # a learner that shares out single fits has its own `risks`


def require_weight(n_rows: int, weight: float, role: str) -> None:
    """Refuse one side of a split that has nothing to fit or to score."""
    if n_rows == 0:
        raise ValueError(f"cv leaves a fold with no {role} rows; use fewer folds or more rows")
    if weight == 0:
        raise ValueError(f"sample_weight is all zero on the {n_rows} {role} rows of a fold")
