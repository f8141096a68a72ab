"""Link-time optimization for shader pipelines: fewer varyings, the same picture.

>>> vertex, fragment = stagelink.link([vertex, fragment], strip=True).modules
"""

from . import report
from ._errors import (
    Error,
    InternalError,
    InvalidError,
    LimitError,
    MismatchError,
    OptionsError,
    TooManySlotsError,
    UnsupportedError,
)
from ._link import Linked, link
from ._native import VERSION as __version__
from ._request import Module, Options
from ._verify import Verdict, verify

__all__ = [
    "Error",
    "InternalError",
    "InvalidError",
    "LimitError",
    "Linked",
    "MismatchError",
    "Module",
    "Options",
    "OptionsError",
    "TooManySlotsError",
    "UnsupportedError",
    "Verdict",
    "__version__",
    "link",
    "report",
    "verify",
]
