"""Installs each kind of package into a folder, and gives the prefix that holds bin/warpsan."""

import json
import shutil
import sys

from conftest import Run, run


def succeed(*words, **options):
    done = run(words, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip_install(*words, python=sys.executable):
    # A fresh environment needs no pip of its own.
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--python", python]
    succeed(*pip, "install", *words, timeout=1200)


def install_wheel(source, folder):
    succeed(sys.executable, "-m", "venv", "--without-pip", folder)
    pip_install(source, python=folder / "bin/python")
    return folder


def install_tarball(path, folder):
    folder.mkdir()
    succeed("tar", "-xzf", path, "-C", folder)
    [prefix] = folder.iterdir()
    return prefix


def install_deb(path, folder):
    """With a copy of this machine's list of packages, so that dpkg checks the dependencies."""
    (folder / "var/lib/dpkg").mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", folder / "var/lib/dpkg")
    options = [f"--root={folder}", f"--log={folder}/log", "--force-not-root", "--force-bad-path"]
    succeed("dpkg", *options, "--no-triggers", "--install", path)
    return folder / "usr"


INSTALLERS = {"wheel": install_wheel, "tarball": install_tarball, "deb": install_deb}
SUFFIXES = {"wheel": ".whl", "tarball": ".tar.gz", "deb": ".deb"}


def run_fp(prefix, *words, env=None):
    report = prefix / "report.json"
    done = run([prefix / "bin/warpsan", "fp", "--json", report, *words], env=env)
    assert report.exists(), done.stderr
    return Run(done.returncode, done.stdout, done.stderr, json.loads(report.read_text()))
