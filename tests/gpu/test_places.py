"""The user's own place, with the static runtime and with frameworks."""

import importlib.util
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent / "programs/places.py"
CASES = Path(__file__).parent.parent / "cases/python"
ENV = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
LAYERS = ["layers.0", "layers.1", "layers.2"]


def needs(module):
    missing = importlib.util.find_spec(module) is None
    return pytest.mark.skipif(missing, reason=f"{module} is not installed")


@pytest.fixture
def launches(places):
    def call(*words):
        return [note for note in places(sys.executable, *words, env=ENV) if note["kernel"]]

    return call


@pytest.fixture
def at(line):
    return lambda comment: line(SCRIPT, comment)


def where(notes, **wanted):
    found = [note for note in notes if all(note[key] == wanted[key] for key in wanted)]
    assert found, (wanted, [{**note, "stack": 0, "kernel": note["kernel"][:40]} for note in notes])
    return found


def each(key, notes):
    """The values of `key` in order, without repeats in a row."""
    values = [note[key] for note in notes]
    return [value for i, value in enumerate(values) if not i or value != values[i - 1]]


@pytest.mark.parametrize("program", ["places", "places-debug"])
def test_caller_with_the_static_runtime(places, programs, assert_callers, program):
    assert_callers(places(programs / program))


@needs("torch")
def test_lines_and_modules_in_both_directions(launches, at):
    notes = launches(SCRIPT, "no_optimizer")
    assert each("step", notes) == [1, 2, 3]
    step = where(notes, step=2)
    assert each("phase", step) == ["forward", "", "backward"]
    backward = where(step, phase="backward")
    assert each("source", backward) == [at("backward")]
    assert each("module", where(step, source=at("log"))) == LAYERS
    assert each("module", where(backward, forward=at("log"))) == LAYERS[::-1]
    linears = [f"{layer}.linear" for layer in LAYERS]
    assert each("module", where(step, source=at("linear"))) == linears
    assert each("module", where(backward, forward=at("linear"))) == linears[::-1]
    assert each("module", where(backward, forward=at("loss"))) == [None]
    assert each("module", where(notes, step=1, source=at("linear"))) == linears


@needs("torch")
def test_a_step_spans_batches_and_optimizers(launches, at):
    notes = launches(SCRIPT, "accumulating")
    assert each("step", notes) == [1, 2, 3]
    assert each("phase", where(notes, step=2)) == ["forward", "", "backward"] * 2 + ["optimizer"]
    assert each("source", where(notes, phase="optimizer")) == [at("step")]


@needs("torch")
def test_closure_is_not_the_optimizer(launches):
    notes = launches(SCRIPT, "with_closure")
    assert each("step", notes) == [1, 2, 3]
    assert each("phase", where(notes, step=2)) == ["forward", "", "backward", "optimizer"]


@needs("torch")
def test_skipped_steps_count(launches, at):
    notes = launches(SCRIPT, "scaled")
    assert each("step", where(notes, phase="optimizer")) == [1, 4]
    for comment in ("unscale", "update"):
        assert each("step", where(notes, source=at(comment))) == [1, 2, 3, 4]
        assert each("phase", where(notes, source=at(comment))) == [""]


@needs("torch")
def test_recomputation_is_part_of_the_backward_pass(launches, at):
    notes = launches(SCRIPT, "checkpointed")
    for step in (1, 2):
        backward = where(notes, step=step, phase="backward")
        assert all(at("backward") in [f["source"] for f in note["stack"]] for note in backward)
        assert each("module", where(backward, source=at("half"))) == LAYERS[::-1]
        assert each("module", where(backward, forward=at("half"))) == LAYERS[::-1]


@needs("torch")
def test_threads_train_beside_one_that_holds_the_gil(launches, at):
    notes = launches(SCRIPT, "threaded")
    assert each("source", where(notes, phase="backward")) == [at("backward")]
    assert sorted(note["module"] for note in where(notes, forward=at("half"))) == sorted(LAYERS * 9)


@needs("torch")
def test_replays_are_steps(launches, at):
    notes = launches(SCRIPT, "captured")
    assert each("step", where(notes, phase="optimizer")) == [1, 3, 4, 5]
    assert each("module", where(notes, step=5, source=at("log"))) == LAYERS


@needs("torch")
@pytest.mark.parametrize("name", ["copied", "graph_breaks"])
def test_hooks_change_nothing(checked, name):
    run = checked(sys.executable, SCRIPT, name)
    assert run.status == 0 and run.out and "less exact" not in run.text


@needs("triton")
@pytest.mark.parametrize("name", ["compiled", "compiled_to_graphs"])
def test_compiled_lines(launches, at, name):
    notes = launches(SCRIPT, name)
    last = where(notes, step=notes[-1]["step"])
    fused = [note for note in last if "log" in note["kernel"] and note["phase"] == "forward"]
    assert (each("source", fused), each("module", fused)) == ([at("log")], LAYERS)
    linears = [f"{layer}.linear" for layer in LAYERS]
    assert each("module", where(last, phase="forward", source=at("linear"))) == linears
    assert each("module", where(last, phase="backward", forward=at("log"))) == LAYERS[::-1]


@needs("cupy")
def test_cupy_line(launches, at):
    assert each("source", launches(SCRIPT, "cupy_line")) == [at("cupy")]


@needs("jax")
def test_jax_lines(launches, at):
    names = ["jax first", "jax second", "jax eager", "jax eager again"]
    assert each("source", launches(SCRIPT, "jax_lines"))[-4:] == [at(name) for name in names]


@needs("jax")
def test_jax_gradient_without_the_tuners_trials(launches):
    case = CASES / "jax_norm_grad.py"
    assert [note["source"] for note in launches(case)] == [[str(case), 11]]


@needs("torch")
def test_backward_has_both_lines(launches):
    case = str(CASES / "torch_where_log.py")
    [note] = where(launches(case), forward=[case, 9])
    assert note["source"] == [case, 11] and "DivFunctor" in note["kernel"]


@needs("torch")
def test_graph_keeps_its_capture(launches):
    case = str(CASES / "torch_graph_padding.py")
    callers = [note["stack"][-1]["source"][1] for note in where(launches(case), source=[case, 11])]
    assert callers == [14, 18, 18, 18]


@needs("torch")
def test_finding_has_its_line_module_and_step(warpsan, at):
    first = warpsan("fp", sys.executable, SCRIPT, "late_fault").findings[0]
    assert [first["file"], first["line"]] == at("log")
    assert (first["kind"], first["module"], first["step"]) == ("inf", "layers.1", 3)


@needs("torch")
def test_finding_has_its_forward_line(warpsan):
    run = warpsan("fp", sys.executable, CASES / "torch_where_log.py")
    [finding] = [finding for finding in run.findings if finding["kind"] == "nan"]
    assert (finding["line"], finding["forward"]["line"]) == (11, 9), run.text
