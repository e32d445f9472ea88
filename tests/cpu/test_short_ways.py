"""The cheap paths of the probes are taken. Instructions are counted, so nothing here is timed."""

import pytest


@pytest.fixture
def steps(warpsan, built):
    def count(value, *tool):
        run = warpsan(*tool, "--device=cpu", built / "steps", value, env={"WARPSAN_SEED": "1"})
        rows = [[int(word) for word in row.split()] for row in run.out.splitlines()]
        return dict(zip(("activate", "multiply"), rows, strict=True))

    return count


@pytest.mark.parametrize("value", ["1", "nan"])
@pytest.mark.parametrize(("tool", "most"), [(["fp"], 1.5), (["fp", "--screen"], 1.05)])
def test_a_product_is_not_checked_sum_by_sum(steps, value, tool, most):
    assert steps(value, *tool)["multiply"][0] < most * steps(value, "none")["multiply"][0]


@pytest.mark.parametrize("tool", [["fp"], ["fp", "--screen"]])
def test_a_flood_is_examined_once(steps, tool):
    later, first = steps("nan", *tool)["activate"]
    assert later < first / 2
