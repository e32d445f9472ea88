"""Packages of the build under test. test_release.py has those of `make release`."""

import shutil
import sys

import pytest
from case_checks import CUDA_CASES
from conftest import ROOT
from package_checks import INSTALLERS, install_wheel, pip_install, run_fp, succeed
from python_checks import Project, check_installation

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
        Project(tmp_path, [prefixes[-1]]).script("import warpsan; warpsan.start(device='cpu')")
    if kind == "deb":
        depends = succeed("dpkg-deb", "--field", package, "Depends")
        assert {"libc6", "libzstd1", "libdw1"} <= set(depends.split())
        assert "cuda" not in depends and "nvidia" not in depends
    for prefix in prefixes:
        CUDA_CASES[CASE].check(run_fp(prefix, "--device=cpu", programs / "cpu" / CASE))
        for pattern in ("man/man1/warpsan.1*", "bash-completion/*/warpsan", "zsh/*/_warpsan"):
            assert list(prefix.glob(f"share/{pattern}")), pattern


def test_python_needs_no_launcher_after_pip_installs_a_git_url(command, programs, tmp_path):
    """The build under test stands in for the one that pip makes in test_release.py."""
    tree, clone = tmp_path / "tree", tmp_path / "a clone"
    succeed("cmake", "--install", command.parent.parent, "--strip", "--prefix", tree)
    shutil.copytree(ROOT / "packaging", clone / "packaging")
    for name in ("pyproject.toml", "CMakeLists.txt", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        succeed(*git, *words)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WARPSAN_TREE", str(tree))
        prefix = install_wheel(f"git+{clone.as_uri()}", tmp_path / "a b")
    shutil.rmtree(tree)
    check_installation(prefix, programs / "cpu/library.so", tmp_path)
