from os import PathLike

class Survey:
    title: str
    built_s: int
    records: int
    places: int
    asns: int

class Mmdb:
    def __init__(self, path: str | PathLike[str]) -> None: ...
    def close(self) -> None: ...
    def survey(self) -> Survey: ...
    def get(self, address: bytes) -> tuple[list[str], float, float, int, int] | None: ...
