"""The CPU device's asynchronous operations and clusters against the GPU's."""


def test_both_devices_agree(warpsan, native, programs):
    program = programs / "cpu/hopper"
    on_gpu = native(program, "all")
    on_cpu = warpsan("none", "--device=cpu", program, "all")
    assert (on_gpu.returncode, on_cpu.status) == (0, 0), on_gpu.stderr + on_cpu.text
    lines = on_gpu.stdout.splitlines()
    assert on_cpu.out.splitlines() == lines
    assert lines and all(line.endswith("wrong=0") or line.startswith("rounded ") for line in lines)
