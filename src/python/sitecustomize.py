"""Starts warpsan's hooks, and then gives way to the sitecustomize that this one stands before.

Every Python that the program starts runs this file, so it uses no syntax that an old one lacks.
"""

import os
import sys

here = os.path.dirname(__file__)
try:
    if sys.hexversion >= 0x03090000:
        __import__("_warpsan").watch_imports()
finally:
    sys.path[:] = [folder for folder in sys.path if folder != here]

# If there is no other, the ImportError tells `site` so, as it would have without warpsan.
this = sys.modules.pop(__name__)
__import__(__name__)
