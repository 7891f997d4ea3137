"""The system's Firefox, with a profile that shows no welcome and reaches nothing but loopback."""

import json
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def refusing_port() -> Iterator[int]:
    """A loopback port that is ours and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextmanager
def new_profile(home: Path, own_preferences: Mapping[str, object]) -> Iterator[Path]:
    with refusing_port() as dead_proxy:
        preferences = {
            "browser.aboutwelcome.enabled": False,
            "browser.preonboarding.enabled": False,
            "datareporting.policy.dataSubmissionEnabled": False,
            # Loopback bypasses a proxy, so this stops all background traffic and nothing else.
            "network.proxy.type": 1,
            "network.proxy.socks": "127.0.0.1",
            "network.proxy.socks_port": dead_proxy,
            "network.proxy.socks5_remote_dns": True,
            "network.proxy.failover_direct": False,
            "network.proxy.allow_bypass": False,
            "network.captive-portal-service.enabled": False,
            "network.connectivity-service.enabled": False,
            "network.trr.mode": 5,
            **own_preferences,
        }
        profile = home / "profile"
        profile.mkdir()
        lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
        (profile / "user.js").write_text("".join(lines))
        yield profile
