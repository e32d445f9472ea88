"""`import warpsan` on the CPU device. The scripts make most of the assertions themselves."""

import json
import signal

import pytest
from conftest import ROOT

START = """
        import warpsan
        warpsan.start(device="cpu", json="report.json")
        import kernels, os, sys
        from raised import raised
"""


def operations(run):
    return [finding["operation"] for finding in run.problems]


@pytest.fixture(params=["plain", "launcher"])
def way(request, command):
    """The keywords for a script's run. The launcher brings the package itself."""
    if request.param == "plain":
        return {}
    words = [command, "fp", "--device=cpu", "--json=report.json"]
    return {"before": words, "env": {"PYTHONPATH": ""}}


def test_a_block_raises_for_its_own_errors(project, way, line):
    run = project.script(
        START
        + """
        import pickle
        assert raised(kernels.root, 4) is None
        for x in (-1, -2, -3):
            error = raised(kernels.root, x)
            assert type(error) is warpsan.Error and f"sqrt({x})" in str(error), error
            [finding] = error.findings
            assert (finding["operation"], finding["severity"]) == (f"sqrt({x})", "error")
            assert raised(kernels.twice) is None  # which only passes that NaN on
            assert raised(kernels.root, 4) is None
        assert pickle.loads(pickle.dumps(error)).findings == error.findings
        assert raised(kernels.clamped_root, -1) is None  # a warning
        assert raised(kernels.start_root, -5, 20000).findings[0]["operation"] == "sqrt(-5)"
        assert raised(print) is None
        severities = sorted(finding["severity"] for finding in warpsan.findings())
        assert severities == ["error", "warning"], warpsan.findings()
        health = warpsan.health()
        assert health.pop("headroom/take_root") == 127
        assert {name: health[name] for name in health if "/" not in name} == {
            "errors": 1, "warnings": 1, "notes": 0,
            "launches": 12, "unchecked_launches": 0, "skipped_launches": 0,
        }
        sys.exit(7)
        """,
        status=7,
        **way,
    )
    assert operations(run)[0] == "sqrt(-1)"
    assert (
        run.problems[0]["line"] == line(ROOT / "tests/cpu/programs/library.cu", "root <b>&amp;")[1]
    )
    assert (run.report["exit_code"], run.report["incomplete"]) == (7, False)
    assert run.report["command"][1:] == ["main.py"]
    assert run.text.endswith("ERROR SUMMARY: 1 errors, 1 warnings\n")


def test_blocks_nest_and_keep_the_program_s_exception(project):
    project.script(
        START
        + """
        def fail(x):
            kernels.root(x)
            raise KeyError
        assert type(raised(fail, -1).__cause__) is KeyError
        try:
            raised(fail, 1)
            assert False
        except KeyError:
            pass
        def outer():
            kernels.root(-2)
            assert raised(kernels.root, 2) is None
        assert raised(outer).findings[0]["operation"] == "sqrt(-2)"
        """
    )


def test_an_error_is_found_in_a_block_longer_than_the_launcher_s_memory(project):
    project.script(
        START
        + """
        def repeat(work, x):
            for _ in range(10000):
                work(x)
        def long_block():
            kernels.root(-7)
            kernels.root(7)
            repeat(kernels.clamped_root, -1)
        assert [each["operation"] for each in raised(long_block).findings] == ["sqrt(-7)"]
        assert raised(repeat, kernels.clamped_root, -1) is None
        """
    )


def test_ignored_launches_give_no_finding(project, way):
    run = project.script(
        START
        + """
        import contextlib, threading
        def ignored():
            with warpsan.ignore():
                with warpsan.ignore():
                    pass
                thread = threading.Thread(target=kernels.root, args=[-1])
                thread.start()
                thread.join()
                kernels.root(-2)
            kernels.twice()
        assert raised(ignored) is None
        with warpsan.ignore():
            assert not kernels.begin_capture() and not kernels.capture_root(-3)
            assert raised(kernels.replay) is None
        assert warpsan.findings() == []
        assert raised(kernels.replay).findings[0]["replay"] == 2
        with warpsan.ignore():
            kernels.replay()
        assert raised(kernels.root, 1) is None
        """,
        **way,
    )
    assert [(each["operation"], each["count"]) for each in run.findings] == [("sqrt(-3)", 1)]
    assert not run.report["incomplete"]


