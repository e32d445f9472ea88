"""Writes device memory through the driver's rarer calls, on the mock driver. Its addresses are not
mapped, which is how the agent tells the device's memory there."""

import ctypes
import struct

driver, word = ctypes.CDLL("libcuda.so.1"), ctypes.c_uint64
WRITE_32, WAIT_64, WRITE_64 = 2, 4, 5
values = [(WRITE_32, 0x4000, 7), (WAIT_64, 0x9000, 1), (WRITE_64, 0x5000, 1 << 40)]
batch = b"".join(struct.pack("I2Q24x", *value) for value in values)
results = [
    driver.cuMemcpyAtoD_v2(word(0x1000), None, word(0), word(64)),
    driver.cuMemcpyWithAttributesAsync(word(0xA000), word(0xB000), word(32), None, None),
    driver.cuStreamWriteValue32_v2(None, word(0x2000), 0x7FC00000, 0),
    driver.cuStreamWriteValue64_v2(None, word(0x3000), word(3), 0),
    driver.cuStreamBatchMemOp_v2(None, len(values), batch, 0),
    driver.cuMemBatchDecompressAsync(
        struct.pack("5Q24x", 10, 100, 0x7000, 0x8000, 0x6000), word(1), 0, None, None
    ),
]
assert not any(results), results
