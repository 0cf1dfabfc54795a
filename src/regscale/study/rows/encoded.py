"""A table's encoded rows, for any number of passes in bounded memory."""

import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from itertools import accumulate, islice
from typing import IO, Any

from regscale.data.chunks import Chunk
from regscale.data.stream import sampled_rows
from regscale.data.summary import Summary
from regscale.readers.ahead import read_ahead
from regscale.readers.parts import FilePart
from regscale.readers.progress import progress_bar
from regscale.readers.table import Table
from regscale.runtime.threads import map_threads
from regscale.streaming.one_pass import summarize
from regscale.study.table.recipe import Recipe, TrainingRows


class EncodedTable:
    """Reads and encodes the rows on the first pass, after which ``audit`` is theirs.

    With ``keeps``, later passes read a temporary file that has no name, and so cannot outlive the
    process. It is given up, and ``keeps`` with it, rather than take half of the room on its disk.
    """

    def __init__(
        self,
        recipe: Recipe,
        source: Table | FilePart,
        keeps: bool = False,
        threads: int = 1,
        progress: bool = False,
    ) -> None:
        self.recipe, self.keeps, self.audit = recipe, keeps, recipe.new_audit()
        self._source, self._threads, self._progress = source, threads, progress
        self._file: IO[bytes] | None = None
        self._n_kept = self._passes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        # The file stays behind, so another worker makes its own.
        return EncodedTable, (self.recipe, self._source, self.keeps), {"audit": self.audit}

    def __iter__(self) -> Iterator[TrainingRows]:
        self._passes += 1
        task = f"pass {self._passes}" if self._passes > 1 else "reading"
        total = self.audit.rows_used or self.recipe.table_rows
        with progress_bar(task, self._progress, total=total) as bar:
            for rows in self._read_kept(self._file) if self._file else self._encode():
                yield rows
                bar.update(len(rows.y))

    def weighted_chunks(self) -> Iterator[Chunk]:
        """Yield ``(X, y, weights)``, for a summary."""
        recipe = self.recipe
        chunks = recipe.chunks(read_ahead(self), recipe.multiplies_sparse, self._threads == 1)
        return (chunk[:3] for chunk in chunks)

    def summarize(self, **options: Any) -> Summary:
        """Make a pass with `summarize`."""
        return summarize(self.weighted_chunks(), n_jobs=self._threads, **options)

    def reduce(
        self, measure: Callable[[Chunk, int], Any], merge: Callable[..., Any], start: int = 0
    ) -> Any:
        """Make a pass as a `Reducer` does. The first row is at position ``start``."""
        chunks, total = self.recipe.chunks(self, self.recipe.is_sparse), None
        while group := list(islice(chunks, self._threads)):
            *starts, start = accumulate((len(chunk[1]) for chunk in group), initial=start)
            jobs = list(zip(group, starts, strict=True))
            for found in map_threads(lambda job: measure(*job), jobs, self._threads):
                total = merge(total, found)
        return total

    def sample(self, key: int, share: float, start: int = 0) -> list[TrainingRows]:
        """Return a random share of the rows."""
        pieces = []
        for rows in self:
            pieces.append(rows[sampled_rows(key, start, len(rows.y), share)])
            start += len(rows.y)
        return pieces

    def _encode(self) -> Iterator[TrainingRows]:
        audit, file, n_kept = self.recipe.new_audit(), None, 0
        for rows in self.recipe.apply(self._source.batches(self.recipe.names), audit):
            if self.keeps:
                file, n_kept = self._keep(rows, file), n_kept + 1
            yield rows
        self.audit, self._file, self._n_kept = audit, file, n_kept

    def _keep(self, rows: TrainingRows, file: IO[bytes] | None) -> IO[bytes] | None:
        try:
            if file is None:
                file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, file.close)
            self.keeps = file.tell() < shutil.disk_usage(tempfile.gettempdir()).free
            self.keeps &= file.write(data := pickle.dumps(rows, 5)) == len(data)
        except OSError:
            self.keeps = False
        if file and not self.keeps:
            file.close()
        return file if self.keeps else None

    def _read_kept(self, file: IO[bytes]) -> Iterator[TrainingRows]:
        file.seek(0)
        with open(file.fileno(), "rb", closefd=False) as buffered:
            for _ in range(self._n_kept):
                yield pickle.load(buffered)
