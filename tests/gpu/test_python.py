"""Python frameworks under the tool."""

import importlib.util
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


def needs(module):
    missing = importlib.util.find_spec(module) is None
    return pytest.mark.skipif(missing, reason=f"{module} is not installed")


@pytest.mark.parametrize(
    ("name", "kind", "format_", "operands"),
    [
        pytest.param("pytorch", "nan", "f32", ["0", "0"], marks=needs("torch")),
        pytest.param("pytorch_matmul", "inf", "f32", ["0", "3e+38", "8"], marks=needs("torch")),
        pytest.param("pytorch_compiled", "inf", "f32", ["2", "3e+38"], marks=needs("triton")),
        pytest.param("cupy", "nan", "f64", ["-1"], marks=needs("cupy")),
        pytest.param("jax", "inf", "f32", ["3e+38", "4"], marks=needs("jax")),
    ],
)
def test_planted_birth(checked, name, kind, format_, operands):
    env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    [finding] = checked(sys.executable, PROGRAMS / "frameworks.py", name, env=env).problems
    assert (finding["kind"], finding["format"], finding["count"]) == (kind, format_, 1)
    assert sorted(finding["operands"]) == operands


@needs("flax")
@needs("optax")
@pytest.mark.parametrize("options", [[], ["--screen"]])
def test_training_in_jax_is_unchanged_and_silent(checked, options):
    env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    run = checked(sys.executable, PROGRAMS / "frameworks.py", "flax", options=options, env=env)
    assert (len(run.out.split()), run.problems) == (5, [])


@needs("torch")
def test_no_launch_escapes_the_agent(checked):
    run = checked(sys.executable, PROGRAMS / "frameworks.py", "profiled")
    assert run.coverage["launches"] == int(run.out) > 20


@needs("torch")
def test_operations_are_bit_identical(checked):
    run = checked(sys.executable, PROGRAMS / "torch_operations.py")
    assert run.status == 0, run.text
    assert len({line.split()[0] for line in run.out.splitlines()}) >= 100
    assert {f["kind"] for f in run.problems} == {"nan", "inf", "div0"}
