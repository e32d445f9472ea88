"""The packages in dist/, and pip's builds from source. `make test-release` runs these."""

import os
import re
import shutil
import stat
import zipfile
from pathlib import Path

import pytest
from case_checks import CUDA_CASES
from conftest import ROOT
from package_checks import INSTALLERS, SUFFIXES, install_wheel, run_fp, succeed
from python_checks import check_installation

RELEASE = os.environ.get("WARPSAN_RELEASE")
pytestmark = pytest.mark.skipif(not RELEASE, reason="`make test-release` tests the release")

CASE = CUDA_CASES["fast_pow_relu"]
CONDA = ROOT / (RELEASE or "") / "conda"
SYSROOT = CONDA / "x86_64-conda-linux-gnu/sysroot"
GLIBC = {"ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0"}
GLIBC |= {"librt.so.1"}
OURS = {"libcuda.so.1", "libcudart.so.13", "$ORIGIN/libwarpsan-driver.so"}
CARRIED = "elfutils jansson libunistring libunwind zstd lz4-c zlib bzip2 liblzma"


def package(kind):
    [path] = (ROOT / "dist").glob(f"*{SUFFIXES[kind]}")
    return path


def elf_files(prefix):
    files = [path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink()]
    found = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert len(found) >= 9
    return found


def dynamic(path, tag):
    return set(re.findall(rf"\({tag}\).*\[(.*)\]", succeed("readelf", "-d", path)))


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """Built for glibc 2.28 too."""
    program = tmp_path_factory.mktemp("case") / CASE.name
    flags = "-gencode arch=compute_90,code=sm_90 -lineinfo -cudart shared"
    host = ["-ccbin", CONDA / "bin/x86_64-conda-linux-gnu-g++", "-Xcompiler", "-static-libstdc++"]
    succeed("nvcc", *flags.split(), *host, CASE.path, "-o", program)
    return program


@pytest.fixture(params=INSTALLERS)
def prefix(request, tmp_path):
    return INSTALLERS[request.param](package(request.param), tmp_path / "a b")


def test_it_runs_a_case(prefix, case):
    run = run_fp(prefix, "--device=cpu", case)
    CASE.check(run)
    assert run.problems[0]["host_stack"][0]["function"] == "main"


def test_it_needs_only_glibc_2_28_and_displaces_nothing(prefix):
    for path in elf_files(prefix):
        is_library = ".so" in path.name
        allowed = GLIBC | OURS | (set() if is_library else {"libjansson.so.4"})
        assert dynamic(path, "NEEDED") <= allowed, path
        needs = succeed("readelf", "-V", path).partition("Version needs")[2]
        for version in re.findall(r"Name: GLIBC_(\S+)", needs):
            assert tuple(map(int, version.split("."))) <= (2, 28), path
        search = ":".join(dynamic(path, "RPATH") | dynamic(path, "RUNPATH"))
        assert all(folder.startswith("$ORIGIN/") for folder in search.split(":") if folder), path
        if is_library and path.parent.name == "warpsan":
            [name] = dynamic(path, "SONAME")
            assert name in OURS or name.startswith("libwarpsan-"), path
        if path.name in OURS or path.name == "libwarpsan-cpu.so":
            listed = succeed("nm", "-D", "--defined-only", "--just-symbols", path).split()
            assert all(name.startswith(("cu", "__cuda", "libcudart.")) for name in listed), path
            assert b"warpsan" in path.read_bytes()  # and not NVIDIA's library of that name


def test_it_runs_with_the_loader_and_libraries_of_glibc_2_28(prefix, case, tmp_path):
    program = Path(shutil.copy(case, tmp_path))
    loader = SYSROOT / "lib64/ld-linux-x86-64.so.2"
    for path in (program, *elf_files(prefix)):
        if ".so" not in path.name:
            succeed(CONDA / "bin/patchelf", "--set-interpreter", loader, path)
    env = {"LD_LIBRARY_PATH": str(loader.parent), "LD_BIND_NOW": "1"}
    env |= {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(tmp_path / "loaded")}
    CASE.check(run_fp(prefix, "--device=cpu", program, env=env))
    for command in ("selftest", "tune"):
        succeed(prefix / "bin/warpsan", command, "--device=cpu", env=env)
    logs = "".join(path.read_text() for path in tmp_path.glob("loaded.*"))
    loaded = set(re.findall(r"calling init: (.*)", logs))
    assert f"{loader.parent}/libc.so.6" in loaded
    assert not [path for path in loaded if path.startswith(("/lib", "/usr/"))]


def test_it_has_the_licences_of_what_it_carries(prefix):
    for name in CARRIED.split():
        assert list(prefix.glob(f"share/doc/warpsan/licences/{name}-[0-9]*/*")), name


def test_the_wheel_is_tagged_and_holds_no_links():
    assert package("wheel").name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    with zipfile.ZipFile(package("wheel")) as wheel:
        assert not any(stat.S_ISLNK(entry.external_attr >> 16) for entry in wheel.infolist())


def test_the_deb_depends_on_glibc_2_28_alone():
    assert succeed("dpkg-deb", "--field", package("deb"), "Depends") == "libc6 (>= 2.28)\n"


@pytest.mark.parametrize("way", ["folder", "git"])
def test_pip_builds_the_last_commit(case, tmp_path, way):
    clone = tmp_path / "a clone"
    succeed("git", "clone", "-q", ROOT, clone)
    prefix = install_wheel(clone if way == "folder" else f"git+{clone.as_uri()}", tmp_path / "a b")
    shutil.rmtree(clone)
    CASE.check(run_fp(prefix, "--device=cpu", case))
    flags = "-gencode arch=compute_90,code=sm_90 -lineinfo -cudart shared -shared -Xcompiler -fPIC"
    library = tmp_path / "library.so"
    succeed("nvcc", *flags.split(), ROOT / "tests/cpu/programs/library.cu", "-o", library)
    check_installation(prefix, library, tmp_path)
