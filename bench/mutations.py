"""Deletes each barrier, wait and fence of mutations.cu in turn, and counts which tool notices.

Prints a line for each kernel and each mutant, and then the totals. Further words are options of
`warpsan race`, such as --device=cpu.
"""

import argparse
import json
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE = Path(__file__).with_suffix(".cu")
ARCH = "-gencode=arch=compute_90a,code=sm_90a"
ORDERING = re.compile(
    r"\b(bar\.sync|bar\.warp\.sync|membar|fence\.(sc|proxy)|cp\.async(\.bulk)?\.wait_group"
    r"|wgmma\.wait_group|mbarrier\.try_wait)\b[^;]*;"
)


def mutate(ptx: str) -> tuple[str, dict[str, str]]:
    """The PTX with all mutants added, and what each kernel in it lacks."""
    head, *entries = re.split(r"(?=^\.visible \.entry )", ptx, flags=re.MULTILINE)
    lacks, parts = {}, [head, *entries]
    for entry in entries:
        name = entry.split()[2].rstrip("(")
        lacks[name] = ""
        for number, found in enumerate(ORDERING.finditer(entry), 1):
            rest = "setp.eq.u32 p, 0, 0;" if "try_wait" in found[0] else ""
            body = entry[: found.start()] + rest + entry[found.end() :]
            parts.append(re.sub(rf"\b{name}(?=\(|_param)", f"{name}_{number}", body))
            lacks[f"{name}_{number}"] = found[1]
    return "\n".join(parts), lacks


def build(folder: Path) -> dict[str, str]:
    nvcc = ["nvcc", "-std=c++17", "-w"]
    ptx = folder / "mutants.ptx"
    subprocess.run([*nvcc, "-arch=compute_90a", "-ptx", SOURCE, "-o", ptx], check=True)
    text, lacks = mutate(ptx.read_text())
    ptx.write_text(text)
    subprocess.run([*nvcc, ARCH, "-cubin", ptx, "-o", folder / "mutants.cubin"], check=True)
    subprocess.run([*nvcc, ARCH, "-cudart=shared", SOURCE, "-o", folder / "mutations"], check=True)
    (folder / "lacks.json").write_text(json.dumps(lacks))
    return lacks


def with_warpsan(race: list[str], program: list[str]) -> set[str]:
    with tempfile.NamedTemporaryFile() as report:
        subprocess.run([*race, "--json", report.name, *program], capture_output=True, check=False)
        findings = json.loads(Path(report.name).read_text())["findings"]
    return {f["kernel"] for f in findings if f["kind"] == "race" and f["severity"] != "note"}


def with_racecheck(program: list[str]) -> set[str]:
    words = ["compute-sanitizer", "--tool=racecheck", "--print-limit=0", *program]
    text = subprocess.run(words, capture_output=True, text=True, check=False).stdout
    if "RACECHECK SUMMARY" not in text:
        raise RuntimeError(text)
    return set(re.findall(r"access at (\w+)", text))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--warpsan", default="warpsan")
    parser.add_argument("--folder", type=Path, required=True, help="keeps what was built")
    parser.add_argument("--racecheck", action="store_true", help="run compute-sanitizer too")
    given, options = parser.parse_known_args()
    given.folder.mkdir(exist_ok=True)
    known = given.folder / "lacks.json"
    lacks = json.loads(known.read_text()) if known.exists() else build(given.folder)
    # Without a wait, an mbarrier may get too many arrivals, which ends the process.
    alone = [name for name in lacks if name.startswith("pipeline_")]
    batches = [[name for name in lacks if name not in alone], *([name] for name in alone)]
    start = [str(given.folder / "mutations"), str(given.folder / "mutants.cubin")]
    tools = {"race": lambda batch: with_warpsan([given.warpsan, "race", *options], start + batch)}
    if given.racecheck:
        tools["racecheck"] = lambda batch: with_racecheck(start + batch)
    with ThreadPoolExecutor(4) as pool:
        found = {tool: set().union(*pool.map(run, batches)) for tool, run in tools.items()}
    for name, lack in lacks.items():
        print(name, lack or "nothing", *(tool for tool in tools if name in found[tool]))
    mutants = {name for name in lacks if lacks[name]}
    for tool in tools:
        print(f"{tool} found {len(found[tool] & mutants)} of {len(mutants)}")


if __name__ == "__main__":
    main()
