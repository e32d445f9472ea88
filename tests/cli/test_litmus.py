"""`warpsan litmus` on the CPU device, and `tune` as far as it goes without a GPU."""

import json
import random

import litmus_checks
import pytest

TWO_BLOCKS = "P0@cta 0,gpu 0 | P1@cta 1,gpu 0 ;"
ONE_BLOCK = "P0@cta 0,gpu 0 | P1@cta 0,gpu 0 ;"


@pytest.fixture
def litmus(warpsan, tmp_path):
    def call(*texts, runs=1000):
        paths = [tmp_path / f"{number}.litmus" for number in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_text(text)
        return warpsan("litmus", "--device=cpu", "--iterations", str(runs), *paths)

    return call


def outcomes(test):
    return {tuple(outcome["values"].values()) for outcome in test["outcomes"]}


def test_the_built_in_tests_show_every_interleaving_and_nothing_weak(warpsan):
    run = warpsan("litmus", "--device=cpu", "MP", "LB", "SB")
    every = {(0, 0), (0, 1), (1, 0), (1, 1)}
    assert [every - outcomes(test) for test in run.report["tests"]] == [
        {(1, 0)},
        {(1, 1)},
        {(0, 0)},
    ]
    for test in run.report["tests"]:
        assert (test["runs"], test["observed"], test["skipped"]) == (10000, 0, None)
        assert sum(outcome["count"] for outcome in test["outcomes"]) == 10000
    assert "exists: observed in 0 of 10000 runs" in run.out


def test_no_forbidden_outcome_is_observed(warpsan):
    tests = litmus_checks.check_forbidden(warpsan, "--device=cpu", "--iterations=1000")
    assert {test["runs"] for test in tests} == {1000}


def test_each_quantifier_counts_its_own_runs(litmus):
    body = f"PTX t\n{{ x=0; }} {TWO_BLOCKS} st.relaxed.gpu x, 1 | ld.relaxed.gpu r0, x ;"
    run = litmus(*[f"{body} {word} (P1:r0 == 1)" for word in ("exists", "~exists", "forall")])
    for test, counted in zip(run.report["tests"], (1, 1, 0)):
        counts = {outcome["values"]["P1:r0"]: outcome["count"] for outcome in test["outcomes"]}
        assert test["observed"] == counts[counted] and len(counts) == 2


def test_loops_and_barriers_synchronise(litmus):
    spin = f"""PTX spin\n{{}} {TWO_BLOCKS}
        st.weak x, 7        | L: ;
        st.release.gpu y, 1 | ld.acquire.gpu r0, y ;
                            | beq r0, 0, L ;
                            | ld.weak r1, x ;
        forall (P1:r1 == 7)"""
    barrier = f"""PTX barrier\n{{}} {ONE_BLOCK}
        st.weak x, 7   | bar.cta.sync 0 ;
        bar.cta.sync 0 | ld.weak r1, x ;
        forall (P1:r1 == 7)"""
    assert [outcomes(test) for test in litmus(spin, barrier).report["tests"]] == [{(7,)}] * 2


def test_random_programs_compute_what_python_does(litmus):
    operations = {
        "add": int.__add__,
        "sub": int.__sub__,
        "and": int.__and__,
        "or": int.__or__,
        "xor": int.__xor__,
        "min": min,
        "max": max,
    }
    chance, texts = random.Random(5), []
    for _ in range(6):
        state = {name: chance.randint(-9, 9) for name in ("x", "y", "P0:r0", "P0:r1")}
        text = "PTX t\n{" + "".join(f"{k}={v};" for k, v in state.items()) + "} P0@cta 0,gpu 0;"
        for _ in range(20):
            name, operation = chance.choice(list(operations.items()))
            place, number = chance.choice("xy"), chance.randint(-9, 9)
            to, source = chance.choices(["r0", "r1"], k=2)
            old, value = state[place], state[f"P0:{source}"]
            line, changes = chance.choice(
                [
                    (f"{name} {to}, {source}, {number}", {to: operation(value, number)}),
                    (f"ld.weak {to}, {place}", {to: old}),
                    (f"st.release.sys {place}, {source}", {place: value}),
                    (f"red.acq_rel.gpu.{name} {place}, {source}", {place: operation(old, value)}),
                    (
                        f"atom.relaxed.cta.{name} {to}, {place}, {number}",
                        {to: old, place: operation(old, number)},
                    ),
                    (f"atom.acquire.gpu.cas {to}, {place}, {old}, 3", {to: old, place: 3}),
                ]
            )
            text += f"{line};\n"
            state |= {k if k in "xy" else f"P0:{k}": v for k, v in changes.items()}
        texts.append(text + "exists " + " /\\ ".join(f"{k} == {v}" for k, v in state.items()))
    assert [test["observed"] for test in litmus(*texts, runs=10).report["tests"]] == [10] * 6


@pytest.mark.parametrize(
    ("threads", "reason"),
    [
        ("P0@cta 0,gpu 0 | P1@cta 0,gpu 1 ; | ;", "second GPU"),
        (f"{ONE_BLOCK} fence.proxy.alias | ;", "proxies"),
        (f"{ONE_BLOCK} bar.cta.sync 0, 0, 1 | bar.cta.sync 0, 0, 1 ;", "quorum"),
        (f"{ONE_BLOCK} bar.cta.sync 0 | bar.cta.sync 1; bar.cta.sync 1 | bar.cta.sync 0;", "order"),
        ("P0@cta 0,gpu 0 ; L: ; goto L ;", "no instance left its loops"),
    ],
)
def test_what_cannot_run_is_skipped_with_its_reason(litmus, threads, reason):
    run = litmus(f"PTX t\n{{ x=0; }} {threads} exists (x == 0)")
    [test] = run.report["tests"]
    assert (run.status, test["runs"], test["observed"]) == (0, 0, 0)
    assert reason in test["skipped"] and test["skipped"] in run.out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1:1: expected 'PTX'"),
        ("PTX t\n{ x=0;", "2:7: expected a location, but the file ends"),
        (f"PTX t\n{{}} {ONE_BLOCK}\n  st.weak x, 1 ;", "3:16: expected '|', not ';'"),
        (f"PTX t\n{{}} {ONE_BLOCK}\n | jump x ;", "3:4: there is no instruction jump"),
        (f"PTX t\n{{}} {ONE_BLOCK}\ngoto L | ; exists 0 == 0", "3:1: this thread has no label L"),
        (f"PTX t\n{{}} {ONE_BLOCK}\nexists (z == 1)", "3:9: the test has no location z"),
    ],
)
def test_a_malformed_file_gets_its_line_and_column(litmus, text, message):
    run = litmus(text)
    assert (run.status, run.out, run.report) == (2, "", None)
    assert f"0.litmus:{message}" in run.text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["litmus"], "needs a .litmus file"),
        (["litmus", "--device=cpu", "absent"], "absent: No such file"),
        (["litmus", "--iterations=0", "MP"], "cannot be 0"),
        (["tune", "MP"], "takes no arguments"),
    ],
)
def test_wrong_calls(warpsan, words, message):
    run = warpsan(*words)
    assert run.status == 2 and message in run.text


