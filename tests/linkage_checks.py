"""Twins share the program's constants and follow its pointers, on either device.

A subclass gives two fixtures: the `folder` of the programs, and the `env` that they run in.
"""

import pytest
from case_checks import LINKED_CASES
from scenario_checks import marked, summary

TOOLS = {
    "none": ["none"],
    "fp": ["fp"],
    "screen": ["fp", "--screen"],
    "hang": ["hang"],
    "race": ["race"],
    "fence": ["fence", "--runs=1"],
    "diverge": ["diverge"],
    "port": ["port"],
}
BUILDS = ["linked", "linked-rdc", "linked-debug", "linked-ptx", "linked-debug-ptx"]
BIRTHS = {
    "reads": [("weigh", "inf", 32)],
    "addresses": [],
    "streams": [],
    "edited_copy": [],
    "pointers": [("ratio", "div0", 1)],
    "objects": [("ring", "nan", 1)],
}


def saving_output(path):
    """What goes before a program, since `fence` keeps its output to itself."""
    return ["sh", "-c", 'exec "$@" >"$0"', path]


def births(run):
    return [summary(f) for f in run.problems if f["origin"] == "born"]


def planted(program, expected):
    return [(*marked(program, mark), kind, count) for mark, kind, count in expected]


class LinkageChecks:
    @pytest.fixture
    def natively(self, native, folder, env):
        return lambda name, *words: native(folder / name, *words, env=env, timeout=60)

    @pytest.fixture
    def unchanged(self, natively, warpsan, folder, env, tmp_path):
        def call(tool, name, *words):
            expected = natively(name, *words)
            assert expected.returncode == 0, expected.stderr
            command = [*saving_output(tmp_path / "out"), folder / name, *words]
            run = warpsan(*TOOLS[tool], *command, env=env, timeout=60)
            run.out = (tmp_path / "out").read_text()
            assert (run.status, run.out) == (0, expected.stdout), run.text
            assert run.coverage["checked"] > 0 and run.coverage["unchecked"] == [], run.text
            return run

        return call

    @pytest.mark.parametrize("scenario", BIRTHS)
    @pytest.mark.parametrize("build", BUILDS)
    def test_every_build_is_checked(self, unchanged, build, scenario):
        run = unchanged("fp", build, scenario)
        assert births(run) == planted("linked", BIRTHS[scenario]), run.text

    @pytest.mark.parametrize("scenario", ["reads", "pointers"])
    @pytest.mark.parametrize("tool", [tool for tool in TOOLS if tool != "fp"])
    def test_other_tools(self, unchanged, tool, scenario):
        unchanged(tool, "linked-rdc", scenario)

    @pytest.mark.parametrize(
        ("scenario", "launch", "count"), [("stream", 3, 1), ("graph", 1, 1), ("reset", 1, 2)]
    )
    def test_late_callees(self, unchanged, scenario, launch, count):
        run = unchanged("fp", "late", scenario)
        assert births(run) == planted("late", [("divide", "div0", count)]), run.text
        assert run.problems[0]["launch"] == launch

    @pytest.mark.parametrize("tool", [tool for tool in TOOLS if tool not in ("fp", "race")])
    def test_late_callees_under_other_tools(self, unchanged, tool):
        unchanged(tool, "late", "stream")

    def test_late_callees_cannot_be_traced(self, natively, warpsan, folder, env):
        run = warpsan("race", folder / "late", "stream", env=env)
        assert (run.status, run.out) == (0, natively("late", "stream").stdout), run.text
        assert [each["reason"] for each in run.coverage["unchecked"]] == ["unknown-control-flow"]

    def test_a_virtual_call_in_a_debug_build(self, unchanged):
        LINKED_CASES["virtual_call"].check(unchanged("fp", "virtual_call"))

    @pytest.mark.parametrize("tool", TOOLS)
    @pytest.mark.parametrize("name", ["constant_pointer", "graph_writes_constant"])
    def test_clean_case(self, natively, unchanged, name, tool):
        assert natively(name).stdout == LINKED_CASES[name].stated("output") + "\n"
        run = unchanged(tool, name)
        assert tool == "port" or run.problems == [], run.text
