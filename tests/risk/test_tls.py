"""Descriptions of the TLS handshake. tests/agent/test_tls.py makes real ones."""

import pytest

from tests.harness import devices
from tests.harness.server import Tracio
from tracio import Client
from tracio.base.errors import OperatorError
from tracio.control.settings import load

CHROME, IPHONE = devices.laptop(), devices.iphone()
FIREFOX = CHROME | {"user_agent": "Mozilla/5.0 (Windows NT 10.0; rv:150.0) Gecko/20100101 Firefox/150.0"}
BROWSERS = {"chrome": CHROME, "firefox": FIREFOX, "iphone": IPHONE}
AES_128, AES_256, CHACHA = "TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"


def ciphers(*first, others=12):
    return ":".join([*first, *(f"0xc0{number:02x}" for number in range(others))])


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    with Tracio(tmp_path_factory.mktemp("tls") / "data", "--tls-header", "X-TLS", workers=1) as server:
        yield server, server.add_site()


def event_of(described, signals, header, **options):
    server, site = described
    result = Client(server.url, site.public_key, **options).identify(signals, headers={"x-tls": header})
    return server.event(site, result.event_id)


def is_mismatch(event):
    return "tls_mismatch" in [each["code"] for each in event["tracio"]["risk"]]


@pytest.mark.parametrize(
    ("header", "fits"),
    [
        (ciphers("0x3a3a", AES_128, AES_256, CHACHA), {"chrome", "iphone"}),
        (ciphers("0xFAFA", AES_128, AES_256, CHACHA, others=17), {"iphone"}),
        (ciphers(AES_128, CHACHA, AES_256, others=14), {"firefox"}),
        (ciphers(AES_256, CHACHA, AES_128, others=15), set()),
        (ciphers("0x3a3a", AES_128, others=60), set()),
        ("t13d1516h2_8daaf6152771_02713d6af862", {"chrome"}),
        ("t13d1717h2_5b57614c22b0_3cbfd9057e0d", {"firefox"}),
        ("t13d2014h2_a09f3c656075_14788d8d241b", {"iphone"}),
        ("t13d1618h2_0123456789ab_0123456789ab", set(BROWSERS)),
        ("q13d0311h3_55b375c5d22e_653d80c3fe9d", set(BROWSERS)),
        ("t13d3112h2_e8f1e7e78f70_6bebaf5329ac", set()),
        ("t13d1812h1_85036bcba153_b26ce05bbdd6", set()),
        ("t12d1516h2_8daaf6152771_02713d6af862", set()),
        ("-", set(BROWSERS)),
        ("", set(BROWSERS)),
    ],
)
def test_a_handshake_fits_only_the_browsers_that_make_it(described, header, fits):
    assert {name for name, signals in BROWSERS.items() if not is_mismatch(event_of(described, signals, header))} == fits


def test_the_event_names_the_handshake_whatever_its_grease_and_is_no_bot_for_it(described):
    one, other = (event_of(described, FIREFOX, ciphers(grease, AES_128)) for grease in ("0x0a0a", "0xdada"))
    assert one["tracio"]["tls"] == other["tracio"]["tls"] and one["tracio"]["tls"].startswith("13_")
    assert one["tracio"]["hardware"] != event_of(described, IPHONE, "")["tracio"]["hardware"]
    assert is_mismatch(one) and "bot" not in one
    assert event_of(described, CHROME, "<b>")["tracio"]["tls"] == "unreadable"


def test_only_a_trusted_proxy_is_believed(described):
    event = event_of(described, CHROME, ciphers(AES_256), local_address="127.0.0.9")
    assert "tls" not in event["tracio"] and not is_mismatch(event)
    with pytest.raises(OperatorError, match="tls_header needs trusted_proxy"):
        load({"tls_header": "X-TLS"}, environ={})
