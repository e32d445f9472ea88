"""The page and SARIF as functions of a report, also of a damaged or hostile one."""

import gzip
import json
import random
import subprocess

import pytest
import samples
from format_checks import Page, assert_inert, members, read_sarif

MISTYPED = [None, True, -1, 0, 2**63 - 1, -(2**63), 1e308, -1e-308, "", "x" * 20000, [], [[]], {}]


@pytest.fixture
def render(programs, tmp_path):
    """Gives the paths of the page and the SARIF file for any JSON."""

    def call(document):
        path = tmp_path / "any"
        path.write_text(json.dumps(document))
        subprocess.run([programs / "render", path], check=True, timeout=120)
        return path.with_suffix(".html"), path.with_suffix(".sarif")

    return call


@pytest.fixture
def sarif(render):
    return lambda document: read_sarif(render(document)[1])


def notes(run):
    return [note["message"]["text"] for note in run["invocations"][0]["toolExecutionNotifications"]]


def where(location):
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def test_a_result_tells_its_value_s_way(sarif):
    run = sarif(samples.job())
    assert [(result["ruleId"], result["level"]) for result in run["results"]] == [
        ("inf", "error"), ("nan", "error"), ("nan", "error"), ("inf", "note"),
    ]  # fmt: skip
    nan = run["results"][1]
    steps = [step["location"] for step in nan["codeFlows"][0]["threadFlows"][0]["locations"]]
    assert [(where(step)[1], step["message"]["text"]) for step in steps] == [
        (12, "Inf (f16) born: 300 * 300"),
        (20, "NaN (f16) born: inf - inf"),
        (21, "reaches memory"),
        (30, "killed by max: max(nan, 0), inferred from use of the same buffer"),
    ]
    assert where(nan["locations"][0]) == ("src/norm.cu", 20)
    assert [where(place)[1] for place in nan["relatedLocations"]] == [12, 21, 30]
    assert where(nan["stacks"][0]["frames"][1]["location"]) == ("train.py", 40)
    assert "in ranks 0-4, 6-59" in run["results"][2]["message"]["text"]
    assert run["originalUriBaseIds"]["%SRCROOT%"]["uri"] == "file:///srv/model/"
    assert "Not checked: gather (function-pointer: it calls through one)." in notes(run)
    assert "Missing from the report: ranks 62-63." in notes(run)


@pytest.mark.parametrize(
    ("file", "uri"),
    [
        ("/srv/model/a b/ü#%?.cu", "a%20b/%C3%BC%23%25%3F.cu"),
        ("/srv/model/build/.././src//a.cu", "src/a.cu"),
        ("../src/a.cu", "src/a.cu"),
        ("a:b.cu", "build/a%3Ab.cu"),
        ("/srv/model2/a.cu", "file:///srv/model2/a.cu"),
        ("../../../../../../etc/a.cu", "file:///etc/a.cu"),
    ],
)
def test_paths_become_uris(sarif, file, uri):
    [result] = sarif(samples.report([samples.finding(file=file)]))["results"]
    assert where(result["locations"][0]) == (uri, 12)


def test_a_finding_without_a_line_stands_at_its_caller_or_its_program(sarif):
    bare = samples.finding(file=None, line=None)
    document = samples.report([bare, {**bare, "host_stack": []}], command=["./app"])
    results = sarif(document)["results"]
    assert [where(each["locations"][0]) for each in results] == [("train.py", 40), ("build/app", 1)]
    assert "no source line, and is at offset 0x100" in results[0]["message"]["text"]


def test_a_fingerprint_follows_its_line(sarif):
    def fingerprint(root="/a", line=12, text="y = x * x;", **fields):
        file = f"{root}/src/k.cu"
        found = samples.finding(file=file, line=line, **fields)
        document = samples.report([found], source_root=root, sources={file: {line: text}})
        return sarif(document)["results"][0]["partialFingerprints"]

    assert fingerprint() == fingerprint("/b/c", 99, "\t y = x * x;", launch=8, count=1, offset=0)
    for other in ({"text": "z = x;"}, {"kind": "nan"}, {"format": "f32"}, {"kernel": "other"}):
        assert fingerprint() != fingerprint(**other)


