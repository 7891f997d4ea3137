import shlex

import pytest

from tests.test_readme import blocks
from tracio.cli import main


@pytest.fixture
def tracio(tmp_path, capsys):
    def run(*arguments):
        status = main([*arguments, "--data-dir", str(tmp_path)])
        return status, "".join(capsys.readouterr())

    run("site", "add", "shop")
    return run


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "nowhere", "http://127.0.0.1/"], "no site named"),
        (["add", "shop", "127.0.0.1/hook"], "is not a https:// or http:// URL"),
        (["add", "shop", "ftp://127.0.0.1/hook"], "is not a https:// or http:// URL"),
        (["add", "shop", "http://ann:hunter2@127.0.0.1/"], "no user or password"),
        (["add", "shop", "http://127.0.0.1/a\r\nX: y"], "no space"),
        (["add", "shop", "http://127.0.0.1/" + "a" * 2048], "2,048 characters"),
        (["add", "shop", "http://127.0.0.1/", "--when", "event.bot ="], "CEL has `==`"),
        (["add", "shop", "http://127.0.0.1/", "--when", ""], "Syntax error"),
        (["add", "shop", "http://127.0.0.1/", "--when", "event.suspectScore > 3"], "`event.suspect_score`"),
        (["add", "shop", "http://127.0.0.1/", "--when", "has(event.velocity)"], "no `event.velocity`"),
        (["add", "shop", "http://127.0.0.1/", "--when", "decision == 'block'"], "unknown variable"),
        (["add", "shop", "http://127.0.0.1/", "--decisions", "--when", "visitor.acounts > 1"], "`visitor.accounts`"),
        (["add", "shop", "http://127.0.0.1/", "--decisions", "--when", "event.url == ''"], "has no field `url`"),
        (["remove", "shop", "wh_0"], "no webhook with that ID"),
        (["test", "shop"], "has no webhooks"),
    ],
)
def test_a_mistake_is_named_and_adds_nothing(tracio, arguments, cause):
    status, said = tracio("webhook", *arguments)
    assert status and cause in said and "hunter2" not in said
    assert tracio("webhook", "list", "--json") == (0, "[]\n")


@pytest.mark.slow
def test_a_site_can_have_twenty_webhooks(tracio):
    assert [tracio("webhook", "add", "shop", "http://127.0.0.1/")[0] for _ in range(21)] == [0] * 20 + [1]


def test_the_manuals_commands_and_filters_are_accepted(tracio):
    commands, filters = (blocks("docs/webhooks.md", language)[0].splitlines() for language in ("sh", "cel"))
    for command in commands:
        assert tracio(*shlex.split(command)[1:])[0] == 0
    for text in filters:
        flags = ["--decisions"] if "reasons" in text else []
        assert tracio("webhook", "add", "shop", "http://127.0.0.1/", "--when", text, *flags)[0] == 0
