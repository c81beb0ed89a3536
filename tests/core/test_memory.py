import mmap

import numpy as np
import pytest

from gbt.core.memory import peak_bytes, reserved, result_bytes

MEGABYTE = 2**17  # integers


def test_only_the_written_part_of_a_reserve_counts_and_only_while_it_lives():
    def job():
        ordinary = np.ones(MEGABYTE, np.int64)
        room = reserved((64, MEGABYTE))
        room[:3] = 1
        del room
        return ordinary, np.ones(2 * MEGABYTE, np.int64)

    assert peak_bytes(job) == pytest.approx(4 * 2**20, abs=8 * mmap.PAGESIZE)


def test_a_results_bytes_leave_out_what_was_dropped():
    found = result_bytes(lambda: np.ones(4 * MEGABYTE)[:MEGABYTE].copy())
    assert found == pytest.approx(2**20, rel=0.02)
