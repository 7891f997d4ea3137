from collections.abc import Sequence

from tracio._core.server.event_json import EventJson

class Sealer:
    def __init__(self, keys: Sequence[object], json: EventJson) -> None: ...
