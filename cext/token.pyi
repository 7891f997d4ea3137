from collections.abc import Sequence

from tracio.config.control import ServerKey

class Keyring:
    def __init__(self, keys: Sequence[ServerKey]) -> None: ...
