"""Jobs of PyTorch's launcher and of NCCL, on one GPU."""

import importlib.util
import json
import re
import socket
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("torch") is None, reason="torch is not installed"
)

SCRIPT = Path(__file__).parent / "programs/ranks.py"
# The machine's own name need not resolve.
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
OPTIONS = {"env": LOOPBACK, "timeout": 90}


@pytest.fixture
def torchrun():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    return [sys.executable, "-m", "torch.distributed.run", *options]


def said(output):
    """Gloo and NCCL print lines of their own there too."""
    return sorted(re.findall(r"^rank \d .*", output, re.MULTILINE))


def assert_faulty_rank_is_first(text, report, place, step):
    first, *later = [finding for finding in report["findings"] if finding["severity"] != "note"]
    assert f"a NaN was first born in rank 1, step {step}, launch " in text, text
    assert (first["kind"], first["origin"], first["ranks"]) == ("nan", "born", [1]), text
    assert [first["file"], first["line"]] == place, text
    assert any(f["origin"] == "loaded" and 0 in f["ranks"] for f in later), text
    assert report["ranks"] == {
        "size": 2, "reported": [0, 1], "missing": [], "cut_off": [], "unchecked": [],
        "born": [1], "received": [0],
    }, text  # fmt: skip


def test_inside_torchrun(command, native, torchrun, line, tmp_path):
    tool = [command, "fp", f"--json={tmp_path}/r.json"]
    run = native(*torchrun, "--no-python", *tool, sys.executable, SCRIPT, "summed", **OPTIONS)
    assert run.returncode == 0, run.stderr
    assert said(run.stdout) == [f"rank {r} [1.0, nan, 1.5, 2.5]" for r in range(2)]
    own = [tmp_path / f"r.rank{rank}.json" for rank in range(2)]
    merged = native(command, "report", "--json", tmp_path / "merged.json", *own)
    assert merged.returncode == 0, merged.stderr
    report = json.loads((tmp_path / "merged.json").read_text())
    assert_faulty_rank_is_first(merged.stdout, report, line(SCRIPT, "fault: summed"), 1)


def test_outside_torchrun(warpsan, torchrun, line, tmp_path):
    run = warpsan("fp", *torchrun, SCRIPT, "trained", **OPTIONS)
    assert run.status == 0, run.text
    assert {"rank 0 bias nan", "rank 1 bias nan"} <= set(said(run.out)), run.out
    assert_faulty_rank_is_first(run.text, run.report, line(SCRIPT, "fault: trained"), 3)
    assert len(list(tmp_path.glob("report.rank[01].json"))) == 2


def test_a_single_rank_of_nccl_runs_unchanged(warpsan, native):
    words = [sys.executable, SCRIPT, "collectives"]
    expected = native(*words, **OPTIONS)
    assert (expected.returncode, len(said(expected.stdout))) == (0, 6), expected.stderr
    run = warpsan("fp", *words, **OPTIONS)
    assert (run.status, said(run.out), run.problems) == (0, said(expected.stdout), []), run.text
    assert run.coverage["checked"] > 0 and "ranks" not in run.report, run.text
    assert run.coverage["unchecked"] == [], run.text


def test_an_all_reduce_through_nccl_is_checked(warpsan, native, torchrun, line):
    expected = native(*torchrun, SCRIPT, "reduced", **OPTIONS)
    assert "rank 0 [2.0, inf]" in said(expected.stdout), expected.stderr
    run = warpsan("fp", *torchrun, SCRIPT, "reduced", **OPTIONS)
    assert (run.status, said(run.out)) == (0, said(expected.stdout)), run.text
    assert run.coverage["unchecked"] == [], run.text
    [born] = [finding for finding in run.problems if finding["origin"] == "born"]
    assert (born["kind"], born["count"], born["operation"]) == ("inf", 1, "3e+38 + 3e+38"), run.text
    assert "ncclDevKernel" in born["kernel"]
    assert [born["file"], born["line"]] == line(SCRIPT, "fault: reduced")
