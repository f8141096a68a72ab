"""The types of a report. It is the command's JSON for one pipeline, whose fields the manual explains."""

from typing import TypedDict


class Size(TypedDict):
    slots: int
    components: int
    bytes: int


class Place(TypedDict):
    location: int
    component: int
    patch: bool


class Stage(TypedDict):
    stage: str
    entry: str
    module: int
    instructions_before: int
    instructions_after: int
    unused_bindings: list[dict[str, str | int]]
    unused_attributes: list[dict[str, str | int]]


class Lane(TypedDict):
    path: str
    width: int
    before: Place | None
    after: Place | None
    fate: str
    reason: str | None
    text: str


class Varying(TypedDict):
    name: str
    type: str
    lanes: list[Lane]


class Variable(TypedDict):
    name: str
    type: str
    qualifiers: str
    place: Place
    slots: int


class Boundary(TypedDict):
    producer: str
    consumer: str | None
    before: Size
    after: Size
    varyings: list[Varying]
    variables: list[Variable]


class NewBinding(TypedDict):
    group: int
    binding: int
    name: str
    type: str
    old_binding: int | None
    element: int | None


class SplitAttribute(TypedDict):
    name: str
    location: int
    count: int


class _WhereTheyApply(TypedDict, total=False):
    new_bindings: list[NewBinding]
    split_attributes: list[SplitAttribute]
    fixed_uniforms: list[dict[str, object]]
    copied: str


class Report(_WhereTheyApply):
    version: int
    before: Size
    after: Size
    stages: list[Stage]
    boundaries: list[Boundary]
    new_resource_uses: list[dict[str, str | int]]
    warnings: list[str]
