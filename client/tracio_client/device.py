"""What `devices` lists."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Device:
    """One browser storage of an account. What its events told is None once they have expired."""

    id: str
    visitor_id: str
    browser: str | None
    os: str | None
    country: str | None
    first_seen_at: int  # in Unix milliseconds
    last_seen_at: int
    trusted: bool
