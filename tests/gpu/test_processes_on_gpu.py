"""NVIDIA's own driver and runtime in processes that are hard to follow."""

import pytest

DRIVER = '"$(readlink -f "${LD_LIBRARY_PATH%%:*}/libwarpsan-driver.so")"'
SCRIPTS = {
    "compat": f'cp {DRIVER} "$T/libcuda.so.1"; LD_LIBRARY_PATH="$T:$LD_LIBRARY_PATH" "$@"',
    "bare": 'env -i LD_PRELOAD="$LD_PRELOAD" LD_LIBRARY_PATH="$LD_LIBRARY_PATH" "$@"',
    "limited": 'ulimit -v 20000000000; "$@"',
    "orphan": '"$@" &',
}


@pytest.fixture
def births(warpsan, programs, tmp_path):
    """The script's "$@" makes three births, with a device reset after each."""

    def call(script):
        words = ["--linger=100", "sh", "-c", script, "sh", programs / "launches", "reset"]
        run = warpsan("fp", *words, env={"T": str(tmp_path)})
        assert (run.status, run.report["incomplete_reasons"]) == (0, []), run.text
        return [(finding["count"], finding["count_exact"]) for finding in run.problems]

    return call


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_process_is_followed(births, name):
    assert births(SCRIPTS[name]) == [(3, True)]


def test_later_processes_reuse_the_log_of_earlier_ones(births):
    assert births('for i in $(seq 10); do "$@" & done; wait; "$@"') == [(33, True)]
