from tracio.decisions.keys import SiteKeys
from tracio.events.query.stored import Key

from ..redis.rounds import Round

KEPT_MS: int
MAX_MARKS: int
CALLER_END: int

def restore(keys: SiteKeys, round: Round, key: Key, mark: bytes) -> None: ...
