"""The fuzz targets for files that people write. Each is read, or refused with a message. targets.py runs them."""

import contextlib
import io
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

import atheris

from tracio.base.errors import OperatorError

with atheris.instrument_imports(
    include=[
        "tracio.decisions.accounts.files",
        "tracio.decisions.lists",
        "tracio.decisions.rules",
        "tracio.cli.site_file",
        "tracio.base.user_files",
        "tracio.identity.truth",
    ]
):
    from tracio.base.user_files import decoded, read_lines, read_time
    from tracio.cli.site_file.file import read_sites
    from tracio.decisions.accounts.files import Columns, read_accounts
    from tracio.decisions.lists.files import Defaults, read_drafts
    from tracio.decisions.lists.formulas import guarded, unguarded
    from tracio.decisions.lists.kinds import KINDS
    from tracio.decisions.rules import ConditionFailed, RuleSet
    from tracio.decisions.rules.inputs import condition_of
    from tracio.decisions.rules.memory import Conditions
    from tracio.identity.truth import read_truth

FOLDER = tempfile.TemporaryDirectory()
VISITS: list[dict[str, Any]] = [
    {"action": "signup", "findings": ["a"], "visitor": {"accounts": 1}, "account": None, "event": {"vpn": True}},
    {"action": "login", "findings": [], "visitor": {"accounts": 0}, "account": {"id": "a"}, "event": {}},
]


def tables(data: bytes) -> None:
    """Imports of entries and accounts, the truth of labelled visits, a date, and a cell's way through a spreadsheet."""
    text = data.decode(errors="replace").replace("\0", "")
    assert unguarded(guarded(text)) == text
    with contextlib.suppress(OperatorError):
        moment = read_time(text)
        assert read_time(moment.isoformat()) == moment or moment.year < 1000
    for defaults in (Defaults(), *(Defaults("block", kind) for kind in KINDS)):
        with contextlib.suppress(OperatorError):
            for draft in read_drafts(decoded(data, "the file"), defaults, lambda _: None):
                assert draft.checked() == draft
    (path := Path(FOLDER.name, "accounts.csv")).write_bytes(data)
    with contextlib.suppress(OperatorError):
        assert all(linked_id for linked_id, _ in read_accounts(read_lines(str(path)), Columns(), lambda _: None))
    with contextlib.suppress(OperatorError):
        list(read_truth(io.BytesIO(data)))


def rules(data: bytes) -> None:
    """A file of rules, and one condition. A remembered result must be the one that CEL gives."""
    text = data.decode(errors="replace")
    with contextlib.suppress(OperatorError):
        RuleSet.parse(text).evaluate(VISITS[0])
    with contextlib.suppress(OperatorError, ConditionFailed):
        conditions = Conditions([condition := condition_of(text)])
        for visit in VISITS:
            assert conditions.results(visit) == [condition.matches(visit)]
        condition_of(text, is_new=True)


def sites(data: bytes) -> None:
    """The file of `tracio site apply`. It names no other file outside its folder, since that would be opened."""
    (path := Path(FOLDER.name, "sites.toml")).write_bytes(data)
    if b"file" not in data.lower() or not set(data) & set(b"/\\"):
        with contextlib.suppress(OperatorError):
            read_sites(path)


SEEDS = {
    tables: [
        b'Blocked\r\nList;Kind;Value;Note;Expires\r\nblock;address;192.0.2.0/24;"a;b";2099-01-02\r\n',
        b"list,kind,value\ntrust,asn,AS64496\nblock,country,de\nblock,account,ann\n",
        b"# a comment\n192.0.2.1\n2001:db8::/32\n",
        b'RU,BY "KP";sanctions # 2022\nAS 64500|AS64501\n',
        "Customer e-mail;Expiry\r\n'+zoë@example.com;31.01.2099\r\n".encode("cp1252"),
        "Kunde\r\na@example.com b@example.com\r\n".encode("utf-16"),
        b"Jan 31, 2099 5:00 PM UTC+2",
        b'Users\nid;name;E-mail\n="007";"a;b";A.n+1@gmail.com\n8;;NULL\n(2 rows)\n',
        b"auth0|1,a@example.com\n2\n",
        b"visit,device\n1,a\n2,b\n",
    ],
    rules: [
        (files("tracio.decisions.rules") / "starter.toml").read_bytes(),
        b'has(account.id) && findings.exists(each, each.matches("^a")) || event["vpn"]',
        b'"id" in account && account["id"] != "" || event.tracio.risk.map(a, {a.code: 1.5})[0] == null',
        b"action == 'signup' && visitor.accounts > 0",
    ],
    sites: [
        b'[[site]]\nname = "shop"\norigins = ["https://shop.example"]\nretention_days = 30\n'
        b'[site.people]\n"ann@shop.example" = "viewer"\n'
        b'[[site.webhook]]\nurl = "https://shop.example"\nwhen = "event.vpn"\n',
        b'[[site]]\nname = "shop"\nrules_file = "sites.toml"\nsecret_key_file = "none"\n',
    ],
}
