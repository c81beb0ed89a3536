"""The choice of cores on a Mac, with a stand-in for its system library."""

import ctypes
from types import SimpleNamespace

import pytest

from gbt.kernels.runtime import cores, pool

pointer = ctypes.c_void_p
SYSCTL = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, pointer, pointer, pointer, ctypes.c_size_t)


@pytest.mark.parametrize(
    "known, by_default", [({b"hw.perflevel0.logicalcpu": 3}, 3), ({}, 8)], ids=["M1", "Intel"]
)
def test_a_mac_uses_its_performance_cores_by_default(known, by_default, monkeypatch):
    @SYSCTL
    def sysctlbyname(name, answer, size, new_value, new_size):
        if name not in known:
            return -1
        ctypes.c_int32.from_address(answer).value = known[name]
        return 0

    openmp = "sklearn.utils._openmp_helpers._openmp_effective_n_threads"
    monkeypatch.setattr(openmp, lambda only_physical_cores: 8)
    monkeypatch.setattr(cores, "MOST_THREADS", 8)
    monkeypatch.setattr(cores, "_numbas_threads", lambda: 8)
    monkeypatch.setattr(cores, "_fast_cores", cores._fast_cores.__wrapped__)
    monkeypatch.setattr(cores, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(ctypes, "CDLL", lambda name: SimpleNamespace(sysctlbyname=sysctlbyname))
    assert [cores.count_cores(n_jobs) for n_jobs in (None, -1, -2, 6)] == [by_default, 8, 7, 6]


def test_a_mac_never_yields(monkeypatch):
    monkeypatch.setattr(pool, "sys", SimpleNamespace(platform="darwin"))
    assert pool.Pool(2).control[pool.YIELD] == 0