def covering(**fields):
    return {"coverage": samples.report()["coverage"] | fields}


@pytest.mark.parametrize(
    ("fields", "is_successful"),
    [
        (covering(checked=1, unchecked=[{"kernel": "k", "reason": "verifier"}]), True),
        (covering(checked=1), True),
        (covering(partly_checked=[{"kernel": "k", "missing": ["sums"]}]), True),
        (covering(skipped_launches=1), True),
        (covering(kernels=0, checked=0, launches=0), False),
        (covering(checked=0, unchecked=[{"kernel": "k", "launches": 9}]), False),
        ({"coverage": None}, False),
        ({"findings": {}}, False),
        ({"tool": "none"}, False),
        ({"incomplete": True}, False),
        ({"cut_off": True}, False),
        ({"signal": 9}, False),
        ({"remarks": ["kernels were still running when the program ended"]}, True),
        ({"ranks": {"size": 2, "reported": [0]}}, True),
        ({"ranks": {"size": 2, "reported": [0], "missing": [1]}}, False),
        ({"ranks": {"size": 2, "reported": [0, 1], "cut_off": [1]}}, False),
        ({"ranks": {"size": 2, "reported": [0, 1], "unchecked": [1]}}, True),
    ],
)
def test_what_was_not_checked_never_reads_as_clean(render, fields, is_successful):
    page, log = render(samples.report() | fields)
    tone, headline = Page(page).verdict
    assert tone == "warning" and headline != "No errors or warnings"
    run = read_sarif(log)
    assert notes(run) and run["invocations"][0]["executionSuccessful"] == is_successful


def test_a_whole_run_without_findings_reads_as_clean(render):
    page, log = render(samples.report())
    assert Page(page).verdict == ("clean", "No errors or warnings")
    run = read_sarif(log)
    assert run["invocations"][0]["executionSuccessful"] and not notes(run) and not run["results"]


def test_a_long_report_is_cut_and_says_so(render):
    findings = [{"kind": "nan", "severity": "note"}] * 25000 + [{"kind": "inf"}]
    page, log = render(samples.report(findings))
    markup = page.read_text()
    assert "1 error, 0 warnings" in markup and "The JSON report has 5,001 more." in markup
    assert 'class="finding error" id=f25001' in markup
    [run] = json.loads(log.read_text())["runs"]
    assert (len(run["results"]), run["results"][0]["ruleId"]) == (25000, "inf")
    assert notes(run) == ["Only the gravest 25000 of 25001 findings are listed."]


def test_sarif_stays_within_the_size_that_code_scanning_takes(render):
    chance = random.Random(0)
    findings = [
        {"kind": "nan", "severity": "warning", "details": [chance.randbytes(4000).hex()]}
        for _ in range(2500)
    ]
    text = render(samples.report([*findings, {"kind": "inf"}]))[1].read_bytes()
    [run] = json.loads(text)["runs"]
    assert 5e6 < len(gzip.compress(text, 1)) < 10e6 * 3 / 4
    assert run["results"][0]["ruleId"] == "inf"
    assert notes(run) == [f"Only the gravest {len(run['results'])} of 2501 findings are listed."]


def test_a_result_has_no_more_places_than_code_scanning_shows(sarif):
    places = [{"fate": "memory", "role": "r", "file": "a.cu", "line": n} for n in range(1, 2000)]
    findings = [samples.finding(fates=places), samples.finding(format=None, related=places)]
    for result in sarif(samples.report(findings))["results"]:
        assert 10 < len(result["relatedLocations"]) < 100


