"""The exceptions, one for each kind of error of the library."""


class Error(Exception):
    """Why a call failed."""

    input: int | None = None
    """The index of the module at fault."""
    position: tuple[int, int] | None = None
    """The line and the column in its WGSL, counted from 1."""


class InvalidError(Error, ValueError):
    """A module is not valid SPIR-V or WGSL."""


class LimitError(Error):
    """A module is past a documented limit."""


class UnsupportedError(Error):
    """A module uses something that cannot be read, or that the target cannot express."""


class MismatchError(Error, ValueError):
    """The stages do not form a pipeline, or their interfaces do not match."""


class OptionsError(Error, ValueError):
    """An option is unknown, or does not apply to these modules."""


class TooManySlotsError(Error):
    """No way was found to fit into `max_slots`."""


class InternalError(Error):
    """A fault in stagelink. Later calls are not affected."""


def of_kind(kind: str, message: str, index: int | None, position: tuple[int, int] | None) -> Error:
    place = "" if index is None else f"module {index}" + "".join(f":{number}" for number in position or ()) + ": "
    classes = {subclass.__name__: subclass for subclass in Error.__subclasses__()}
    error = classes.get(f"{kind}Error", Error)(place + message)
    error.input, error.position = index, position
    return error
