"""The operations behind each line of a fused kernel, on code written here in Inductor's forms."""

import re
from pathlib import Path

import pytest


def generated(loaded, nodes, body, passed, results=""):
    """A file with one kernel, which has a pointer for each name that is `passed`."""
    sources = ", ".join(nodes)
    heading = f"# Topologically Sorted Source Nodes: [{sources}], Original ATen: []"
    lines = [heading, *(f"#   {name} => {name}" for name in nodes)]
    lines += [f'#   %{name} : Tensor "f32[4]" = PlaceHolder[target={name}]' for name in loaded]
    for name, call in nodes.items():
        operation, arguments = re.fullmatch(r"(\w+)(\(.*\))", call).groups()
        target = f"call_function[target=torch.ops.aten.{operation}.default]"
        lines.append(f"#   %{name} : [num_users=1] = {target}(args = {arguments}, kwargs = {{}})")
    pointers = ", ".join(f"in_ptr{i}" for i in range(len(passed)))
    lines += [f"#   return {results}", "fused = async_compile.triton('fused', '''"]
    lines += [f"def fused({pointers}, out_ptr0):", *(f"    {line}" for line in body), "''')"]
    launch = f"    fused.run({', '.join(passed)}, buf9, stream=stream)"
    return "\n".join([*lines, "def call(args):", f"    {heading}", launch])


@pytest.fixture
def launches(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent.parent / "src/python")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    from _warpsan.inductor_code import launches

    return lambda code: list(launches(code))


@pytest.fixture
def check(launches):
    """Takes the kernel's lines, each with the nodes that it may compute."""

    def call(loaded, nodes, lines, passed, results=""):
        [launch] = launches(generated(loaded, nodes, lines, passed, results))
        found = {
            line: " ".join(launch.parts[i].node for i in launch.parts_of_lines.get(number, []))
            for number, line in enumerate(lines, 3)
        }
        assert found == lines

    return call


LOGARITHMS = {"a": "log(%x,)", "b": "log(%y,)", "c": "sub(%b, %a)"}


def two_logarithms(first, second, last="c"):
    return {
        "tmp0 = tl.load(in_ptr0 + (x0), xmask)": "",
        "tmp2 = tl.load(in_ptr1 + (x0), xmask).to(tl.float32)": "",
        "tmp1 = tl_math.log(tmp0)": first,
        "tmp3 = tl_math.log(tmp2)": second,
        "tmp4 = tmp1 - tmp3": last,
        "tl.store(out_ptr0 + (x0), tmp4, xmask)": last,
    }


def test_inputs_go_by_name(check):
    check(["x", "y"], LOGARITHMS, two_logarithms("b", "a"), passed=["y", "x"])


def test_buffers_go_by_first_use(check):
    check(["y", "a", "x"], LOGARITHMS, two_logarithms("b", "a"), ["buf1", "buf0"], "%a,%c")


def test_buffers_that_cannot_be_told_apart_leave_both_nodes(check):
    check(["y", "x", "z"], LOGARITHMS, two_logarithms("a b", "a b"), ["buf1", "buf0"])


def test_constants_tell_operations_apart(check):
    nodes = {"v": "reshape(%x, [2, 2])", "a": "mul(%v, 2)", "b": "mul(%v, 3)", "c": "div(%a, 4)"}
    lines = {
        "tmp0 = tl.load(in_ptr0 + (x0), xmask)": "",
        "tmp1 = tl.full([1], 3.0, tl.float32)": "",
        "tmp2 = tmp0 * tmp1": "b",
        "tmp3 = 2.0": "",
        "tmp4 = tmp0 * tmp3": "a",
        "tmp5 = 0.25": "",
        "tmp6 = tmp4 * tmp5": "c",
    }
    check(["x"], nodes, lines, ["x"])


def test_the_steps_of_a_reduction_are_its_own(check):
    nodes = {"p": "pow(%x, 2)", "m": "mean(%p,)", "d": "div(%x, %m)"}
    lines = {
        "_tmp3 = tl.full([XBLOCK, R0_BLOCK], 0, tl.float32)": "",
        "tmp0 = tl.load(in_ptr0 + (r0_0), r0_mask)": "",
        "tmp1 = tmp0 * tmp0": "p",
        "tmp4 = _tmp3 + tmp1": "m",
        "_tmp3 = tl.where(r0_mask, tmp4, _tmp3)": "m",
        "tmp3 = tl.sum(_tmp3, 1)[:, None]": "m",
        "tmp5 = 4.0": "",
        "tmp6 = (tmp3 / tmp5)": "m",
        "tmp7 = (tmp0 / tmp6)": "d",
    }
    check(["x"], nodes, lines, ["x"])


def test_a_line_that_is_not_understood_spoils_no_other(check):
    lines = {
        "tmp0 = tl.load(in_ptr0 + (x0), xmask)": "",
        "tmp1 = tl.novel(tmp0)": "",
        "tmp2 = tl.spanning(": "",
        "tmp3 = tl_math.exp(tmp1)": "e",
    }
    check(["x"], {"e": "exp(%x,)"}, lines, ["x"])


@pytest.mark.parametrize(("sources", "is_mapped"), [("a_1, b_1, c_1", True), ("b, a, c", False)])
def test_a_later_use_has_lines_only_if_it_is_the_same_code(launches, sources, is_mapped):
    code = generated(["x", "y"], LOGARITHMS, two_logarithms("b", "a"), ["y", "x"])
    again = "\n".join(code.split("\n")[-2:]).replace("a, b, c", sources)
    first, later = launches(f"{code}\n{again}")
    assert first.parts_of_lines
    assert later.parts_of_lines == (first.parts_of_lines if is_mapped else {})
