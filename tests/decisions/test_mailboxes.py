import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracio.base.errors import OperatorError
from tracio.decisions.mailboxes import RELAYS, DisposableDomains, InvalidEmail, read_mailbox


@pytest.mark.parametrize(
    ("typed", "normalized"),
    [
        ("f.raud+1@gmail.com", "fraud@gmail.com"),
        (" F.R.AUD+a+b@GoogleMail.com. ", "fraud@gmail.com"),
        ('"fr\\aud"@gmail.com', "fraud@gmail.com"),
        ("fraud@ｇｍａｉｌ。com", "fraud@gmail.com"),
        ("a.nn+x@hotmail.co.uk", "a.nn@hotmail.co.uk"),
        ("a.nn+x@me.com", "a.nn@icloud.com"),
        ("a.n-n_+x@pm.me", "ann@proton.me"),
        ("a-nn+x@ya.ru", "a.nn@yandex.ru"),
        ("shop@ann.fastmail.com", "ann@fastmail.com"),
        ("+1@gmail.com", "+1@gmail.com"),
        # These may be other people's.
        ("A.nn+1@example.com", "a.nn+1@example.com"),
        ("ann-lee@yahoo.com", "ann-lee@yahoo.com"),
        ("a.nn+1@mail.gmail.com.example", "a.nn+1@mail.gmail.com.example"),
        ("Jose\u0301@Straße.example", "josé@xn--strae-oqa.example"),
        ('"ann lee"@example.com', '"ann lee"@example.com'),
    ],
)
def test_a_mailbox_has_one_spelling(typed, normalized):
    assert read_mailbox(typed) == (normalized, normalized.rpartition("@")[2])


@pytest.mark.parametrize(
    "typed", ["", "ann", "ann@", "@b.c", "a@b..c", "Ann <a@b.c>", "a@b.c, d@e.f", "a\ud800@b.c", "a" * 320 + "@b.c"]
)
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(InvalidEmail):
        read_mailbox(typed)


@settings(derandomize=True, max_examples=300)
@given(st.text('aB.+-_"\\é İ', min_size=1), st.sampled_from(["gmail.com", "pm.me", "a.b.fastmail.com", "é.example"]))
def test_normalizing_twice_changes_nothing(name, domain):
    try:
        mailbox = read_mailbox(f"{name}@{domain}")
    except InvalidEmail:
        return
    assert read_mailbox(mailbox.normalized) == mailbox


def test_throw_away_domains_include_their_subdomains_and_no_relay():
    disposable = DisposableDomains()
    assert "mailinator.com" in disposable and "a.mailinator.com" in disposable
    assert not any(each in disposable for each in ["gmail.com", "example.com", "xmailinator.com.example", *RELAYS])


def test_an_operators_file_replaces_the_list(tmp_path):
    (path := tmp_path / "domains.txt").write_text(
        "domain\r\n# ours\r\n@Trash.example, *.bin.example\r\nmozmail.com\r\n"
    )
    disposable = DisposableDomains(str(path))
    assert "trash.example" in disposable and "a.bin.example" in disposable
    assert "mailinator.com" not in disposable and "ann.mozmail.com" not in disposable
    path.write_text("a.example\nhttps://b.example/\n")
    with pytest.raises(OperatorError, match="line 2"):
        DisposableDomains(str(path))
