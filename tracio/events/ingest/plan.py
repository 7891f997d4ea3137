"""The record of the insert under way, so that a retry resends exactly the same."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import msgspec


class DamagedPlan(Exception):
    pass


class Plan(msgspec.Struct, array_like=True, frozen=True):
    token: Annotated[str, msgspec.Meta(pattern=r"\A[\w.-]{1,100}\Z")]
    names: Annotated[list[str], msgspec.Meta(min_length=1)]  # the oldest files, which are deleted in this order


def read_plan(path: Path, waiting: Collection[str]) -> Plan | None:
    """If some of its files are missing, the insert was done, and their deletion was interrupted."""
    try:
        plan = msgspec.json.decode(path.read_bytes(), type=Plan)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise DamagedPlan(str(error)) from None
    left = [name for name in plan.names if name in waiting]
    if len(set(left)) < len(left):
        raise DamagedPlan("it names a file twice")
    # A damaged name also looks like a missing file, and must not get the others deleted.
    if 0 < len(left) < len(plan.names) and (left != plan.names[-len(left) :] or left[0] != min(waiting)):
        raise DamagedPlan("it names a file that is not there")
    return plan