def test_a_block_without_a_verdict_does_not_pass(project):
    run = project.script(
        START
        + """
        def while_capturing():
            kernels.root(1)
            kernels.begin_capture()
        error = raised(while_capturing)
        assert type(error) is warpsan.Unchecked and "being captured" in str(error), error
        assert not kernels.capture_root(1)
        with warpsan.ignore():
            error = raised(kernels.fault)
        assert error.findings[0]["kind"] == "fault" and "could not check all" in str(error), error
        """
    )
    assert run.report["incomplete"]


def test_a_block_does_not_pass_once_the_launcher_is_gone(project, tmp_path):
    project.script(
        START
        + """
        kernels.root(1)
        os.kill(int(os.environ["WARPSAN_LOG"].split("/")[2]), 9)
        assert type(raised(kernels.root, 1)) is warpsan.Unchecked
        """,
        env={"TMPDIR": str(tmp_path)},
    )


def test_launches_that_options_leave_out_give_a_warning(project):
    run = project.script(
        """
        import warpsan
        warpsan.start(device="cpu", kernel_name_exclude=["take_root", "x"], kinds=["nan", "inf"])
        import kernels
        with warpsan.check():
            kernels.root(-1)
        """
    )
    assert "main.py:5: RuntimeWarning: warpsan's options left out" in run.text


def test_a_suppressed_error_does_not_raise(project):
    project.write("known.supp", "version = 1\n[known]\nkernel = take_root\n")
    project.script(
        """
        import pathlib, warpsan
        warpsan.start(device="cpu", suppressions=pathlib.Path("known.supp"))
        import kernels
        from raised import raised
        assert raised(kernels.root, -1) is None
        """
    )


def test_a_race_raises_each_time(project, command):
    project.script(
        """
        import kernels, warpsan
        from raised import raised
        with warpsan.ignore():
            kernels.race()
        assert warpsan.findings() == []
        for _ in range(2):
            assert raised(kernels.race).findings[0]["kind"] == "race"
            assert raised(kernels.root, 1) is None
        """,
        before=[command, "fence", "--device=cpu"],
    )


def test_callbacks_get_each_new_finding_once(project):
    run = project.script(
        START
        + """
        import queue
        kernels.clamped_root(-1)
        found = queue.Queue()
        warpsan.on_finding(lambda finding: 1 / 0)
        warpsan.on_finding(found.put)
        @warpsan.on_finding
        def tell(finding):
            print(finding["kind"])
        kernels.root(-1)
        assert found.get(timeout=30)["operation"] == "sqrt(-1)"
        kernels.root(-1)
        kernels.fault()
        """
    )
    assert run.out == "nan\nfault\n" and "ZeroDivisionError" in run.text


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_are_checked_and_judged_apart(project, method):
    run = project.script(
        START
        + f"""
        import multiprocessing, subprocess
        def work(x):
            error = raised(kernels.root, x)
            return error and error.findings[0]["operation"]
        if __name__ == "__main__":
            context = multiprocessing.get_context({method!r})
            with warpsan.ignore():
                pool = context.Pool(2)
            with warpsan.check():
                assert pool.map(work, [-1, 1, -2, 4]) == ["sqrt(-1)", None, "sqrt(-2)", None]
                subprocess.run([sys.executable, "-c", "import kernels; kernels.clamped_root(-3)"])
                kernels.root(1)
            pool.close()
            pool.join()
            assert warpsan.health()["errors"] == warpsan.health()["warnings"] == 1
        """
    )
    assert len(run.problems) == 2 and not run.report["incomplete"]
    assert run.text.count("ERROR SUMMARY") == 1


