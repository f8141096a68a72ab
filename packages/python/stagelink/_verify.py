"""Comparing two pipelines. The command does it, so that a driver that crashes or hangs costs only its process."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ._command import PROGRAM
from ._errors import Error, MismatchError, OptionsError
from ._request import Code, Module, Options, plain_modules, settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

_WRONG_USAGE = 2


@dataclass(frozen=True)
class Verdict:
    """What a comparison found. It is true only if the pipelines are known to be the same."""

    verdict: Literal["same", "different", "inconclusive"]
    detail: str
    device: str

    def __bool__(self) -> bool:
        return self.verdict == "same"


def verify(
    before: Iterable[Code | Module],
    after: Iterable[Code],
    *,
    device: str | None = None,
    seed: int | None = None,
    scenes: int | None = None,
    **options: Unpack[Options],
) -> Verdict:
    """Compares modules with what `link` made of them under `options`.

    An interpreter always runs. `device` is a part of the name of a Vulkan device that draws as well, or `"none"`.
    """
    old, new = plain_modules(before), plain_modules(after)
    if len(old) != len(new):
        raise MismatchError(f"{len(old)} modules cannot be compared with {len(new)}")
    given = settings({**options, "device": device, "seed": seed, "scenes": scenes})
    flags = [f"--{name}" if text == "true" else f"--{name}={text}" for name, text in given if text != "false"]
    with tempfile.TemporaryDirectory(prefix="stagelink-") as folder:
        Path(folder, "after").mkdir()
        stages = []
        for index, ((code, entries), (linked, _)) in enumerate(zip(old, new, strict=True)):
            name, new_end = f"{index}{_extension(code)}", _extension(linked)
            _write(Path(folder, name), code)
            _write(Path(folder, "after", name.removesuffix(new_end) + new_end), linked)
            stages += [name + (entry if entry.startswith("@") else f":{entry}") for entry in entries] or [name]
        command = [str(PROGRAM), "verify", "--json", "--against=after", *flags, *stages]
        ran = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if not ran.stdout:
        raise (OptionsError if ran.returncode == _WRONG_USAGE else Error)(ran.stderr.strip().partition("\n")[0])
    document = json.loads(ran.stdout)
    (found,) = document["pipelines"]
    if "error" in found:
        raise Error(found["error"])
    return Verdict(found["verdict"], found["detail"], document["device"])


def _extension(code: bytes | str) -> str:
    return ".wgsl" if isinstance(code, str) else ".spv"


def _write(path: Path, code: bytes | str) -> None:
    path.write_bytes(code.encode() if isinstance(code, str) else code)
