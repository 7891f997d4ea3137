import pytest

from tracio.addresses.zones import load_zones

ZONES = load_zones()


@pytest.mark.parametrize(
    ("zone", "country", "fits"),
    [
        ("Europe/Berlin", "DE", True),
        ("Pacific/Honolulu", "US", True),
        ("Asia/Calcutta", "IN", True),  # old names, which browsers still report
        ("Europe/Kiev", "UA", True),
        ("America/Buenos_Aires", "AR", True),
        ("Europe/Amsterdam", "DE", True),  # neighbours
        ("America/Toronto", "US", True),
        ("Asia/Bangkok", "VN", True),
        ("Etc/GMT+5", "US", True),
        ("Etc/GMT-2", "DE", True),
        ("UTC", "GH", True),
        ("Atlantic/Reykjavik", "IS", True),
        ("Europe/London", "DE", False),
        ("Africa/Lagos", "DE", False),  # the same only in winter
        ("Asia/Calcutta", "US", False),
        ("Africa/Accra", "US", False),
        ("Etc/GMT-8", "DE", False),
        ("UTC", "DE", None),
        ("Etc/UTC", "US", None),
        ("Atlantic/Reykjavik", "DE", None),
        ("Etc/Unknown", "DE", None),
        ("Mars/Olympus", "DE", None),
        ("", "DE", None),
        ("Europe/Berlin", "EU", None),
        ("Europe/Berlin", "", None),
    ],
)
def test_whether_a_zone_fits_a_country(zone, country, fits):
    assert ZONES.fits_in(zone, country) is fits
