from urllib.parse import urlencode

import pytest
from clickhouse_driver import Client
from hypothesis import given
from hypothesis import strategies as st

from tests.harness import devices
from tests.harness.server import Tracio
from tracio.base.errors import OperatorError
from tracio.control.clickhouse_options import _CHECKS
from tracio.control.urls import check_clickhouse_url


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("compression=gzip", "compression cannot"),
        *((f"{name}=hunter2", f"cannot use the option {name}") for name in ("use_numpy", "password")),
        ("hunter2", "has no value"),
        *((f"connect_timeout={value}", "connect_timeout cannot") for value in ("soon", "-1", "nan", "1e99", "")),
        *((f"tcp_keepalive={value}", "tcp_keepalive cannot") for value in ("1,2", "1,2,999")),
        *((f"{name}=a:hunter2", f"{name} cannot") for name in ("alt_hosts", "verify", "ssl_version", "max_threads")),
        ("verify=0&verify=1", "twice"),
        ("ca_certs=ca.pem", "needs clickhouses://"),
        *((f"secure=1&{name}=/hunter2", f"TLS.*check {name}") for name in ("ca_certs", "certfile", "ciphers")),
        ("secure=1&ssl_version=SSLError", "TLS.*check ssl_version"),
    ],
)
def test_a_bad_option_is_named_and_its_value_is_not(options, complaint):
    with pytest.raises(OperatorError, match=complaint) as raised:
        check_clickhouse_url(f"clickhouse://u:hunter2@host/db?{options}")
    assert "hunter2" not in str(raised.value)


def test_good_options_are_used(clickhouse):
    options = "compression=false&connect_timeout=2.5&tcp_keepalive=60,5,3&client_name=a&max_block_size=77"
    check_clickhouse_url(url := f"{clickhouse.url('default')}?{options}")
    assert Client.from_url(url).execute("SELECT getSetting('max_block_size')") == [(77,)]


@given(
    st.sampled_from(["clickhouse", "clickhouses"]),
    st.dictionaries(
        st.sampled_from([*_CHECKS, "max_threads", "format_csv_delimiter"]) | st.text(max_size=3),
        st.sampled_from(["0", "1", "1,1,1", "PROTOCOL_TLS_CLIENT", "[", "-1"]) | st.text(max_size=5),
        max_size=2,
    ),
)
def test_any_options_are_refused_in_one_line_or_make_a_client(scheme, options):
    url = f"{scheme}://host?{urlencode(options)}"
    try:
        check_clickhouse_url(url)
    except OperatorError as error:
        assert "\n" not in str(error)
    else:
        assert Client.from_url(url).connection.hosts[0][0] == "host"


@pytest.mark.parametrize("method", ["lz4", "zstd"])
def test_events_travel_compressed_and_an_unknown_option_is_named(start, tmp_path, clickhouse, method):
    url = f"{clickhouse.url(method)}?compression={method}&max_thraeds=1"
    server = start(Tracio(tmp_path / "data", "--clickhouse", url, workers=1))
    result = server.client(site := server.add_site()).identify(devices.laptop(), "ann")
    assert server.event(site, result.event_id)["linked_id"] == "ann"
    assert '"options": ["max_thraeds"]' in server.log
