import re
from pathlib import Path

import fingerprint_server_sdk as sdk

from tracio.addresses.kinds import KINDS
from tracio.events import shapes

DOCS = Path(__file__).parents[2] / "docs"
MODELS = {
    "": (sdk.Event, shapes.Event),
    "bot_info.": (sdk.BotInfo, shapes.BotInfo),
    "confidence.": (sdk.IdentificationConfidence, shapes.Confidence),
    "geolocation.": (sdk.Geolocation, shapes.Geolocation),
    "ip_blocklist.": (sdk.IPBlockList, shapes.IpBlocklist),
    "ip_info.*.": (sdk.IPInfoV4, shapes.AddressInfo),
    "tampering_details.": (sdk.TamperingDetails, shapes.TamperingDetails),
    "velocity.": (sdk.Velocity, shapes.Velocity),
    "vpn_methods.": (sdk.VpnMethods, shapes.VpnMethods),
}


def test_the_manual_lists_exactly_the_fields_that_are_absent():
    table = (DOCS / "fingerprint.md").read_text().partition("## Fields that are never present")[2].split("\n\n")[1]
    listed = {name for name in re.findall("`(.+?)`", table) if not name.startswith("supplementary_id_high_recall.")}
    assert listed == {
        prefix + name
        for prefix, (theirs, ours) in MODELS.items()
        for name in theirs.model_fields.keys() - set(ours.__struct_fields__)
    }


def test_the_manual_names_every_kind_of_address_data():
    assert set(KINDS) <= set(re.findall("`(.+?)`", (DOCS / "address-data.md").read_text()))
