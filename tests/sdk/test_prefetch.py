import itertools
import threading

import pytest

from rubblescope.prefetch import map_ahead, read_ahead


def test_results_keep_their_order_when_later_ones_finish_first():
    second_done = threading.Event()

    def work(number):
        assert second_done.wait(5) if number == 0 else not second_done.set()
        return -number

    assert list(map_ahead(work, range(9), 2, 3)) == [-number for number in range(9)]


def test_an_endless_source_is_read_only_a_little_ahead_and_is_closed():
    made, closed = [], []

    def endless():
        try:
            for number in itertools.count():
                made.append(number)
                yield None if number else 0
        finally:
            closed.append(True)

    items = read_ahead(endless(), 2)
    assert [next(items), next(items)] == [0, None]
    items.close()
    assert closed
    assert len(made) <= 4


def test_an_error_comes_in_its_turn():
    items = read_ahead((1 // number for number in (1, 0, 1)), 3)
    assert next(items) == 1
    with pytest.raises(ZeroDivisionError):
        next(items)
