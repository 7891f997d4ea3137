"""The binary and the images run on hosts that lack the files of the system that built them."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.mounts


def run_as_the_binary(mounts, script):
    script = f"import sys, tracio.cli; sys.frozen = True; tracio.cli.prepare_environment(); {script}"
    command = ["unshare", "--mount", "sh", "-ec", f'{mounts}; exec "$@"', "sh", sys.executable, "-c", script]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SSL_", "TZ"))}
    return subprocess.check_output(command, env=environment, text=True).split()


def test_a_rule_names_a_time_zone_on_a_host_without_zone_files():
    rule = 'timestamp("2030-07-01T12:00:00Z").getHours("Asia/Tokyo") == 21'
    script = "import chdb; from tracio.decisions.rules.condition import Condition\n"
    script += f"print(Condition({rule!r}, []).matches({{}}))"
    assert run_as_the_binary("mount -t tmpfs none /usr/share/zoneinfo", script) == ["True"]


@pytest.mark.parametrize("bundle", ["/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem"])
def test_the_authorities_of_fedora_and_suse_are_trusted(tmp_path, bundle):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", tmp_path / "key"]
    subprocess.run(["openssl", "req", "-x509", *key, "-subj", "/CN=own", "-out", tmp_path / "ca"], check=True)
    mounts = f"mount -t tmpfs none /etc; mount -t tmpfs none /usr/lib/ssl; install -D {tmp_path}/ca {bundle}"
    script = "import ssl; print(*(ca['subject'][0][0][1] for ca in ssl.create_default_context().get_ca_certs()))"
    assert run_as_the_binary(mounts, script) == ["own"]
