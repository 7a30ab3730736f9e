"""Learned CT reconstruction.

>>> scan = elsa.read_scan("tooth.h5")
>>> volume = elsa.denoise(scan)

The networks are in `elsa.ml`, and the bridge to PyTorch is `elsa.torch`.
"""

import importlib
from types import ModuleType

from . import _messages
from . import ml as ml
from ._core.tomography import *
from ._messages import set_progress as set_progress

__version__ = version()  # noqa: F405
_messages.connect()


def __getattr__(name: str) -> ModuleType:
    """Imports PyTorch only for those who use it."""
    if name == "torch":
        return importlib.import_module(".torch", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