@pytest.mark.parametrize("sample", samples.ALL)
def test_damage_breaks_neither_format(render, sample):
    for seed in range(12):
        document, chance = sample(), random.Random(seed)
        places = list(members(document))
        for owner, key, _ in chance.sample(places, len(places) // (3 + 4 * seed) + 1):
            owner[key] = chance.choice([*MISTYPED, chance.randrange(4), "a\0b"])
            if isinstance(owner, dict) and chance.random() < 0.2:
                del owner[key]
        page, log = render(document)
        Page(page)
        read_sarif(log)


def test_causes_may_go_in_circles(render):
    causes = [1, 2, 1, 3, 99]
    page, log = render(samples.report(samples.finding(cause={"finding": n}) for n in causes))
    assert Page(page).markup.count("class=picture") == len(read_sarif(log)["results"]) == 5


@pytest.mark.parametrize("sample", samples.ALL)
def test_every_text_stays_text_in_both(render, sample):
    for seed in range(4):
        kept = ("tool", "severity") if seed else ()
        page, log = render(samples.poisoned(sample(), random.Random(seed), kept))
        Page(page)
        read_sarif(log)


@pytest.mark.parametrize("sample", samples.ALL)
def test_a_saved_report_s_texts_stay_text_in_every_format(command, tmp_path, sample):
    saved, out = tmp_path / "saved.json", tmp_path / "out"
    files = {form: out.with_suffix(f".{form}") for form in ("json", "html", "log-file")}
    if "findings" in sample():
        files["sarif"] = out.with_suffix(".sarif")
    options = [f"--{form}={path}" for form, path in files.items()]
    for seed in range(4):
        saved.write_text(json.dumps(samples.poisoned(sample(), random.Random(seed))))
        words = [command, "report", "--show-notes", "--backtrace", "--gen-suppressions"]
        done = subprocess.run([*words, *options, saved], capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr
        assert "\nERROR SUMMARY: forged" not in assert_inert(done.stdout)
        assert files["log-file"].read_bytes() == done.stdout
        assert_inert(files["json"].read_bytes())
        Page(files["html"])
        if "sarif" in files:
            read_sarif(files["sarif"])


def test_a_saved_report_cannot_put_this_machine_s_files_on_the_page(command, tmp_path):
    secret, saved, page = tmp_path / "secret", tmp_path / "saved.json", tmp_path / "page.html"
    secret.write_text("the key\n")
    document = samples.report([samples.finding(file=str(secret), line=1)])
    for missing in ("signal", "sources", "directory"):
        del document[missing]
        saved.write_text(json.dumps(document))
        words = [command, "report", "--html", page, "--sarif=/dev/stdout", saved]
        done = subprocess.run(words, capture_output=True, text=True, check=True, timeout=120)
        assert "the key" not in page.read_text() + done.stdout


def test_names_expand_and_a_bad_one_costs_no_run(warpsan, tmp_path):
    words = ["--html", tmp_path / "%q{NAME}.html", f"--sarif={tmp_path}/%p%%.sarif", "true"]
    warpsan("fp", *words, env={"NAME": "mine"})
    assert Page(tmp_path / "mine.html").verdict == ("warning", "Nothing was checked")
    [log] = tmp_path.glob("[0-9]*%.sarif")
    assert not read_sarif(log)["invocations"][0]["executionSuccessful"]
    for option in ("--html", "--sarif"):
        run = warpsan("fp", option, tmp_path / "no\x1b[2J/file", "echo", "ran")
        assert (run.status, run.out) == (2, "") and "no\\x1b[2J/file: No such file" in run.text


def test_a_repair_s_page_has_its_runs_and_its_line(warpsan, programs, tmp_path):
    env = {"LD_LIBRARY_PATH": str(programs / "mock"), "XDG_CONFIG_HOME": str(tmp_path)}
    options = ["--runs=2", "--repair", f"--html={tmp_path}/page", f"--sarif={tmp_path}/log"]
    program = [programs / "mock-program", programs / "fixtures/samples.cubin", "inlined"]
    env["MOCK_NEEDS_FENCE"] = "GPU"
    run = warpsan("fence", *options, "--check=! grep -q stale", *program, env=env)
    [finding], page = run.findings, Page(tmp_path / "page")
    assert "With fences at 1 of" in page.text and "after this access" in page.text
    assert f"</i>  {finding['instruction']}</mark>" in page.markup
    [result] = read_sarif(tmp_path / "log")["results"]
    assert (result["ruleId"], where(result["locations"][0])[1]) == ("race", finding["line"])
