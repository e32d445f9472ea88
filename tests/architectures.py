"""Which architectures the tests cover.

One is tested in full: sm_90, or the number in WARPSAN_TEST_ARCH, for which the programs must have
been built too. Without that variable, the others are sampled.
"""

import os

CHOSEN = os.environ.get("WARPSAN_TEST_ARCH", "")
IN_FULL = CHOSEN or "90"
SAMPLED = [] if CHOSEN else ["75", "80", "86", "89", "100", "120"]
GENCODE = f"-gencode=arch=compute_{IN_FULL},code=sm_{IN_FULL}"
