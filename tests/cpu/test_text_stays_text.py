"""A real program whose folder, kernel, source text and arguments hold markup and controls."""

import json
import os
import shutil
import subprocess
from urllib.parse import unquote

import pytest
from architectures import GENCODE
from format_checks import Page, assert_inert, read_sarif

NASTY = b"<img src=x onerror=alert(1)>&lt;\"'\x1b[2J\xc2\x9b\xe2\x80\xae\xff [a](b){0} #*?"
SHOWN = "<img src=x onerror=alert(1)>&lt;\"'\\x1b[2J\\u009b\\u202e"
FOLDER, KERNEL = NASTY + b"\n", b"</script>" + NASTY + b"\r"
SOURCE = """
extern "C" __global__ void NAME(volatile float *x, int mode) { // NASTY
  while (mode == 'h' && x[0] == 0) {} // NASTY
  if (mode == 'c') x = nullptr;
  float y = x[threadIdx.x * 32] / x[0]; // NASTY
  for (int i = 0; i < threadIdx.x; i++) y += x[i]; // NASTY
  x[(threadIdx.x + 32) % 64 * 32] = y; // NASTY
}
int main(int, char **words) {
  static float host[2048], *x;
  cudaMalloc(&x, sizeof host);
  for (int i = 0; i < 3; i++) cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice); // NASTY
  NAME<<<1, 64>>>(x, *words[1]); // NASTY
  cudaDeviceSynchronize();
}
"""


@pytest.fixture(scope="module")
def program(built, tmp_path_factory):
    """No compiler takes such names, so plain ones of the same length are replaced afterwards."""
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not on the PATH")
    plain_folder, plain_kernel = b"f" * len(FOLDER), b"k" * len(KERNEL)
    folder = tmp_path_factory.mktemp("nasty") / plain_folder.decode()
    folder.mkdir()
    source = SOURCE.encode().replace(b"NAME", plain_kernel).replace(b"NASTY", b"</script>" + NASTY)
    (folder / "a.cu").write_bytes(source)
    flags = [GENCODE, "-lineinfo", "-g", "-cudart=shared"]
    words = ["nvcc", *flags, "--compress-mode=none", folder / "a.cu", "-o", folder / "a"]
    subprocess.run(words, check=True, capture_output=True, timeout=280)
    binary = (folder / "a").read_bytes()
    (folder / "a").write_bytes(binary.replace(plain_folder, FOLDER).replace(plain_kernel, KERNEL))
    return folder.rename(folder.with_name(os.fsdecode(FOLDER))) / "a"


def run(command, tool, program, mode, *options):
    target = [program] if tool == "inspect" else ["--device=cpu", program, mode, NASTY]
    words = [command, tool, *options, *target]
    done = subprocess.run(words, capture_output=True, cwd=program.parent.parent, timeout=120)
    return assert_inert(done.stdout + done.stderr)


@pytest.mark.parametrize("tool", ["fp", "race", "fence", "hang", "diverge", "port"])
def test_in_every_format(command, program, tmp_path, tool):
    files = {form: tmp_path / form for form in ("json", "html", "sarif", "log-file")}
    options = [f"--{form}={path}" for form, path in files.items()]
    mode = "hang" if tool == "hang" else "run"
    text = run(command, tool, program, mode, "--gen-suppressions", "--backtrace", *options)
    log = assert_inert(files["log-file"].read_bytes())
    page = Page(files["html"]).text
    for shown in (text, log, page):
        assert f"in </script>{SHOWN}" in shown and f"// </script>{SHOWN}" in shown
        assert f"/{SHOWN}" in shown and "\\x0a/a.cu" in shown

    report = json.loads(assert_inert(files["json"].read_bytes()))
    as_saved = NASTY.replace(b"\xff", b"?").decode()
    assert report["command"][-1] == as_saved
    assert f"</script>{as_saved}\r" in [finding["kernel"] for finding in report["findings"]]
    for result in read_sarif(files["sarif"])["results"]:
        place = result["locations"][0]["physicalLocation"]
        assert unquote(place["artifactLocation"]["uri"]) == f"{as_saved}\n/a.cu"
        assert f"// </script>{SHOWN}" in place["region"]["snippet"]["text"]

    rules = tmp_path / "rules"
    rules.write_text(log[log.index("# warpsan supp") : log.index("# end of suppressions")])
    assert "SUMMARY: 0 errors, 0 warnings" not in text
    assert "SUMMARY: 0 errors, 0 warnings" in run(
        command, tool, program, mode, "--suppressions", rules
    )


def test_in_a_listing_a_fault_and_a_refusal(command, program, tmp_path):
    assert SHOWN in run(command, "inspect", program, "", "--sass", f"--html={tmp_path}/page")
    assert SHOWN in Page(tmp_path / "page").text
    assert f"illegal address in </script>{SHOWN}" in run(command, "none", program, "crash")
    for tool in ("fp", "inspect"):
        assert SHOWN in run(command, tool, program.with_name("missing"), "")
