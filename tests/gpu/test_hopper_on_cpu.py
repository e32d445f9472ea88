"""The CPU device's asynchronous operations and clusters against the GPU's."""

import pytest

# How far a wgmma's result may be from the GPU's. Its terms are below 4 in size, and its sums about
# 3. The GPU keeps fewer bits of a sum of 8-bit products than the CPU device does.
DISTANCES = {"f16": 2**-16, "bf16": 2**-16, "tf32": 2**-16, "e4m3": 2**-5}


def split(output):
    """The lines that must be equal, and the results of the products that round."""
    lines = output.splitlines()
    rounded = [line.split() for line in lines if line.startswith("rounded ")]
    return (
        [line for line in lines if not line.startswith("rounded ")],
        {words[1].rstrip(":"): [float(word) for word in words[2:]] for words in rounded},
    )


def test_both_devices_agree(warpsan, native, programs):
    program = programs / "cpu/hopper"
    on_gpu = native(program, "all")
    on_cpu = warpsan("none", "--device=cpu", program, "all")
    assert (on_gpu.returncode, on_cpu.status) == (0, 0), on_gpu.stdout[-500:] + on_gpu.stderr
    (gpu_lines, gpu_products), (cpu_lines, cpu_products) = split(on_gpu.stdout), split(on_cpu.out)
    distances = {
        form: max(abs(a - b) for a, b in zip(gpu_products[form], cpu_products[form]))
        for form in DISTANCES
    }
    print(f"greatest distances: {distances}")
    assert gpu_lines == cpu_lines
    assert gpu_lines and all(line.endswith("wrong=0") for line in gpu_lines)
    for form, distance in DISTANCES.items():
        assert cpu_products[form] == pytest.approx(gpu_products[form], rel=0, abs=distance), form
