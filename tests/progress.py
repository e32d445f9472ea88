"""The forward-progress tests of ../shared/progress, compiled and run under `warpsan hang`.

As a script it runs them all, and prints how often each scheduler agrees with the table's columns.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from architectures import GENCODE

ROOT = Path(__file__).parent.parent
TABLE = ROOT.parent / "shared/progress/tests.tsv"

# Where a test's threads are: how one learns its number, and the launch of n.
LAYOUTS = {"lanes": "1, n, 1", "warps": "1, 32 * n, 32", "blocks": "n, 1, 1"}
COLUMNS = {
    "weak_fairness": ["--scheduler=fair", "--explore"],
    "gpu_stack": ["--scheduler=stack"],
    "gpu_independent": ["--scheduler=independent"],
}

MAIN = """
static void run(void (*kernel)(int *, int), int blocks, int threads, int stride) {
    int *memory;
    cudaMalloc(&memory, 64);
    cudaMemset(memory, 0, 64);
    kernel<<<blocks, threads>>>(memory, stride);
    exit(cudaDeviceSynchronize());
}
int main(int, char **argv) {
    auto [kernel, n] = tests[atoi(argv[1])];
"""


def read_tests():
    with TABLE.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def statement(thread, text):
    name, place, *rest = text.split()
    if name == "store":
        return f"cells[{place}] = {rest[0]};"
    value = f"cells[{place}]" if name == "check" else f"atomicExch(memory + {place}, {rest[1]})"
    jump = "return" if rest[-1] == "END" else f"goto t{thread}_{rest[-1]}"
    return f"if ({value} == {rest[0]}) {jump};"


def kernel(test):
    lines = [
        f"__global__ void test_{test['name']}(int *memory, int stride) {{",
        "volatile int *cells = memory;",
        "int id = threadIdx.x % stride ? -1 : blockIdx.x + threadIdx.x / stride;",
    ]
    for thread, program in enumerate(test["program"].split("|")):
        lines.append(f"if (id == {thread}) {{")
        steps = enumerate(program.split(";"))
        lines += [f"t{thread}_{i}: {statement(thread, text)}" for i, text in steps]
        lines.append("}")
    return "\n".join([*lines, "}"])


def build(tests, folder):
    """One program, whose arguments are a test's index and a layout."""
    entries = ", ".join(f"{{test_{t['name']}, {t['program'].count('|') + 1}}}" for t in tests)
    source = folder / "progress.cu"
    source.write_text(
        "#include <cstdlib>\n#include <cstring>\n"
        + "\n".join(map(kernel, tests))
        + f"\nstatic const struct {{ void (*kernel)(int *, int); int n; }} tests[] = {{{entries}}};"
        + MAIN
        + "".join(f'if (!strcmp(argv[2], "{k}")) run(kernel, {v});\n' for k, v in LAYOUTS.items())
        + "}\n"
    )
    flags = ["-std=c++17", "-w", "-lineinfo", GENCODE]
    subprocess.run(
        ["nvcc", *flags, "-cudart=shared", source, "-o", folder / "progress"], check=True
    )
    return folder / "progress"


def hangs(command, program, index, layout, options):
    """The finding, or None. Anything but a plain answer is an error."""
    path = program.with_name(f"{index}.json")
    words = [command, "hang", "--device=cpu", "--timeout=20", "--json", path, *options]
    done = subprocess.run([*words, program, str(index), layout], capture_output=True, check=False)
    report = json.loads(path.read_text())
    assert report["coverage"]["checked"] == 1, done.stderr
    assert set(report["remarks"]) <= {"warpsan ended the program"}, done.stderr
    if not report["findings"]:
        assert done.returncode == 0, done.stderr
        return None
    [finding] = report["findings"]
    assert finding["kind"] == "hang" and finding["evidence"] != "timeout", done.stderr
    return finding


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsan", default=ROOT / "build/bin/warpsan")
    parser.add_argument("--layout", choices=LAYOUTS, default="lanes")
    arguments = parser.parse_args()
    tests = read_tests()
    columns = COLUMNS if arguments.layout == "lanes" else ["weak_fairness"]
    with tempfile.TemporaryDirectory() as folder:
        program = build(tests, Path(folder))
        for column in columns:
            missed, added = [], []
            for index, test in enumerate(tests):
                found = hangs(arguments.warpsan, program, index, arguments.layout, COLUMNS[column])
                if bool(found) == (test[column] == "ends"):
                    (added if found else missed).append(test)
            unsound = [test["name"] for test in added if test["weak_fairness"] == "ends"]
            print(
                f"{' '.join(COLUMNS[column])}: {len(tests) - len(missed) - len(added)} of "
                f"{len(tests)} agree with {column}; {len(missed)} hang only there, {len(added)} "
                f"only here, of which {len(unsound)} end under weak fairness {unsound[:10] or ''}",
                flush=True,
            )


if __name__ == "__main__":
    sys.exit(main())
