"""Modules and options as the caller gives them, and as the native module and the command take them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypedDict

Code: TypeAlias = bytes | bytearray | memoryview | str
Constant: TypeAlias = bool | int | float


@dataclass(frozen=True)
class Module:
    """SPIR-V or WGSL, and which of its entry points belong to the pipeline."""

    code: Code
    entries: str | Sequence[str] = ()
    """Each is `NAME`, `@STAGE` or `NAME@STAGE`, as in `main@frag`. None at all stands for all of them."""


class Options(TypedDict, total=False):
    """The options of `stagelink link`, with `_` for `-`."""

    target: Literal["vulkan", "portable", "scalar", "opengl", "webgpu"]
    fast_math: bool
    exact: bool
    spec: Mapping[str, Constant]
    """Such as `{"frag:0": True}`."""
    uniform: Mapping[str, Constant | str | Sequence[Constant]]
    """Such as `{"opacity": 1, "tint": [1, 0, 0]}`."""
    mediump: Sequence[str]
    move_resources: bool
    visible: Sequence[str]
    """Such as `["frag:0.1", "frag:push=0..64"]`."""
    drop_unused: bool
    no_fragment: bool
    smallest: bool
    max_slots: int | None
    strip: bool
    define: Mapping[str, Constant]
    """Values for WGSL's overrides, by name or id."""
    target_env: Literal["vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3", "vulkan1.4", "opengl"] | None
    keep_coordinate_space: bool


def plain_modules(modules: Iterable[Code | Module]) -> list[tuple[bytes | str, list[str]]]:
    if isinstance(modules, Code):
        raise TypeError("expected a list of modules, not one module")
    return [_plain(module if isinstance(module, Module) else Module(module)) for module in modules]


def _plain(module: Module) -> tuple[bytes | str, list[str]]:
    code = module.code if isinstance(module.code, bytes | str) else memoryview(module.code).tobytes()
    return code, [module.entries] if isinstance(module.entries, str) else list(module.entries)


def settings(options: Mapping[str, object]) -> list[tuple[str, str]]:
    """A name and a text for each option, and for each item of a list or a mapping."""
    return [(name.replace("_", "-"), text) for name, value in options.items() for text in _texts(value)]


def _texts(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={','.join(_texts(item))}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)]
    if isinstance(value, bool):
        return [str(value).lower()]
    return [] if value is None else [str(value)]
