import pytest

from tracio.base.errors import OperatorError
from tracio.control.settings import load
from tracio.control.urls import redact


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path):
    (tmp_path / "t.toml").write_text("port = 1\nadmin_port = 1\nworkers = 1")
    settings = load({"port": "3"}, str(tmp_path / "t.toml"), {"TRACIO_PORT": "2", "TRACIO_ADMIN_PORT": " 2 "})
    assert (settings.port, settings.admin_port, settings.workers) == (3, 2, 1)


def test_both_ports_default_to_loopback():
    settings = load({}, environ={})
    assert (settings.host, settings.port, settings.admin_host, settings.admin_port) == (
        "127.0.0.1",
        8080,
        "127.0.0.1",
        8081,
    )


@pytest.mark.parametrize(
    "text",
    [
        'redis = ["a=redis://x", "b=unix:///y"]',
        'redis = "a=redis://x, b=unix:///y"',
        '\ufeff[redis]\r\na = "redis://x"\r\nb = "unix:///y"\r\n',
        '[redis]\ra = "redis://x"\rb = "unix:///y"\r',
    ],
)
def test_nodes_can_be_written_in_any_natural_way(tmp_path, text):
    (tmp_path / "t.toml").write_text(text)
    assert load({}, environ={"TRACIO_CONFIG": str(tmp_path / "t.toml")}).nodes == {"a": "redis://x", "b": "unix:///y"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("prot = 1", "prot.*did you mean `port`"),
        ("port = 1\nPORT = 2", "port is set twice"),
        ('log_level = "loud"', "log_level is one of debug, error, info, warning"),
        ("\nport =\xa01", "line 2 has a no-break space"),
        ("secret = “hunter2”", "line 1 has a left double quotation mark"),
        ("port = 70000", "port"),
        ("port = ", "not valid TOML"),
        ("format = 2", "newer release"),
        ('trusted-proxy = ["nginx"]', "trusted_proxy"),
        ('redis = ["redis://:hunter2@x"]', "NAME=URL"),
        ('redis = ["a=http://:hunter2@x"]', "redis://"),
        ('redis = ["a=redis://:hunter2/x@y"]', "percent-encode"),
        ('redis = ["a=redis://x", "a=redis://y"]', "twice"),
        ('redis = ["a=redis://x?password=hunter2&ssl_ca_certs=ca.pem"]', "TLS needs rediss://"),
        ('clickhouse = "http://u:hunter2@x"', "clickhouse://"),
    ],
)
def test_a_bad_setting_is_named_and_its_password_is_not(tmp_path, text, complaint):
    (tmp_path / "t.toml").write_text(text)
    with pytest.raises(OperatorError, match=complaint) as raised:
        load({}, str(tmp_path / "t.toml"), {})
    assert "hunter2" not in str(raised.value)


def test_a_file_that_is_missing_endless_or_not_text_is_refused_with_the_cause(tmp_path):
    (tmp_path / "zero").write_bytes(bytes(99))
    for path, cause in ((tmp_path / "none", "No such file"), ("/dev/zero", "limit"), (tmp_path / "zero", "UTF-8")):
        with pytest.raises(OperatorError, match=cause):
            load({}, str(path), {})


@pytest.mark.parametrize("typed", ["WARNING", "Warning\xa0", "warn", "ｗａｒｎｉｎｇ"])
def test_a_choice_may_be_typed_in_any_case_anywhere(tmp_path, typed):
    (tmp_path / "t.toml").write_text(f'Log-Level = "{typed}"\nport = " 80"')
    from_file = load({}, str(tmp_path / "t.toml"), {})
    others = load({"log_level": typed}, environ={}), load({}, environ={"TRACIO_LOG_LEVEL": typed})
    assert ({each.log_level for each in (from_file, *others)}, from_file.port) == ({"warning"}, 80)


def test_redacting_keeps_only_the_address():
    assert redact("rediss://user:p@ss@host:1/2?password=x") == "rediss://host:1/2"
