"""Packages of the build under test. test_release.py has those of `make release`."""

import shutil
import sys

import pytest
from case_checks import CUDA_CASES
from conftest import ROOT
from package_checks import INSTALLERS, pip_install, run_fp, succeed

CASE = "fast_pow_relu"


@pytest.mark.parametrize("kind", INSTALLERS)
def test_a_package_runs_under_a_path_with_a_space(command, programs, tmp_path, kind):
    if kind == "deb" and not shutil.which("dpkg"):
        pytest.skip("this is not Debian or Ubuntu")
    tree, dist = tmp_path / "the tree", tmp_path / "the packages"
    succeed("cmake", "--install", command.parent.parent, "--strip", "--prefix", tree)
    succeed(ROOT / "packaging/make-package", kind, tree, dist, env={"PYTHON": sys.executable})
    shutil.rmtree(tree)
    [package] = dist.iterdir()
    prefixes = [INSTALLERS[kind](package, tmp_path / "a b")]
    if kind == "wheel":
        prefixes.append(tmp_path / "as target")
        pip_install("--target", prefixes[-1], package)
    if kind == "deb":
        depends = succeed("dpkg-deb", "--field", package, "Depends")
        assert {"libc6", "libzstd1", "libdw1"} <= set(depends.split())
        assert "cuda" not in depends and "nvidia" not in depends
    for prefix in prefixes:
        CUDA_CASES[CASE].check(run_fp(prefix, "--device=cpu", programs / "cpu" / CASE))
        for pattern in ("man/man1/warpsan.1*", "bash-completion/*/warpsan", "zsh/*/_warpsan"):
            assert list(prefix.glob(f"share/{pattern}")), pattern
