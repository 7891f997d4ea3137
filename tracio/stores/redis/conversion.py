"""Whether a Redis node's keys can be used, or have yet to be converted from an earlier release's format."""

from redis import RedisError

from tracio.control.nodes import Client
from tracio.control.registry import KEY as CONTROL
from tracio.control.vault import HEADER_BYTES, is_outdated

CONVERTING = "tracio:converting"  # from the conversion of the node's control document until that of its last key
READ_HEADER = "GETRANGE", CONTROL, 0, HEADER_BYTES - 1
READ_MARK = "EXISTS", CONVERTING
UNCONVERTED = "its keys are being converted from an earlier release's format"


class Unconverted(RedisError):
    pass


def is_converted(header: object, mark: object) -> bool:
    """From the replies to the two reads, in that order. On a cluster, all shards but one answer each with an error."""
    return not (isinstance(header, bytes) and is_outdated(header)) and mark != 1


def require_converted(client: Client) -> None:
    if not is_converted(client.execute_command(*READ_HEADER), client.execute_command(*READ_MARK)):
        raise Unconverted(UNCONVERTED)
