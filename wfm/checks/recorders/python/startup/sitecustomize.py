"""Starts wfm's recorder in a project's Python process, and then steps aside.

Any Python may import this, so it keeps to syntax that all of them accept.
"""

import os
import sys

try:
    if sys.version_info >= (3, 8):  # noqa: UP036 - this is not wfm's interpreter
        __import__("_wfm_recorder.start")
except Exception:  # The process runs unrecorded.
    pass

sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")  # The one that this file hid.
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
    sys.modules["sitecustomize"] = _this
