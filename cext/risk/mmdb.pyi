from os import PathLike
from typing import IO

class Mmdb:
    title: str
    built_s: int
    places: int
    asns: int
    def __init__(self, path: str | PathLike[str]) -> None: ...
    def compile(self, out: IO[bytes]) -> None: ...
