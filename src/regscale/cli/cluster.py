"""Reading a table on a Dask cluster, whose workers see the files at the same paths."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from tqdm import tqdm

from regscale.cli.reading import show_progress
from regscale.data.summary import Summary
from regscale.data.types import Floats, Matrix
from regscale.tables.readers.parts import FilePart
from regscale.tables.readers.table import Table
from regscale.tables.recipe import Audit, Recipe

_PATIENCE_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Cluster:
    """A connected ``distributed.Client``."""

    client: Any

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Apply a function on the workers, yielding the results in order."""
        futures = self.client.map(function, items, pure=False)[::-1]
        bar = partial(tqdm, desc="checking", unit=" parts", leave=False, delay=0.3)
        try:
            for _ in bar(range(len(futures)), disable=not show_progress()):
                yield futures.pop().result()
        except FileNotFoundError as error:
            raise ValueError(f"a worker cannot find {error.filename}; share the folder") from None

    def summarize(self, table: Table, recipe: Recipe, audit: Audit, **options: Any) -> Summary:
        """Summarise the table, with the folds that streaming it here would give.

        Those depend on each row's position among the rows used, so a first pass counts them.
        """
        from regscale.streaming.cluster import summarize_parts  # needs Dask

        threads = sum(self.client.nthreads().values())
        parts = table.split(-(-table.n_rows // threads))
        lengths = []
        for found in self.map(partial(_audit, recipe), parts):
            audit.update(found)
            lengths.append(found.rows_used)
        readers = [partial(_pairs, recipe, part) for part in parts]
        return summarize_parts(
            readers,
            recipe.width,
            client=self.client,
            lengths=lengths,
            progress=show_progress(),
            **options,
        )


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Connect to a scheduler that has at least one worker."""
    try:
        import distributed
    except ImportError:
        raise ImportError(
            "--scheduler needs the dask extra: "
            'run pip install ".[dask]" in the regscale source folder'
        ) from None
    try:
        client = distributed.Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot reach the scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            raise ValueError(f"the scheduler at {address} has no workers; start one") from None
        try:
            yield Cluster(client)
        except (distributed.KilledWorker, CancelledError) as error:
            raise ValueError(f"the cluster could not finish the job: {error}") from None


def _audit(recipe: Recipe, part: FilePart) -> Audit:
    audit = recipe.new_audit()
    for _ in recipe.apply(part.batches(recipe.names), audit):
        pass
    return audit


def _pairs(recipe: Recipe, part: FilePart) -> Iterator[tuple[Matrix, Floats]]:
    return recipe.chunks(recipe.apply(part.batches(recipe.names), recipe.new_audit()))