def test_a_child_that_is_forked_late_leaves_the_run_alone(project):
    run = project.script(
        START
        + """
        with warpsan.check():
            kernels.root(1)
            if not (child := os.fork()):
                sys.exit(raised(print) is not None)
            assert os.wait() == (child, 0)
        try:
            os.wait()
            assert False, "the launcher is a child"
        except ChildProcessError:
            pass
        assert raised(kernels.root, -1)
        """
    )
    assert operations(run) == ["sqrt(-1)"] and not run.report["incomplete"]


def test_the_options_act_at_exit(project, tmp_path):
    run = project.script(
        """
        import os, warpsan
        warpsan.start(device="cpu", json="report.json", html="page.html", error_exitcode=9)
        import kernels
        os.chdir("/")
        kernels.start_root(-1, 0)
        print("last words")
        """,
        status=9,
    )
    assert (run.out, operations(run)) == ("last words\n", ["sqrt(-1)"])
    assert "sqrt(-1)" in (tmp_path / "page.html").read_text()


def test_a_killed_program_gets_a_report_that_is_cut_off(project):
    run = project.script(START + "        kernels.root(-1); os.kill(os.getpid(), 9)", status=-9)
    assert operations(run) == ["sqrt(-1)"]
    assert (run.report["exit_code"], run.report["incomplete_reasons"]) == (None, ["cut-off"])


def test_the_first_error_can_end_the_program(project):
    run = project.script(
        """
        import warpsan
        warpsan.start(device="cpu", json="report.json", exit_on_first_error=True)
        import kernels
        with warpsan.ignore():
            kernels.root(-1)
        kernels.root(-2)
        print("went on")
        """,
        status=-signal.SIGKILL,
    )
    assert (run.out, operations(run)) == ("", ["sqrt(-2)"])


def test_wrong_calls_say_what_to_do(project):
    project.script(
        """
        import warpsan
        def refusal(call, **keywords):
            try:
                call(**keywords)
            except warpsan.StartError as error:
                return str(error)
            assert False, keywords
        with warpsan.ignore():
            pass
        assert "Call warpsan.start()" in refusal(warpsan.findings)
        assert "Call warpsan.start()" in refusal(warpsan.check().__enter__)
        assert "no option --colour" in refusal(warpsan.start, device="cpu", colour=True)
        assert "cannot write" in refusal(warpsan.start, device="cpu", json="no/such/folder")
        assert "would replace" in refusal(warpsan.start, device="cpu", json="main.py")
        assert "starts the program itself" in refusal(warpsan.start, tool="fence")
        assert "there is no tool" in refusal(warpsan.start, tool="report")
        warpsan.start(device="cpu", screen=True, linger=2)
        warpsan.start()
        warpsan.start(tool="fp", device="auto", screen=True, poison=False, linger=2.0)
        for keywords, told in [
            ({"device": "gpu"}, "--device=gpu is asked for, and it has --device=cpu"),
            ({"screen": False}, "no --screen is asked for, and it has --screen"),
            ({"json": "r.json"}, "--json=r.json is asked for, and it has no --json"),
            ({"tool": "hang"}, "hang is asked for, and it runs fp"),
        ]:
            assert told in refusal(warpsan.start, **keywords)
        """
    )


LOAD_DRIVER = """
        import ctypes, sys, warpsan
        from raised import raised
        def use(driver, launch, cubin):
            context, module, function, memory = (ctypes.c_void_p() for _ in range(4))
            assert not driver.cuInit(0)
            assert not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
            assert not driver.cuCtxSetCurrent(context)
            assert not driver.cuModuleLoad(ctypes.byref(module), cubin.encode())
            assert not driver.cuModuleGetFunction(ctypes.byref(function), module, b"spoil")
            assert not driver.cuMemAlloc_v2(ctypes.byref(memory), 4)
            pointers = ctypes.pointer(ctypes.pointer(memory))
            assert not launch(function, 1, 1, 1, 1, 1, 1, 0, None, pointers, None)
"""


