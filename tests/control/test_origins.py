import pytest

from tracio.base.errors import OperatorError
from tracio.control.sites import read_origins

STARTS = r"htps:// htp:// httpss:// HTTPPS:// ttps:// hhtp:// httos:// htpps:// hxxps:// https// https:/ http: https/"


@pytest.mark.parametrize(
    "start",
    [*STARTS.split(), "https;//", "https:\\\\", "https:///", "https://https://", "https: //", "htps//", "ionic:/"],
)
def test_a_mistyped_scheme_is_named(start):
    with pytest.raises(OperatorError, match="mistyped scheme"):
        read_origins([f"{start}example.com"])


@pytest.mark.parametrize(
    "origin",
    [
        *(f"{scheme}://localhost" for scheme in ("capacitor", "ionic", "tauri", "app", "ms-appx-web", "ipfs", "wails")),
        *("chrome-extension://abcdefgh", "moz-extension://1-2", "http://httpd:8080", "https://http.cat", "shop://app"),
    ],
)
def test_app_schemes_and_hosts_that_resemble_a_scheme_stay(origin):
    assert read_origins([origin, f"{origin}/page//1"]) == [origin]


def test_a_bare_host_means_https():
    assert read_origins(["httpd:8080", "localhost/", "a.test//b"]) == [
        "https://httpd:8080",
        "https://localhost",
        "https://a.test",
    ]
