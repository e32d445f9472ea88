"""The programs of tests/cases, and the check of a run against the answers in their first lines.

expect: KIND FORMAT at line N; FATE   is among the errors and warnings; `clean` allows none
killed: line N                        is where that one is killed
also:                                 a further true finding; a CUDA case blames no other line
first: JSON                           the expected finding comes first, and has these fields
findings:, errors:                    how many errors and warnings there are; how many errors
roots:                                how many of the former have no cause among the others;
                                      1 where `first` is given, unless it is `any`
output:, fixed:                       stdout, and that of the clean build with -DFIXED
options:                              further options for fp
"""

import ast
import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ANSWER = re.compile(r"(?P<kind>\w+) (?P<format>\w+) at line (?P<line>\d+); (?P<fate>.+)")
# Each wording's fate in JSON, with the values of `by` that it allows, or None for all.
FATES = {
    "reaches memory": ("memory", None),
    "reaches the host": ("host", None),
    "steers a branch": ("branch", {"compare", "test"}),
    "steers an index": ("branch", {"index"}),
    "killed by int conversion": ("killed", {"conversion to an integer"}),
}


def holds(whole, part):
    if not isinstance(part, dict):
        return whole == part
    return isinstance(whole, dict) and all(holds(whole.get(key), part[key]) for key in part)


def cause_of(finding, run):
    return finding["cause"] and run.findings[finding["cause"]["finding"]]


@dataclass
class Case:
    path: Path

    @property
    def name(self):
        return self.path.stem

    def all_stated(self, key):
        return re.findall(rf"^(?://|#) {key}: (.*)$", self.path.read_text(), re.MULTILINE)

    def stated(self, key):
        return next(iter(self.all_stated(key)), None)

    @property
    def hangs(self):
        return self.stated("expect").startswith("hang")

    @property
    def crashes(self):
        return self.stated("output") == "cuda error"

    @property
    def status(self):
        return 2 if self.crashes else 0

    @property
    def is_clean(self):
        return self.stated("expect") == "clean"

    @property
    def has_exception(self):
        return self.stated("expect").startswith(("nan", "inf", "div0", "underflow", "saturation"))

    @property
    def options(self):
        return shlex.split(self.stated("options") or "")

    @property
    def libraries(self):
        """The packages that a Python case imports."""
        nodes = list(ast.walk(ast.parse(self.path.read_text())))
        names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        names += [
            alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
        ]
        return sorted({name.partition(".")[0] for name in names})

    def line_of(self, place):
        """The line of a finding or a fate, if it is in this case's file."""
        return place["line"] if Path(place["file"] or "").name == self.path.name else None

    def has_fate(self, finding, wording, run):
        if wording == "any fate":
            return True
        plain = wording.removesuffix(" (as nan)")
        killer = re.fullmatch("killed by (.+)", plain)
        name, agents = FATES[plain] if plain in FATES or not killer else ("killed", {killer[1]})
        fates = [f for f in finding["fates"] if f["fate"] == name]
        fates = [f for f in fates if agents is None or f["by"] in agents]
        if name == "killed" and self.stated("killed"):
            fates = [f for f in fates if f"line {self.line_of(f)}" == self.stated("killed")]
        # One fate stands for an Inf and its NaN where one line stores both.
        led_to_nan = any(cause_of(other, run) is finding for other in run.findings)
        if plain != wording and not led_to_nan:
            fates = [f for f in fates if f["as_nan"]]
        # Only a training job goes on to test or drop what it has stored.
        if name == "memory" and self.path.parent.name != "training":
            return bool(fates) and finding["severity"] == "error"
        return bool(fates)

    def is_answer(self, finding, answer, run):
        wanted = (answer["kind"], answer["format"], int(answer["line"]))
        found = (finding["kind"], finding["format"], self.line_of(finding))
        return found == wanted and self.has_fate(finding, answer["fate"], run)

    def check_counts(self, blamed, run):
        causes = [cause_of(finding, run) for finding in blamed]
        counts = {
            "findings": len(blamed),
            "errors": sum(finding["severity"] == "error" for finding in blamed),
            "roots": sum(not cause or cause["severity"] == "note" for cause in causes),
        }
        for key, count in counts.items():
            usual = "1" if key == "roots" and self.stated("first") else "any"
            assert (self.stated(key) or usual) in ("any", str(count)), f"{count} {key}\n{run.text}"

    def check(self, run, fixed=False):
        """Asserts that a run of fp gave the stated output and findings. Notes do not count."""
        output = self.stated("fixed" if fixed else "output")
        assert run.status == (0 if fixed else self.status), run.text
        assert output is None or run.out == output + "\n", run.text
        assert run.coverage["checked"] > 0 and run.coverage["unchecked"] == [], run.text
        if fixed or not self.has_exception:
            assert run.problems == [], run.text
            return
        blamed = [finding for finding in run.problems if finding["kind"] != "fault"]
        expected = ANSWER.fullmatch(self.stated("expect"))
        assert any(self.is_answer(finding, expected, run) for finding in blamed), run.text
        if self.stated("first"):
            fields = json.loads(self.stated("first"))
            assert self.is_answer(blamed[0], expected, run), run.text
            assert holds(blamed[0], fields), f"the first lacks {fields}\n{run.text}"
        self.check_counts(blamed, run)
        # A framework runs kernels of its own choice, so only a CUDA case can list every line.
        if self.path.suffix == ".cu":
            answers = [expected, *map(ANSWER.fullmatch, self.all_stated("also"))]
            allowed = {int(answer["line"]) for answer in answers}
            assert {self.line_of(finding) for finding in blamed} <= allowed, run.text


def cases(suffix, *folders):
    here = Path(__file__).parent / "cases"
    paths = [path for folder in folders for path in sorted((here / folder).glob(f"*{suffix}"))]
    return {path.stem: Case(path) for path in paths}


CUDA_CASES = cases(".cu", "clean", "cuda", "exact", "reported")
LOSS_CASES = cases(".cu", "losses")
LINKED_CASES = cases(".cu", "linked")
ORDERING_CASES = cases(".cu", "ordering")
PYTHON_CASES = cases(".py", "python", "reported")
TRAINING_CASES = cases(".py", "training")
ENDING_CASES = [name for name, case in CUDA_CASES.items() if not case.hangs]
CLEAN_CASES = [name for name, case in CUDA_CASES.items() if case.is_clean]
FIXED_CASES = [name for name, case in CUDA_CASES.items() if case.stated("fixed")]
