"""Ratios to a peer, measured in the same run on one thread."""

import time

import pytest
from threadpoolctl import threadpool_limits

RATIOS = []


@pytest.fixture
def compare(benchmark, request):
    """Return ``compare(ours, peer, ...)``, which times two calls and gives peer time / our time.

    Each time is the minimum of its rounds. ``at_least`` fails the benchmark below that ratio.
    """

    def run(ours, peer, *, at_least=None, rounds=5, peer_rounds=3):
        peer_times = []
        with threadpool_limits(1):
            benchmark.pedantic(ours, rounds=rounds, warmup_rounds=1)
            for _ in range(peer_rounds):
                start = time.perf_counter()
                peer()
                peer_times.append(time.perf_counter() - start)
        our_time, peer_time = benchmark.stats.stats.min, min(peer_times)
        ratio = peer_time / our_time
        benchmark.extra_info.update(peer_seconds=peer_time, ratio=ratio)
        RATIOS.append(
            f"{request.node.name}: {our_time:.4g} s, peer {peer_time:.4g} s, {ratio:.2f}x"
        )
        if at_least is not None:
            assert ratio >= at_least
        return ratio

    return run


def pytest_terminal_summary(terminalreporter):
    if RATIOS:
        terminalreporter.section("ratios to peers")
        terminalreporter.write_line("\n".join(RATIOS))
