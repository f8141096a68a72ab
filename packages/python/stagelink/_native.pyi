VERSION: str

class Failure(Exception): ...

def link(
    modules: list[tuple[bytes | str, list[str]]], settings: list[tuple[str, str]]
) -> tuple[list[bytes | str], str]: ...
