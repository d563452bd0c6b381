"""Defaults under a container's limits, with cgroup files as each kind of host lays them out."""

import os
import subprocess
import sys

import pytest

from app import container
from app.jobs.supervisor import slots_and_threads
from app.settings import Settings

GIB = 2**30


def version_2(quota, memory):
    return "0::/\n", {"cpu.max": f"{quota or 'max'} 100000", "memory.max": memory or "max"}


def version_2_limited_by_a_parent(quota, memory):
    own = {f"pod/worker/{name}": value for name, value in version_2(None, None)[1].items()}
    return "0::/pod/worker\n", own | {
        f"pod/{name}": value for name, value in version_2(quota, memory)[1].items()
    }


def version_1(quota, memory):
    return "5:memory:/docker/1f\n4:cpu,cpuacct:/docker/1f\n1:name=systemd:/\n0::/\n", {
        "cpu/cpu.cfs_quota_us": quota or -1,
        "cpu/cpu.cfs_period_us": 100_000,
        "memory/memory.limit_in_bytes": memory or 9223372036854771712,
    }


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Of 64 cores. Returns the folder of its cgroups."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(container, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(container, "_MOUNT", tmp_path)
    return tmp_path


def lay_out(host, membership, files):
    for name, value in {"membership": membership.strip(), **files}.items():
        (host / name).parent.mkdir(parents=True, exist_ok=True)
        (host / name).write_text(f"{value}\n")


@pytest.mark.parametrize("layout", [version_2, version_2_limited_by_a_parent, version_1])
@pytest.mark.parametrize(
    ("quota", "memory", "slots", "threads", "budget", "read_memory", "cache"),
    [
        (None, None, 4, 16, 2, 8, 1),
        (50_000, GIB, 1, 1, 0.25, 0.5, 0.125),
        (250_000, None, 1, 3, 2, 8, 1),
        (400_000, 32 * GIB, 2, 2, 2, 8, 1),
        (None, 4 * GIB, 2, 32, 1, 2, 0.5),
    ],
)
def test_defaults_fit_the_limits(host, layout, quota, memory, slots, threads, budget, read_memory, cache):
    lay_out(host, *layout(quota, memory))
    settings = Settings()

    assert slots_and_threads(settings, None) == (slots, threads)
    assert settings.memory_budget == budget * GIB
    assert settings.max_read_memory == read_memory * GIB
    assert settings.model_cache_size == cache * GIB


def test_a_system_without_cgroups_has_no_limits(host):
    assert (slots_and_threads(Settings(), None), Settings().memory_budget) == ((4, 16), 2 * GIB)


def test_what_is_asked_for_wins_and_a_larger_budget_means_fewer_slots(host, monkeypatch):
    lay_out(host, *version_2(800_000, 4 * GIB))
    monkeypatch.setenv("TWINSERVE_MEMORY_BUDGET", "3GiB")

    assert Settings().memory_budget == 3 * GIB
    assert [slots_and_threads(Settings(), wanted) for wanted in (None, 4)] == [(1, 8), (4, 2)]


def test_arrow_and_blas_take_no_more_threads_than_the_cpu_limit(host):
    lay_out(host, *version_2(100_000, None))
    program = f"""
from pathlib import Path
from app.cli import cli
from app import container
container._MOUNT, container._MEMBERSHIP = Path("{host}"), Path("{host}/membership")
cli(["worker", "--help"], standalone_mode=False)
import pyarrow, threadpoolctl
print(pyarrow.cpu_count(), *{{pool["num_threads"] for pool in threadpoolctl.threadpool_info()}})
"""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.splitlines()[-1] == "1 1"