def test_it_gets_before_a_driver_that_is_loaded_and_idle(project, programs, cpu_as_gpu):
    """As after `import torch`, whose libraries keep a handle and some functions' addresses."""
    run = project.script(
        LOAD_DRIVER
        + f"""
        driver = ctypes.CDLL("libcuda.so.1")
        launch = driver.cuLaunchKernel
        import kernels
        warpsan.start(json="report.json")
        assert raised(kernels.root, -1).findings
        assert raised(use, driver, launch, "{programs}/job.cubin").findings[0]["kernel"] == "spoil"
        """,
        env=cpu_as_gpu,
    )
    assert (run.report["device"], len(run.problems), run.report["incomplete"]) == ("gpu", 2, False)


def test_a_driver_that_is_opened_by_its_path_is_checked(project, programs, cpu_as_gpu):
    project.script(
        LOAD_DRIVER
        + f"""
        warpsan.start()
        driver = ctypes.CDLL("{cpu_as_gpu["LD_LIBRARY_PATH"]}/libcuda.so.1")
        assert raised(use, driver, driver.cuLaunchKernel, "{programs}/job.cubin").findings
        """,
        env=cpu_as_gpu,
    )


def test_a_second_driver_is_not_passed_over(project, programs):
    run = project.script(
        START
        + f"""
        import ctypes
        kernels.root(1)
        assert "second driver" in str(raised(ctypes.CDLL, "{programs}/mock/libcuda.so.1"))
        """
    )
    assert run.report["incomplete_reasons"] == ["unchecked-processes"]


@pytest.mark.parametrize(
    ("early", "device", "told"),
    [
        ("kernels.root(1)", "gpu", "CUDA has been initialised in this process. Call it at the top"),
        ("pass", "cpu", "cannot replace NVIDIA's libraries once they are loaded. Call it before"),
    ],
)
def test_a_start_that_comes_too_late(project, cpu_as_gpu, early, device, told):
    text = f"import kernels, warpsan; {early}; warpsan.start(device={device!r})"
    run = project.script(text, status=1, env=cpu_as_gpu)
    assert "warpsan.StartError: warpsan.start() came too late" in run.text and told in run.text
    assert "ERROR SUMMARY" not in run.text


def test_a_notebook_shows_findings_under_their_cells(project, tmp_path):
    tools = ROOT / "build/tools/notebook"
    if not tools.is_dir():
        pytest.skip("`make test` installs nbclient and ipykernel")
    cells = [
        "import warpsan; warpsan.start(device='cpu', json='report.json'); import kernels",
        "kernels.root(4)",
        "kernels.start_root(-1, 20000);",
        "kernels.root(9)",
        "import time; kernels.root(-2); time.sleep(2); print('later')",
    ]
    run = project.script(
        f"""
        import json, nbclient, nbformat
        cells = [nbformat.v4.new_code_cell(cell) for cell in {cells!r}]
        cells = nbclient.execute(nbformat.v4.new_notebook(cells=cells), timeout=100).cells
        print(json.dumps([cell.outputs for cell in cells]))
        """,
        env={
            "PYTHONPATH": f"{tools}:{project.env['PYTHONPATH']}",
            **dict.fromkeys(["IPYTHONDIR", "JUPYTER_DATA_DIR"], str(tmp_path / "jupyter")),
        },
    )
    outputs = json.loads(run.out)
    pages = [
        [each["data"]["text/html"] for each in cell if each["output_type"] == "display_data"]
        for cell in outputs
    ]
    assert [len(cell) for cell in pages] == [0, 0, 1, 0, 1]
    assert "sqrt(-1)" in pages[2][0] and "sqrt(-2)" in pages[4][0]
    assert "// root &lt;b&gt;&amp;amp;" in pages[2][0]
    assert [each["text"] for cell in outputs for each in cell if "text" in each] == ["later\n"]
    assert operations(run) == ["sqrt(-1)"] and "ERROR SUMMARY: 1 errors" in run.text
