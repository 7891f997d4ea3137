"""Environment variables that libraries read when they load. The server's processes inherit them."""

import os
import sys
from importlib.resources import files
from pathlib import Path

SYSTEM_ZONES = Path("/usr/share/zoneinfo")
CA_BUNDLES = (
    Path("/etc/ssl/certs/ca-certificates.crt"),  # Debian, Arch, Gentoo, NixOS
    Path("/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"),  # Fedora, Red Hat, Amazon Linux
    Path("/etc/ssl/ca-bundle.pem"),  # SUSE
    Path("/etc/ssl/cert.pem"),
)


def prepare_environment() -> None:
    # Or ClickHouse's driver fills a table of 400 years' dates as it is imported. The spelling is the driver's.
    os.environ.setdefault("CLICKHOUSE_DRIVER_LASY_DATE_LUT", "1")
    # For CEL. Not on every host, since chdb fails to load if /etc/localtime leads to another folder than TZDIR.
    if not any(SYSTEM_ZONES.glob("*")):
        os.environ.setdefault("TZDIR", str(files("tzdata") / "zoneinfo"))
    # The binary's OpenSSL looks only where the system that built it keeps its certificates.
    if getattr(sys, "frozen", False) and (bundle := next(filter(Path.exists, CA_BUNDLES), None)):
        os.environ.setdefault("SSL_CERT_FILE", str(bundle))
