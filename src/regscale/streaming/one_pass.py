"""The public entry to summaries."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.chunks import Chunk
from regscale.data.row_order import is_lazy, require_pairing
from regscale.data.summary import Summary
from regscale.data.types import Matrix, Seed
from regscale.data.validation import check_flag, check_jobs, check_number
from regscale.streaming.accumulator import check_complete, draw_keys, summarize_stream
from regscale.streaming.memory import DEFAULT_MAX_MEMORY


def summarize(
    X: Matrix | Iterable[Chunk],
    y: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    max_memory: float = DEFAULT_MAX_MEMORY,
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool = False,
) -> Summary:
    """Reduce any number of rows, in one pass, to a summary that stands for them.

    Paths on the summary are those on the rows. Each row also goes to a random block, chosen by
    the seed and its position, and folds and subsamples are made of those blocks. So sorted data
    gives fair folds, and how the rows are chunked changes nothing but rounding.

    Parameters
    ----------
    X : iterable of chunks, Dask array or DataFrame, or matrix
        Each chunk is ``(X, y)`` or ``(X, y, weights)``, dense or sparse, and may be empty. Dask
        collections are reduced on the current Dask scheduler.
    y, sample_weight : array_like or Dask collection, optional
        One value for each row. Leave them out with chunks.
    max_memory : float
        Bytes that one summary may take. Too many columns for that are refused before the pass.
    n_jobs : int, optional
        Threads: ``None`` is one and -1 is every core. Dask sets its own.
    random_state : int, Generator or RandomState, optional
        Fixes the blocks. Summaries that will be merged should each have their own.
    progress : bool
        Show a bar on stderr.

    Returns
    -------
    Summary
    """
    threads, progress = check_jobs(n_jobs), check_flag(progress, "progress")
    max_memory = check_number(max_memory, "max_memory", 0, strict=True)
    if y is None:
        _require_chunks(X, sample_weight)
    elif is_lazy(X):
        from regscale.streaming.cluster import summarize_collections

        return summarize_collections(
            X, y, sample_weight, random_state=random_state, max_memory=max_memory, progress=progress
        )
    chunks = X if y is None else [(X, y, sample_weight)]
    if is_lazy(y) or is_lazy(sample_weight):
        import dask

        from regscale.data.partitions import as_chunk

        require_pairing(X, {"y": y, "sample_weight": sample_weight})
        chunks = [as_chunk(0, X, *dask.compute(y, sample_weight))]
    (key,) = draw_keys(random_state)
    summary = summarize_stream(
        _with_bar(chunks) if progress else chunks, key, max_memory=max_memory, threads=threads
    )
    return check_complete(summary, "the chunks" if y is None else "X")


def _require_chunks(chunks: object, sample_weight: object) -> None:
    if hasattr(chunks, "shape"):
        raise TypeError("y is required when X is a table rather than an iterable of chunks")
    if not isinstance(chunks, Iterable) or isinstance(chunks, (str, bytes)):
        raise TypeError(f"X must be an iterable of (X, y) chunks, got {type(chunks).__name__}")
    if sample_weight is not None:
        raise TypeError("sample_weight must be left out with chunks; yield (X, y, weights) instead")


def _with_bar(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    from tqdm import tqdm

    with tqdm(desc="summarize", unit=" rows", unit_scale=True, leave=False) as bar:
        for chunk in chunks:
            yield chunk
            bar.update(np.size(chunk[1]))
            del chunk
