"""The programs of tests/cases, and the check of a run against the answers in their first lines."""

import re
from dataclasses import dataclass
from pathlib import Path

ANSWER = re.compile(
    r"(?P<kind>\w+) (?P<format>\w+) at line (?P<line>\d+); "
    r"(reaches memory( \(as nan\))?|killed by (?P<killer>\w+))"
)


@dataclass
class Case:
    path: Path

    @property
    def name(self):
        return self.path.stem

    def stated(self, key):
        found = re.search(rf"^(?://|#) {key}: (.*)$", self.path.read_text(), re.MULTILINE)
        return found and found[1]

    @property
    def hangs(self):
        return self.stated("expect").startswith("hang")

    @property
    def has_exception(self):
        return self.stated("expect").startswith(("nan", "inf", "div0"))

    def line_of(self, place):
        """The line of a finding or a fate, if it is in this case's file."""
        return place["line"] if Path(place["file"] or "").name == self.path.name else None

    def is_answer(self, finding, answer):
        wanted = (answer["kind"], answer["format"], int(answer["line"]))
        if (finding["kind"], finding["format"], self.line_of(finding)) != wanted:
            return False
        fates = finding["fates"]
        if not answer["killer"]:
            return finding["severity"] == "error" and any(f["fate"] == "memory" for f in fates)
        killed = [(f["by"], f"line {self.line_of(f)}") for f in fates if f["fate"] == "killed"]
        return (answer["killer"], self.stated("killed")) in killed

    def check(self, run, fixed=False):
        """Asserts that a run of fp gave the stated output and findings. Notes do not count."""
        output = self.stated("fixed" if fixed else "output")
        assert (run.status, run.out) == (0, output + "\n"), run.text
        assert run.coverage["checked"] > 0 and run.coverage["unchecked"] == [], run.text
        blamed = run.problems
        if fixed or not self.has_exception:
            assert blamed == [], run.text
            return
        expected = ANSWER.fullmatch(self.stated("expect"))
        assert any(self.is_answer(finding, expected) for finding in blamed), run.text
        # A framework runs kernels of its own choice, so only a CUDA case can list every line.
        if self.path.suffix == ".cu":
            also = ANSWER.fullmatch(self.stated("also") or self.stated("expect"))
            allowed = {int(expected["line"]), int(also["line"])}
            assert {self.line_of(finding) for finding in blamed} <= allowed, run.text


def cases(pattern):
    return {path.stem: Case(path) for path in sorted(Path(__file__).parent.glob(pattern))}


CUDA_CASES = cases("cases/clean/*.cu") | cases("cases/cuda/*.cu")
LINKED_CASES = cases("cases/linked/*.cu")
PYTHON_CASES = cases("cases/python/*.py")
ENDING_CASES = [name for name, case in CUDA_CASES.items() if not case.hangs]
FIXED_CASES = [name for name, case in CUDA_CASES.items() if case.stated("fixed")]
