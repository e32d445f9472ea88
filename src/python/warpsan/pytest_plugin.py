"""`pytest --warpsan` fails each test in which an error is born."""

from __future__ import annotations

import contextlib
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from ._blocks import Block, ignore
from ._errors import Error, StartError
from ._results import whole_run
from ._run import Run, current_run, started_run
from ._start import start

if TYPE_CHECKING:
    from ._options import Value

MARKER = "warpsan_ignore"
# A report has this attribute where its test had an error. xdist carries it to the controller.
HAS_ERROR = "warpsan_has_error"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("warpsan")
    group.addoption(
        "--warpsan", action="store_true", help="fail each test in which a NaN or an Inf is born"
    )
    group.addoption(
        "--warpsan-device",
        metavar="NAME",
        choices=("auto", "gpu", "cpu"),
        help="gpu, cpu, or auto (default): the GPU if it has a driver",
    )
    group.addoption(
        "--warpsan-option",
        metavar="NAME[=VALUE]",
        action="append",
        default=[],
        help="an option of the warpsan command, such as suppressions=FILE; may be repeated",
    )


def keywords_of(given: Any) -> dict[str, Any]:
    lists: dict[str, list[str]] = {}
    keywords: dict[str, Value] = {"device": given.warpsan_device}
    for option in given.warpsan_option:
        name, has_value, value = option.lstrip("-").partition("=")
        lists.setdefault(name, []).append(value)
        keywords[name] = value if name == "tool" else lists[name] if has_value else True
    return keywords


def start_for(given: Any) -> None:
    if not given.warpsan:
        return
    keywords = keywords_of(given)
    # Findings that are printed as they come would break into pytest's lines.
    quiet: dict[str, Any] = {} if current_run() else {"refresh": 0}
    try:
        start(**{**quiet, **keywords})
    except StartError as error:
        raise pytest.UsageError(f"--warpsan: {error}") from None


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    """A conftest.py may use CUDA, and pytest is about to take stderr from the report."""
    start_for(early_config.known_args_namespace)
    yield


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{MARKER}: this test's launches give warpsan no finding")
    start_for(config.option)  # where a conftest.py names the plugin, this is the first chance
    if config.option.warpsan:
        config.pluginmanager.register(Judge(started_run("start")), "warpsan-judge")


class Judge:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.block = Block(run)
        self.has_blamed_a_test = False
        self.stray_errors: list[str] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.block = Block(self.run)
        with ignore() if item.get_closest_marker(MARKER) else contextlib.nullcontext():
            yield

    def end_block(self, call: pytest.CallInfo[None]) -> Error | None:
        """What a fixture has made is judged with the test, which may still deal with it."""
        if call.when == "setup" and not call.excinfo:
            return None
        if call.excinfo and call.excinfo.errisinstance(KeyboardInterrupt):
            return None
        error = self.block.judge().error("test")
        self.block = Block(self.run)
        return error

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        error = None if item.get_closest_marker(MARKER) else self.end_block(call)
        failure = None
        # As the call's exception, it is an expected failure wherever any other would be.
        if error and (not call.excinfo or call.excinfo.errisinstance(pytest.skip.Exception)):
            try:
                pytest.fail(str(error), pytrace=False)
            except pytest.fail.Exception:
                failure = call.excinfo = pytest.ExceptionInfo.from_current()
        report = (yield).get_result()
        if not error:
            return
        setattr(report, HAS_ERROR, bool(error.findings))
        if call.excinfo is failure:
            return
        report.sections.append(("warpsan", str(error)))
        if report.skipped and not hasattr(report, "wasxfail"):  # unittest has put its skip back
            report.outcome, report.longrepr = "failed", report.sections.pop()[1]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.has_blamed_a_test |= getattr(report, HAS_ERROR, False)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """An error in a child process, or while modules were imported, must not pass either."""
        is_worker = hasattr(session.config, "workerinput")
        if is_worker or self.has_blamed_a_test or session.exitstatus != pytest.ExitCode.OK:
            return
        try:
            all_told = self.run.report(whole_run(self.run)).told
            self.stray_errors = [told.text for told in all_told if told.is_at_least("error")]
        except Error as error:
            self.stray_errors = [str(error)]
        if self.stray_errors:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.stray_errors:
            terminalreporter.section("warpsan: errors outside the tests' own launches", red=True)
            terminalreporter.line("\n".join(self.stray_errors))
