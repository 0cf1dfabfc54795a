import threading
from functools import partial
from itertools import count, islice

import pyarrow as pa
import pytest

from regscale.readers.ahead import map_ahead, read_ahead


@pytest.mark.parametrize("cores", [1, 3])
@pytest.mark.parametrize("ahead", [map_ahead, lambda work, items: read_ahead(map(work, items))])
def test_results_and_errors_come_in_order_and_the_threads_end(monkeypatch, ahead, cores):
    monkeypatch.setattr(pa, "cpu_count", lambda: cores)
    before, items = set(threading.enumerate()), count(-20)
    results = ahead(partial(divmod, 100), items)
    assert list(islice(results, 20)) == [divmod(100, n) for n in range(-20, 0)]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert next(items) < 10
    assert not {t for t in threading.enumerate() if "ThreadPool" in t.name} - before
