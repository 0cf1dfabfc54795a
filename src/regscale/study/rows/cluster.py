"""Reading a table on a Dask cluster, whose workers see the files at the same paths."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from operator import attrgetter
from typing import Any

from tqdm import tqdm

from regscale.data.chunks import Chunk
from regscale.data.stream import join_lists
from regscale.data.summary import Summary
from regscale.readers.parts import FilePart
from regscale.readers.table import Table
from regscale.runtime.spelling import option, with_spelling
from regscale.study.rows.encoded import EncodedTable
from regscale.study.table.recipe import Recipe, TrainingRows

_CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 30  # without any worker: long enough for one that died to be started again


@dataclass(frozen=True, eq=False)
class Cluster:
    """A connected ``distributed.Client``."""

    client: Any
    progress: bool

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Apply a function on the workers, yielding the results in order."""
        from regscale.runtime.cluster import wait_for  # needs Dask

        futures = self.client.map(with_spelling(function), items, pure=False)[::-1]
        bar = partial(tqdm, desc="checking", unit=" parts", leave=False, delay=0.3)
        try:
            for _ in bar(range(len(futures)), disable=not self.progress):
                yield wait_for(futures.pop(), self.client, _PATIENCE_SECONDS)
        except FileNotFoundError as error:
            raise ValueError(f"a worker cannot find {error.filename}; share the folder") from None


class ClusterTable:
    """Offers what `EncodedTable` does, with one of those for each part of the rows, on a worker.

    A row's fold depends on its position among the rows used, so a first pass counts them.
    """

    def __init__(self, cluster: Cluster, recipe: Recipe, table: Table, keeps: bool) -> None:
        self._client, self._width, self.audit = (
            cluster.client,
            recipe.design_width,
            recipe.new_audit(),
        )
        self._progress = cluster.progress
        threads = sum(self._client.nthreads().values()) or 1
        parts = table.split(-(-table.n_rows // threads))
        encode = with_spelling(partial(_encode, recipe, keeps))
        self._parts = self._client.map(encode, parts, pure=False)
        self._lengths, self.keeps = list[int](), keeps
        for audit, is_kept in cluster.map(attrgetter("audit", "keeps"), self._parts):
            self.audit.update(audit)
            self._lengths.append(audit.rows_used)
            self.keeps &= is_kept

    def summarize(self, **options: Any) -> Summary:
        """Summarise the rows, with the blocks that one stream of them all would give."""
        import dask

        from regscale.streaming.cluster import summarize_parts

        return summarize_parts(
            list(map(dask.delayed(_reader), self._parts)),
            self._width,
            client=self._client,
            lengths=self._lengths,
            progress=self._progress,
            patience=_PATIENCE_SECONDS,
            **options,
        )

    def reduce(self, measure: Callable[..., Any], merge: Callable[..., Any]) -> Any:
        """Make a pass as a `Reducer` does, in one Dask reduction."""
        return self._reduce(partial(EncodedTable.reduce, measure=measure, merge=merge), merge)

    def sample(self, key: int, share: float) -> list[TrainingRows]:
        """Return a random share of the rows."""
        return list(self._reduce(partial(EncodedTable.sample, key=key, share=share), join_lists))

    def _reduce(self, method: Callable[..., Any], merge: Callable[..., Any]) -> Any:
        import dask

        from regscale.runtime.cluster import reduce_tree

        task, starts = dask.delayed(method, name="measure"), accumulate(self._lengths, initial=0)
        leaves = [task(part, start=next(starts)) for part in self._parts]
        label = "pass" if self._progress else None
        return reduce_tree(leaves, merge, label, self._client, _PATIENCE_SECONDS)


@contextmanager
def connect(address: str, progress: bool) -> Iterator[Cluster]:
    """Connect to a scheduler that has at least one worker."""
    try:
        import distributed
    except ImportError:
        raise ImportError(
            f"{option('scheduler')} needs the dask extra: "
            'run pip install ".[dask]" in the regscale source folder'
        ) from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot reach the scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise ValueError(f"the scheduler at {address} has no workers; start one") from None
        try:
            yield Cluster(client, progress)
        except (distributed.KilledWorker, CancelledError) as error:
            raise ValueError(f"the cluster could not finish the job: {error}") from None


def _encode(recipe: Recipe, keeps: bool, part: FilePart) -> EncodedTable:
    encoded = EncodedTable(recipe, part, keeps)
    deque(encoded, maxlen=0)
    return encoded


def _reader(part: EncodedTable) -> Callable[[], Iterator[Chunk]]:
    return part.weighted_chunks
