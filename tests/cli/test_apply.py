import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.server import TRACIO, Site
from tracio import ApiError
from tracio.cli import main
from tracio.control import webhooks
from tracio.control.registry import Registry
from tracio.control.settings import Settings

SHIPPED = (Path(__file__).parents[2] / "deploy/sites.toml").read_text()
RULE = '[[rule]]\nid = "all"\nwhen = "true"\nthen = "review"\n'


@pytest.fixture
def apply(tmp_path, capsys):
    def run(text, *flags, directory=tmp_path / "data"):
        (tmp_path / "sites.toml").write_text(text)
        failed = main(["site", "apply", str(tmp_path / "sites.toml"), "--json", "--data-dir", str(directory), *flags])
        out, errors = capsys.readouterr()
        return errors if failed else json.loads(out)

    return run


@pytest.fixture
def control(tmp_path):
    return lambda: Registry(Settings(data_dir=str(tmp_path / "data")), read_only=True).latest()


def test_the_shipped_file_applies_once_and_a_dry_run_never(apply, control, tmp_path):
    planned = apply(SHIPPED, "--dry-run")
    assert not (tmp_path / "data").exists() and not any(each["secret"] for each in planned)
    made = apply(SHIPPED)
    assert (len(made), [each["secret"][:3] for each in made if each["secret"]]) == (len(planned), ["sk_", "whs", "sk_"])
    before = control()
    assert before.site("shop").origins == ["https://shop.example.com", "https://*.shop.example.com"]
    assert (apply(SHIPPED), control()) == ([], before)


def test_what_is_left_out_stays_and_what_is_given_replaces(apply, control, tmp_path):
    (tmp_path / "rules.toml").write_text(RULE)
    apply(SHIPPED.replace("# rules_file", "rules_file"))
    (hook,) = control().site("shop").webhooks
    edited = f'\ufeff[[Site]]\r\nName = "shop"\r\nRetention-Days = "30"\r\n[[Site.webhook]]\r\nURL = "{hook.url}"'
    assert [each["text"] for each in apply(edited)] == [
        "retention_days: 90 to 30",
        "webhook to hooks.example.com changed",
    ]
    site = control().site("shop")
    assert (len(site.origins), site.rules, len(control().sites)) == (2, RULE, 2)
    assert site.webhooks == [webhooks.Webhook(hook.id, hook.url, hook.secret)]

    apply('[[site]]\nname = "shop"\nwebhook = []\nrules_file = ""\npeople = {}\npoints = { tor_exit = 3 }')
    site = control().site("shop")
    assert (site.webhooks, site.rules, site.people, site.points) == ([], "", {}, {"tor_exit": 3})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('origin = ["a.test"]', "did you mean `origins`"),
        ('origins = ["htps://a.test"]', "mistyped scheme"),
        ("retention_days = 0", "retention is 1 to"),
        ("hide_result = [1]", "hide_result"),
        ("points = { tor = 3 }", "no finding has the code"),
        ('people = { ann = "boss" }', "one of viewer, analyst"),
        ('rules_file = "missing.toml"', "missing.toml': No such file"),
        (r'secret_key_file = "a\u0000b"', "site 'new': cannot read"),
        ('rules_file = "sites.toml"', "site 'new'"),
        ('secret_key_file = "sites.toml"', "32 or more random characters"),
        ('webhook = [{ url = "ftp://a.test" }]', "is not a https://"),
        ('webhook = [{ url = "https://a.test", when = "event." }]', "site 'new'"),
        ('[[site]]\nname = "new"', "given twice"),
        ("name = \u201cnew\u201d", "left double quotation mark"),
    ],
)
def test_a_bad_file_names_the_cause_and_changes_nothing(apply, control, line, message):
    assert message in apply(f'{SHIPPED}\n[[site]]\nname = "new"\n{line}')
    assert control().sites == []


def test_keys_from_the_file_work_on_a_running_server_and_the_last_one_overlaps(apply, server, tmp_path):
    old, new = (Site("coded", "pk_coded_site", letter * 32) for letter in "ab")
    (tmp_path / "rules.toml").write_text(RULE)
    text = '[[site]]\nname = "coded"\npublic_key = "pk_coded_site"\nsecret_key_file = "key"\nrules_file = "rules.toml"'
    for site in (old, new):
        (tmp_path / "key").write_text(f"{site.secret_key}\n")
        assert not any(each["secret"] for each in apply(text, directory=server.data_dir))
    assert apply(text, directory=server.data_dir) == []

    def decide(site):
        event_id = server.client(site).identify(devices.laptop()).event_id
        return server.api(site, f"/v4/events/{event_id}/decision", "POST", {})["decision"]

    assert eventually(lambda: decide(new), tolerate=ApiError) == decide(old) == "review"
    assert "cannot change" in apply(text.replace("pk_coded", "pk_other"), directory=server.data_dir)
    assert "another site has" in apply(text.replace('"coded"', '"other"'), directory=server.data_dir)


@pytest.mark.slow
def test_a_name_that_the_locale_cannot_spell_is_printed_with_escapes(tmp_path):
    (tmp_path / "sites.toml").write_text('[[site]]\nname = "caf\\u00e9"')
    command = [*TRACIO, "site", "apply", tmp_path / "sites.toml", "--data-dir", tmp_path / "data"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"caf\xe9: added" in printed
