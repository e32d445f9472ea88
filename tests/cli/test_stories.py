"""What is inferred, crashes, and incidents at one place, in every form of a saved report."""

import json
from itertools import permutations

import pytest
import samples
from format_checks import read_sarif
from samples import fate, finding
from verdicts import below_verdict

UNMEASURED = "inferred, not measured"
BY_BUFFER = "inferred from use of the same buffer"
BY_ORDER = "inferred from the order of launches"


@pytest.fixture
def merge(command, native, tmp_path):
    """Merges a report for each list of findings, and gives all forms."""

    def call(*lists, options=(), as_ranks=False):
        paths = [tmp_path / f"{number}.json" for number in range(len(lists))]
        for rank, (path, findings) in enumerate(zip(paths, lists)):
            document = samples.report(findings, command=["./app", str(rank)])
            if as_ranks:
                document["ranks"] = {"size": len(lists), "reported": [rank]}
                for each in document["findings"]:
                    each.update(rank=rank, ranks=[rank])
            path.write_text(json.dumps(document))
        forms = {form: tmp_path / f"merged.{form}" for form in ("json", "html", "sarif")}
        asks = [f"--{form}={path}" for form, path in forms.items()]
        run = native(command, "report", *asks, *options, *paths)
        assert run.returncode == 0, run.stderr
        run.findings = json.loads(forms["json"].read_text())["findings"]
        run.page = forms["html"].read_text()
        run.results = read_sarif(forms["sarif"])["results"]
        run.messages = "\n".join(result["message"]["text"] for result in run.results)
        run.forms = [run.stdout, run.page, run.messages]
        return run

    return call


def nan(**fields):
    return finding(**{"kind": "nan", "title": "NaN", "line": 20, "launch": 2, **fields})


def caused(**fields):
    return [finding(), nan(cause={"finding": 0, **fields})]


def stored(**fields):
    return [finding(fates=[fate("memory", 21, 2, **fields)])]


def loaded(**fields):
    return [nan(origin="loaded", came_from={"what": "host-copy", **fields})]


def inferences(value):
    if isinstance(value, dict):
        return value.get("inferred", 0) + sum(map(inferences, value.values()))
    return sum(map(inferences, value)) if isinstance(value, list) else 0


@pytest.mark.parametrize(
    ("findings", "words"),
    [
        ([finding(inferred=True)], UNMEASURED),
        (loaded(inferred=True), UNMEASURED),
        (stored(inferred=True), UNMEASURED),
        (stored(inferred=True, link="address"), UNMEASURED),
        (caused(inferred=True), UNMEASURED),
        (caused(inferred=True, link="order"), BY_ORDER),
        (stored(link="allocation"), BY_BUFFER),
        (stored(link="order"), BY_ORDER),
        (caused(link="allocation"), BY_BUFFER),
    ],
)
def test_what_is_inferred_says_so(merge, findings, words):
    run = merge(findings)
    assert inferences(run.findings) == 1
    assert all(words in form for form in run.forms)
    assert merge(run.findings).findings == run.findings


@pytest.mark.parametrize(
    "findings",
    [
        loaded(),
        stored(link="address"),
        caused(link="address"),
        stored(link="order", inferred=False),
    ],
)
def test_what_is_measured_does_not(merge, findings):
    run = merge(findings)
    assert inferences(run.findings) == 0 and run.findings[0]["inferred"] is False
    assert not any("inferred" in form for form in run.forms)


@pytest.mark.parametrize(
    ("step", "given", "written"),
    [(None, None, None), (None, 7, None), (5, None, 5), (5, 3, 5), (5, 9, 9)],
)
def test_the_last_step_is_never_below_the_first(merge, step, given, written):
    run = merge([finding(step=step, last_step=given)])
    assert run.findings[0]["last_step"] == written
    assert ("last seen in step 9" in run.stdout) == ("steps 5 to 9" in run.page) == (written == 9)


def test_a_measured_fate_replaces_an_inferred_one(merge):
    for parts in permutations(
        [stored(inferred=True, operation="guessed"), stored(operation="seen")]
    ):
        [joined] = merge(*parts).findings
        assert [(f["inferred"], f["operation"]) for f in joined["fates"]] == [(False, "seen")]


def test_inferred_fates_make_room_for_a_measured_one(merge):
    full = finding(fates=[fate("memory", line, 2, inferred=True) for line in range(22, 26)])
    [joined] = merge([full], stored()).findings
    assert [f["line"] for f in joined["fates"] if not f["inferred"]] == [21]


@pytest.mark.parametrize(
    ("given", "words", "then"),
    [
        (fate("crash", 30, 1), "the program crashed after it", ", in launch 1 at "),
        ({"fate": "crash"}, "the program crashed after it", "\n"),
        (
            fate("memory", 30, 1, by="optimizer"),
            "reaches a parameter or the optimizer",
            "'s state at",
        ),
    ],
)
def test_wordings(merge, given, words, then):
    run = merge([finding(fates=[given])])
    assert all(words in form for form in run.forms)
    assert words + then in run.stdout


def crash(cause):
    fields = {"kind": "fault", "title": "illegal address", "format": None, "origin": None}
    return finding(**fields, kernel="count()", line=30, launch=4, cause={"finding": cause})


