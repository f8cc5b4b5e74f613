"""A container's CPU quota, read from mock control groups."""

import math

import pytest

from gradfit import _core


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100000}


CASES = {
    "v2": ("0::/", {"cpu.max": "150000 100000"}, 1.5),
    "v2 without a limit": ("0::/", {"cpu.max": "max 100000"}, math.inf),
    "v2 with a tighter parent": ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "4000 1000"}, 0.5),
    "v2 with a tighter child": ("0::/a/b", {"a/cpu.max": "max 100000", "a/b/cpu.max": "3000 1000"}, 3),
    "v2 beside another group": ("0::/a", {"b/cpu.max": "1000 1000"}, math.inf),
    "v1": ("5:memory:/m\n4:cpu,cpuacct:/job", version_1("cpu/job", 200000), 2),
    "v1 mounted at its own group": ("4:cpu,cpuacct:/docker/abc", version_1("cpu", 250000), 2.5),
    "v1 without a limit": ("4:cpu:/", version_1("cpu", -1), math.inf),
    "v1 cpuset is not cpu": ("4:cpuset:/job", version_1("cpu/job", 100000), math.inf),
    "garbled": ("nonsense\n0::/", {"cpu.max": "lots"}, math.inf),
}


@pytest.mark.parametrize("name", CASES)
def test_the_tightest_quota_counts(name, tmp_path):
    groups, limits, cores = CASES[name]
    files = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{path}": text for path, text in limits.items()}
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"{text}\n")
    assert _core.cpu_quota(str(tmp_path)) == cores


def test_no_control_groups_means_no_quota(tmp_path):
    assert _core.cpu_quota(str(tmp_path)) == math.inf
