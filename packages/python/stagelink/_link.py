"""Linking one pipeline in this process."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from . import _errors, _native
from ._request import Code, Module, Options, plain_modules, settings
from .report import Report

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Linked:
    """A linked pipeline."""

    modules: list[bytes | str] = field(repr=False)
    """One for each module given, in the same order: `str` under `target="webgpu"`, otherwise `bytes`."""
    report: Report


def link(modules: Iterable[Code | Module], **options: Unpack[Options]) -> Linked:
    """Links the stages of one pipeline: `bytes` are SPIR-V and a `str` is WGSL. Other threads run meanwhile.

    Raises a subclass of `stagelink.Error`.
    """
    try:
        linked, report = _native.link(plain_modules(modules), settings(options))
    except _native.Failure as failure:
        raise _errors.of_kind(*failure.args) from None
    return Linked(linked, json.loads(report))