@pytest.mark.parametrize(
    ("cause", "lead"),
    [(0, "it led to this"), (1, f"the NaN at {samples.SOURCE}:20 in turn led to this")],
)
def test_a_fault_stands_under_its_cause(merge, cause, lead):
    run = merge([*caused(), finding(line=25, launch=3), crash(cause)])
    story = below_verdict(run.stdout).split("\n\n")[0]
    assert f"\n  {lead}:\nerror: illegal address in count" in story
    assert run.stdout.count("illegal address") == 1
    assert f"caused by {['Inf', 'NaN'][cause]}" in run.results[-1]["message"]["text"]


def test_causes_in_a_circle_are_each_told_once(merge):
    run = merge([finding(cause={"finding": 1}), nan(cause={"finding": 0}), crash(1)])
    assert run.stdout.count("error: ") == 3


def test_a_suppressed_cause_does_not_hide_its_crash(merge, tmp_path):
    (tmp_path / "rules").write_text("version = 1\n[overflow]\nkind = inf\n")
    run = merge([*caused(), crash(0)], options=["--suppressions", tmp_path / "rules"])
    assert [(f["kind"], f["cause"]) for f in run.findings] == [("fault", None)]


def during(module, step, last_step=None, **fields):
    return finding(module=module, step=step, last_step=last_step, launch=step or 99, **fields)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([("a", 2), ("b", 9)], [("a", 2, 2), ("b", 9, 9)]),
        ([("a", 2), ("a", 9)], [("a", 2, 9)]),
        ([("a", 2, 9), ("b", 9, 12)], [("a", 2, 12)]),
        ([("a", 2), (None, 9)], [("a", 2, 9)]),
        ([("a", 2), ("b", 9), ("c", 1, 10)], [("c", 1, 10)]),
        ([("a", 2), ("a", 4), ("b", 9)], [("a", 2, 4), ("b", 9, 9)]),
        ([("a", 2), ("b", 9), (None, 5)], [("a", 2, 2), (None, 5, 5), ("b", 9, 9)]),
    ],
)
@pytest.mark.parametrize("as_ranks", [False, True])
def test_two_incidents_are_two_in_any_order(merge, given, expected, as_ranks):
    for parts in permutations([during(*each)] for each in given):
        found = merge(*parts, as_ranks=as_ranks).findings
        assert [(f["module"], f["step"], f["last_step"]) for f in found] == expected
        assert sum(f["count"] for f in found) == 3 * len(given)
        assert not as_ranks or sorted(r for f in found for r in f["ranks"]) == [*range(len(given))]
    assert len(merge(found, found).findings) == len(found)


def test_modules_without_steps_are_one_incident(merge):
    assert len(merge([during("a", None)], [during("b", None)]).findings) == 1


def test_each_effect_keeps_its_own_incident(merge):
    def story(module, step):
        return [during(module, step), nan(module=module, step=step, cause={"finding": 0})]

    found = merge(story("b", 9), story("c", 2), story("a", 2)).findings
    pairs = [(f["step"], found[f["cause"]["finding"]]["step"]) for f in found if f["cause"]]
    assert (len(found), pairs) == (4, [(2, 2), (9, 9)])


def test_a_second_incident_leaves_the_first_s_fingerprint(merge):
    def fingerprints(*findings):
        return [result["partialFingerprints"] for result in merge(findings).results]

    first, second = fingerprints(during("a", 2), during("b", 9))
    assert [first] == fingerprints(finding()) == fingerprints(during("a", 7, 8))
    assert [first, second] == fingerprints(during("b", 30), during("a", 5)) and first != second


def from_c(file, line, function="main"):
    frame = samples.place(line, line and "/srv/main.cu", function=function, object="/srv/app")
    return finding(file=file, line=file and 70, host_stack=[frame])


def from_python(line, **fields):
    frames = [samples.place(line, samples.SCRIPT, function="train", object=None)]
    return finding(file=samples.SCRIPT, line=line, host_stack=frames, **fields)


HEADER = "/usr/local/cuda/include/thrust/functional.h"


@pytest.mark.parametrize(
    "pair",
    [
        [from_c(HEADER, line) for line in (10, 11)],
        [from_c(None, line) for line in (10, 11)],
        [from_c(HEADER, None, function) for function in ("void warm<1>(int)", "solve()")],
        [from_c(None, None, function) for function in ("warm", "solve()")],
        [from_python(line) for line in (40, 41)],
        [from_python(50, forward=samples.place(line, samples.SCRIPT)) for line in (40, 41)],
        [from_python(40, module=f"layers.{step}", step=step) for step in (1, 10)],
    ],
)
def test_a_generated_rule_leaves_a_library_s_kernel_checked_elsewhere(merge, tmp_path, pair):
    def rules_for(findings):
        run = merge(findings, options=["--gen-suppressions"])
        text = run.stdout + run.stderr
        (tmp_path / "rules").write_text(text[text.index("version =") : text.index("# end of")])
        return ["--suppressions", tmp_path / "rules"]

    assert len(merge(pair[:1], pair[1:]).findings) == 2
    assert merge(pair, options=rules_for(pair[:1])).findings == merge(pair[1:]).findings
    assert merge(pair, options=rules_for(pair)).findings == []


def test_the_user_s_own_kernel_is_one_place_for_all_callers(merge):
    parts = [[from_c(samples.SOURCE, line)] for line in (10, 11)]
    run = merge(*parts, options=["--gen-suppressions"])
    assert len(run.findings) == 1 and "host-" not in run.stdout + run.stderr
