"""The lines of a graph from Inductor's cache, on a graph written here in Inductor's forms.

tests/gpu/test_inductor.py does the same with PyTorch itself.
"""

from pathlib import Path
from types import SimpleNamespace

import pytest

CODE = """\
# Topologically Sorted Source Nodes: [half, logs], Original ATen: [aten.mul, aten.log]
# Source node to ATen node mapping:
#   half => mul
#   logs => log
# Graph fragment:
#   %mul : Tensor "f32[4]"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor]()
#   %log : Tensor "f32[4]"[num_users=1] = call_function[target=torch.ops.aten.log.default]()
fused = async_compile.triton('fused', '')
def call(args):
    # Topologically Sorted Source Nodes: [half, logs], Original ATen: [aten.mul, aten.log]
    stream = get_raw_stream(0)
    fused.run(args[0], stream=stream)
    # Topologically Sorted Source Nodes: [half_1, logs_1], Original ATen: [aten.mul, aten.log]
    fused.run(args[0], stream=stream)
"""
GRAPH = """\
    def forward(self, x):
        # File: {0}:1 in forward, code: half = x * 0.5
        mul: "f32[4]" = torch.ops.aten.mul.Tensor(x, 0.5)

        # File: {0}:2 in forward, code: logs = half.log()
        log: "f32[4]" = torch.ops.aten.log.default(mul)
"""
SCRIPT = {"half": "half = x * 0.5", "logs": "logs = half.log()"}


@pytest.fixture
def lines_for(monkeypatch, tmp_path):
    """Gives each launch's operations, for a script with these variables and lines from 11 on."""
    monkeypatch.syspath_prepend(Path(__file__).parent.parent.parent / "src/python")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    from _warpsan.inductor_lines import Compiled, Traced

    def trace(file, number, text):
        return f'  File "{file}", line {number}, in forward\n    {text}\n'

    def call(script, has_map=True):
        old = tmp_path / "old.py"
        last = trace(old, 2, SCRIPT["logs"])
        cached = SimpleNamespace(
            source_code=CODE,
            inductor_post_grad_graph_str=GRAPH.format(old),
            cache_linemap=[(10, last), (13, last)] if has_map else [],
            fx_kwargs={},
        )
        nodes = [
            SimpleNamespace(
                op="call_function",
                name=name + suffix,
                stack_trace=trace("new.py", number, text),
                meta={"nn_module_stack": {"": (f"L['self'].layers[{layer}]", None)}},
            )
            for layer, suffix in enumerate(["", "_1"])
            for number, (name, text) in enumerate(script.items(), 11)
        ]
        module = SimpleNamespace(
            modules=lambda: [SimpleNamespace(graph=SimpleNamespace(nodes=nodes))]
        )
        launches = list(Compiled(cached, Traced(module, False) if script else None).operations())
        assert [(launch.first, launch.last) for launch, _ in launches] == [(10, 12), (13, 14)]
        return [[(op.name, op.line.number, op.module) for op in ops] for _, ops in launches]

    return call


def test_lines_that_moved(lines_for):
    assert lines_for(SCRIPT, has_map=False) == [
        [("mul", 11, f"layers.{n}"), ("log", 12, f"layers.{n}")] for n in (0, 1)
    ]


@pytest.mark.parametrize(("first", "second"), [("a", "b"), ("logs", "half")])
def test_variables_that_were_renamed(lines_for, first, second):
    script = {first: f"{first} = x * 0.5", second: f"{second} = {first}.log()"}
    assert lines_for(script) == [[("mul", 11, ""), ("log", 12, "")]] * 2


def test_lines_that_cannot_be_matched_are_left_out(lines_for):
    assert lines_for({"a": "a = x", "b": "b = a * 0.5", "c": "c = b.log()"}) == [[], []]


def test_a_loaded_artifact_keeps_the_lines_that_are_unchanged(lines_for, tmp_path):
    (tmp_path / "old.py").write_text("edited = True\nlogs = half.log()\n")
    assert lines_for({}) == [[("log", 2, "")]] * 2
