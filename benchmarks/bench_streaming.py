"""Time and memory of summarize and sweep on rows that are never all in memory.

The chunks are read round and round from a 400 MB file in the page cache. That is the cheapest
reading there is, and so the hardest baseline. The last test prints the table of docs/streaming.md.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import regscale as rs

ROWS, COLUMNS, FILE_ROWS, CHUNK_ROWS = 5_000_000, 100, 500_000, 10_000


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("stream") / "rows.f8"
    rng = np.random.default_rng(0)
    coefs = rng.normal(size=COLUMNS) * (np.arange(COLUMNS) < 20)
    with path.open("wb") as file:
        for _ in range(FILE_ROWS // CHUNK_ROWS):
            X = rng.normal(size=(CHUNK_ROWS, COLUMNS))
            y = X @ coefs + rng.normal(size=CHUNK_ROWS) * np.sqrt(coefs @ coefs / 3)
            np.column_stack([X, y]).tofile(file)
    yield path
    path.unlink()


def read(path, rows, chunk_rows=CHUNK_ROWS):
    with open(path, "rb") as file:
        for first in range(0, rows, chunk_rows):
            file.seek(8 * (COLUMNS + 1) * (first % FILE_ROWS))
            chunk = np.fromfile(file, count=chunk_rows * (COLUMNS + 1)).reshape(chunk_rows, -1)
            yield chunk[:, :-1], chunk[:, -1]


@pytest.mark.parametrize("chunk_rows", [1000, 100_000])
def test_summarize_and_sweep_beside_reading_and_multiplying(compare, path, chunk_rows):
    def ours():
        rs.sweep(rs.summarize(read(path, ROWS, chunk_rows), random_state=0), random_state=0)

    def peer():
        for X, _ in read(path, ROWS, chunk_rows):
            X.T @ X

    compare(ours, peer, at_least=0.5, rounds=3)


def measure(path, rows):
    start = time.process_time()
    summary = rs.summarize(read(path, rows), random_state=0)
    middle = time.process_time()
    sweep = rs.sweep(summary, random_state=0)
    end = time.process_time()
    # Unlike getrusage, this does not count the parent's memory.
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return {
        "rows": rows,
        "summarize": middle - start,
        "sweep": end - middle,
        "smallest": int(sweep.sizes[0]),
        "peak": 1024 * int(peak),
    }


def measure_in_a_new_process(path, rows):
    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    command = [sys.executable, __file__, str(path), str(rows)]
    return json.loads(subprocess.check_output(command, env=os.environ | one_thread))


def report(runs):
    lines = [
        "| Rows | `summarize`, with reading | `sweep` | Smallest size swept | Peak memory |",
        "|---|---|---|---|---|",
    ]
    lines += [
        f"| {run['rows']:,} | {run['summarize']:.1f} s | {run['sweep']:.1f} s "
        f"| {run['smallest']} | {run['peak'] / 1e6:.0f} MB |"
        for run in runs
    ]
    minutes = runs[-1]["summarize"] / runs[-1]["rows"] * 1e9 / 60
    lines.append(f"\nA billion rows at that rate: {minutes:.0f} minutes")
    return "\n".join(lines)


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_ten_times_the_rows(benchmark, path, capsys):
    small = measure_in_a_new_process(path, ROWS)
    large = benchmark.pedantic(measure_in_a_new_process, (path, 10 * ROWS), rounds=1)
    with capsys.disabled():
        print(f"\n\n{report([small, large])}")
    assert small["peak"] < 1e9
    assert large["peak"] < 1.25 * small["peak"]
    assert large["summarize"] + large["sweep"] < 12 * (small["summarize"] + small["sweep"])


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], int(sys.argv[2]))))
