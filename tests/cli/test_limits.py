"""The limits of docs/limits.md, and text files as editors and Windows save them."""

from pathlib import Path

import pytest

TESTS = Path(__file__).parent.parent
SAMPLES = {
    "litmus": TESTS / "fuzz/seeds/passing.litmus",
    "suppressions": TESTS / "fixtures/version1.supp",
    "profile": TESTS / "fuzz/seeds/tuned.profile",
}
SIZES = {
    "litmus": (256 << 10, "at most 256 KiB"),
    "suppressions": (16 << 20, "at most 16 MiB"),
    "profile": (1 << 20, "more than 1 MiB"),
}
FORMS = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "mark": lambda text: b"\xef\xbb\xbf" + text,
    "blank": lambda text: b"\n \n" + text.replace(b"\n", b"\n\n\t\n"),
    "unended": bytes.rstrip,
}


@pytest.fixture
def read(warpsan):
    """Has warpsan read a file, and gives the run and what it made of the file."""

    def call(kind, path):
        if kind == "litmus":
            run = warpsan("litmus", "--device=cpu", "--iterations=1", path)
            tests = run.report["tests"] if run.report else []
            return run, [(t["name"], t["quantifier"], *t["outcomes"][0]["values"]) for t in tests]
        run = warpsan("diverge", "--device=cpu", f"--{kind}", path, "true")
        remarks = run.report["remarks"] if run.report else []
        return run, [remark.partition(" at ")[0] for remark in remarks]

    return call


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_text_file_reads_the_same_in_every_form(read, tmp_path, kind):
    run, clean = read(kind, SAMPLES[kind])
    assert run.status == 0 and clean, run.text
    for name, change in FORMS.items():
        (tmp_path / name).write_bytes(change(SAMPLES[kind].read_bytes()))
        run, result = read(kind, tmp_path / name)
        assert (name, run.status, result) == (name, 0, clean), run.text


@pytest.mark.parametrize("kind", SIZES)
def test_a_file_may_reach_its_limit_but_not_pass_it(read, tmp_path, kind):
    limit, message = SIZES[kind]
    path = tmp_path / "large"
    path.write_bytes(SAMPLES[kind].read_bytes().ljust(limit))
    assert read(kind, path)[0].status == 0
    for size in (limit + 1, 1 << 40):
        with path.open("ab") as file:
            file.truncate(size)
        run, _ = read(kind, path)
        assert run.status == 2 and message in run.text


@pytest.mark.parametrize("kind", SIZES)
def test_a_file_that_never_ends_is_refused(read, kind):
    run, _ = read(kind, "/dev/zero")
    assert run.status == 2 and SIZES[kind][1] in run.text


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("litmus", "PTX t\n{} P0@cta 0,gpu 0 ; exists " + "(" * 200_000, "at most 256 comparisons"),
        ("litmus", "PTX t\n{} P0@cta 0,gpu 0 ; exists " + "~" * 200_000, "at most 256 comparisons"),
        ("profile", "[" * 1_000_000, "nests more than 2048 levels"),
    ],
    ids=["brackets", "negations", "arrays"],
)
def test_deep_nesting_is_refused(read, tmp_path, kind, text, message):
    (tmp_path / "deep").write_text(text)
    run, _ = read(kind, tmp_path / "deep")
    assert run.status == 2 and message in run.text


def test_a_name_that_is_not_unicode_costs_no_report(warpsan, tmp_path):
    path = tmp_path / "odd.litmus"
    path.write_bytes(SAMPLES["litmus"].read_bytes().replace(b"fences", b"\xf5\x8c\x8c\x8c"))
    run = warpsan("litmus", "--device=cpu", "--iterations=1", path)
    assert run.report["tests"][0]["name"] == "message passing with ????"
