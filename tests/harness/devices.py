"""The simulated browsers, and the addresses that tests give them."""

import ipaddress

from tracio.demo.devices import Signals, android, anyone, browser_headers, honest, in_full, iphone, laptop, probes

__all__ = [
    "Signals",
    "address",
    "android",
    "anyone",
    "behind",
    "browser_headers",
    "honest",
    "in_full",
    "iphone",
    "laptop",
    "probes",
]


def address(number: int) -> str:
    """A label for X-Forwarded-For, never connected to. Each number below 16,384 has a /24 of its own."""
    return str(ipaddress.IPv4Address("100.64.0.1") + number % 16384 * 256 + number // 16384 % 250)


def behind(number: int) -> dict[str, str]:
    return {"X-Forwarded-For": address(number)}