def test_tune_saves_nothing_where_nothing_is_weak(warpsan, cpu_as_gpu, tmp_path):
    run = warpsan("tune", "--seconds=1", env=cpu_as_gpu)
    assert run.status == 1 and "no weak outcome" in run.text
    assert "this shows no patches" in run.out and "spread" in run.out
    assert list((tmp_path / "warpsan").iterdir()) == []


def profile_with(**changes):
    stress = {"patch_words": 32, "sequence": "ls", "spread": 2} | changes
    return json.dumps({"version": 1, "devices": {"a GPU": {"stress": stress}}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n "version": }', "is not JSON: see line 2"),
        ("[]", "needs a version"),
        ('{"version": 2}', "a later release"),
        ('{"version": "1", "devices": {}}', "written as a whole number"),
        (profile_with(spread=0), 'spread must be from 1 to 64; see "a GPU"'),
        (profile_with(patch_words=1 << 40), "patch_words must be"),
        (profile_with(sequence="lx"), "sequence must be"),
        (profile_with(sequence=3), "the string sequence"),
    ],
)
def test_a_bad_profile_is_named_and_kept(warpsan, cpu_as_gpu, tmp_path, text, message):
    path = tmp_path / "warpsan/profile.json"
    path.parent.mkdir()
    path.write_text(text)
    for words in (["tune"], ["litmus", "MP"]):
        run = warpsan(*words, env=cpu_as_gpu)
        assert run.status == 2 and message in run.text and "the profile /" in run.text
    assert path.read_text() == text
