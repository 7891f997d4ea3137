"""What is kept of a page's URL."""

import base64
import random
import string
import uuid
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracio._core.signals.url import mask_url

SHOP = "https://shop.example"
BASE64 = f"{string.ascii_letters}{string.digits}-_"


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        (f"{SHOP}/reset/MQ/c9x2kq-4f1d0a77b3e95c6d8a21/?token=X", f"{SHOP}/reset/MQ/*/?token="),
        (f"{SHOP}/?a=1&next=/b?c=2;d&e[]=&482913", f"{SHOP}/?a=&next=&e[]=&*"),
        (f"{SHOP}?ann@example.com=1&{'f0' * 16}=2", f"{SHOP}?*=&*="),
        ("https://ann:p@ss@shop.example:8443/a", "https://shop.example:8443/a"),
        ("myapp://ann@[::1]", "myapp://[::1]"),
        ("ann:secret@shop.example/a", "*/a"),
        (f"{SHOP}/cart;jsessionid=12/pay&code=34", f"{SHOP}/cart;jsessionid=/pay&code="),
        (f"{SHOP}/#access_token=a/b&state=c", f"{SHOP}/#access_token=&state="),
        (f"{SHOP}/?a=1#/invite/{uuid.UUID(int=1)}?b=2", f"{SHOP}/?a=#/invite/*?b="),
        (f"{SHOP}/help#step-2", f"{SHOP}/help#step-2"),
    ],
)
def test_values_and_credentials_go_and_names_stay(url, kept):
    assert mask_url(url) == kept


@pytest.mark.parametrize(
    "secret",
    [
        "MQ:1rXk2P:Zr0v8wYbN3uT-4cJq_1mHs9LdKe7AfGi5oBnCxWyVtE",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.dBjftJeZ4CVP",
        "550E8400-E29B-41D4-A716-446655440000",
        "01ARZ3NDEKTSV4RRFFQ69G5FAV",
        "4111111111111111",
        "report-507f1f77bcf86cd799439011.pdf",
        "ann@example.com",
        "ann%40example.com",
        "ann%2540example.com",
        quote("иван@пример.рф"),
        quote(base64.b64encode(b"ann.lee@example.com:1790000000").decode(), safe=""),
    ],
)
def test_a_segment_that_looks_like_a_secret_is_masked(secret):
    assert mask_url(f"{SHOP}/a/{secret}/b#{secret}") == f"{SHOP}/a/*/b#*"


@pytest.mark.parametrize(
    ("alphabet", "size", "most_missed"),
    [
        (BASE64, 20, 10),  # Devise
        (BASE64, 43, 0),
        (BASE64[:-2], 24, 2),  # Rails
        (BASE64[:-2], 40, 0),  # Laravel
        (string.ascii_lowercase + string.digits, 25, 10),
        ("0123456789abcdef", 16, 0),
    ],
)
def test_of_a_thousand_random_tokens_hardly_any_is_missed(alphabet, size, most_missed):
    chance = random.Random(size)
    tokens = ["".join(chance.choices(alphabet, k=size)) for _ in range(1000)]
    assert sum(mask_url(f"/{token}") != "/*" for token in tokens) <= most_missed


ORDINARY = """
    how-to-reset-your-password-in-10-easy-steps iphone-15-pro-max-256gb Samsung-QE55Q80C-4K-TV B08N5WRWNW WH-1000XM5
    2026 2026-01-15 2026-01-15T10:30:00Z 2026-01-01-2026-12-31 20260115103000 1234567 9780262033848 v1.2.3-rc1
    Ada_Lovelace getElementsByClassName Rechtsschutzversicherung szczegolowy-przewodnik-po-szczyrku index.html
    E=mc2 @ann react@18.2.0 100% привет-мир 日本語のページ
"""


@pytest.mark.parametrize("segment", [*ORDINARY.split(), *map(quote, ("привет-мир", "日本語", "crème brûlée"))])
def test_an_ordinary_segment_stays(segment):
    assert mask_url(f"{SHOP}/{segment}/") == f"{SHOP}/{segment}/"


PIECES = st.lists(st.sampled_from(["https://", "%40", "%25", "aB3xZ9", "4f1d0a77", *"/?#&=;@:%*-é"]) | st.text())


@given(PIECES.map("".join))
def test_masking_never_lengthens_and_is_settled_at_once(text):
    masked = mask_url(text)
    assert len(masked) <= len(text)
    assert mask_url(masked) == masked


@given(st.text(), st.text(), st.uuids())
def test_what_is_kept_does_not_depend_on_the_secrets(password, value, token):
    value = quote(value, safe="/?=;@:")
    url = f"https://ann:{quote(password, safe='')}@shop.example/a/{token}?b={value}#c={value}"
    assert mask_url(url) == f"{SHOP}/a/*?b=#c="
