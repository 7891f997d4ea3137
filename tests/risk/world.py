"""A made-up world of addresses, and a site that is visited from it. No address here is ever connected to."""

import base64
import json
import uuid
from functools import partial

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.harness import devices
from tests.harness.ipdata import city, network, write_mmdb
from tests.harness.processes import eventually
from tests.harness.server import Site
from tests.processes.admin.backend import HOSTILE, Backend
from tracio import ApiError
from tracio.addresses.intake import from_files, import_data
from tracio.addresses.kinds import KINDS
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.control.sites import add_site

PUBLIC_URL = "https://shop.example/id"
AGENT_KEY = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
AGENT_JWK = {
    "crv": "Ed25519",
    "kty": "OKP",
    "x": base64.urlsafe_b64encode(AGENT_KEY.public_key().public_bytes_raw()).decode().rstrip("="),
}
BERLIN, POTSDAM, TOKYO, VAGUE, ODD, NOWHERE = (f"100.{second}.0.9" for second in range(64, 70))
BERLIN_V6, CRAWLER = "2001:db8:1:2::9", "100.64.5.9"
LISTED = {  # an address of each version, whose neighbours are not listed
    "tor": ("100.64.1.9", "2001:db8:1:a::9"),
    "vpn": ("100.64.2.9", "2001:db8:1:b::9"),
    "relay": ("100.64.3.9", "2001:db8:1:c::9"),
    "datacenter": ("100.64.4.9", "2001:db8:1:d::9"),
}
_BERLIN = city("DE", "Berlin", 52.52, 13.405)
_BERLIN["location"] |= {"accuracy_radius": 20, "time_zone": "Europe/Berlin"}
PLACES = {
    "100.64.0.0/16": _BERLIN,
    "2001:db8:1::/48": _BERLIN,
    "100.65.0.0/16": city("DE", "Potsdam", 52.39, 13.06),
    "100.66.0.0/16": city("JP", "Tōkyō", 35.68, 139.69),
    "100.67.0.0/16": {
        "country": {"iso_code": "US"},
        "location": {"latitude": 37.75, "longitude": -97.82, "accuracy_radius": 1000},
    },
    "100.68.0.0/16": city("DE", HOSTILE, 52.5, 13.4),
}
NETWORKS = {
    "100.64.0.0/15": network(64500, "Home Net"),
    "2001:db8:1::/48": network(64500, "Home Net"),
    "100.66.0.0/16": network(4_200_000_000, "Cloud Net"),
    "100.68.0.0/16": network(64502, HOSTILE),
}
_GERMAN = {"timezone": "Europe/Berlin", "languages": ["de-DE", "de"]}
LAPTOP = devices.laptop() | _GERMAN
# What a browser sends beside the signals
HEADERS = {
    "User-Agent": LAPTOP["user_agent"],
    "Origin": "https://shop.example",
    "Accept-Language": "de-DE,de;q=0.9",
    "Sec-CH-UA": '"Not=A?Brand";v="24", "Chromium";v="150"',
    "Sec-CH-UA-Platform": '"Windows"',
}


def write_files(folder):
    """A file for `tracio ipdata add` by each kind."""
    texts = {kind: "\n".join(addresses) for kind, addresses in LISTED.items()}
    for kind in ("vpn", "datacenter"):  # as the public lists do
        texts[kind] += "\n" + texts["relay"]
    texts["datacenter"] += "\nAS4200000000"
    texts["googlebot"] = json.dumps({"prefixes": [{"ipv4Prefix": "100.64.5.0/28"}, {"ipv6Prefix": "2001:db8:5::/64"}]})
    texts["signed-agents"] = json.dumps({"keys": [AGENT_JWK]})
    files = {kind: folder / ("agent.example.json" if kind == "signed-agents" else kind) for kind in texts}
    for kind, text in texts.items():
        files[kind].write_text(text)
    files["location"] = write_mmdb(folder / "location", PLACES, "DBIP-City-Lite")
    files["asn"] = write_mmdb(folder / "asn", NETWORKS)
    return files


def install(data_dir, files):
    for kind, path in files.items():
        import_data(data_dir, KINDS[kind], from_files([path]), print)


class Shop(Backend):
    def __init__(self, server, **settings):
        """Its settings are made with the site, so the first visit has them."""

        def add(control):
            site, secret_key = add_site(control, uuid.uuid4().hex)
            for name, value in {"show_risk": True, **settings}.items():
                setattr(site, name, value)
            return site, secret_key

        self.server, self._browsers = server, {}
        site, secret_key = Registry(Settings(data_dir=str(server.data_dir))).edit(add)
        self.site, self.site_id = Site(site.name, site.public_key, secret_key), site.id

    def come(self, address=BERLIN, device=0, headers=None, **signals):
        """An honest browser's visit, but for the changes. Each number is another laptop, which keeps its token."""
        if device not in self._browsers:
            self._browsers[device] = self.server.client(self.site)
        sent = {**HEADERS, "X-Forwarded-For": address, **(headers or {})}
        return self._browsers[device].identify(
            devices.honest({**devices.laptop(device), **_GERMAN, **signals}),
            headers={name: value for name, value in sent.items() if value is not None},
        )

    def event(self, result):
        """On a busy machine the writer can take longer than one request waits."""
        return eventually(partial(super().event, result), tolerate=ApiError)

    def see(self, *arguments, **changes):
        return self.event(self.come(*arguments, **changes))


def codes(event):
    """Of an event, or of the answer of a site that shows risk."""
    risk = event["tracio"]["risk"] if isinstance(event, dict) else event.risk
    return {finding["code"] for finding in risk}
