"""The model that the normalizer reads from a user agent."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.test_normalize import values_of
from tests.harness.phones import ANDROID_APPS, HIDDEN, IPHONE_APPS, android_view, iphone_view

MODELS = ("CPH2609", "LM-G820", "ANE-LX1", "SH-01", "moto g(8) power", "moto g stylus (2023)", "MI 8", "vivo 1906")
LOCALES = (
    "de",
    "de-de",
    "de-DE",
    "de_DE",
    "DE-DE",
    "fil-ph",
    "es-419",
    "zh-Hans-CN",
    "zh_CN_#Hans",
    "en-",
    "sr-rs-latn",
)
COMMENTS = (
    "Linux; Android 13; {}",
    "Linux; Android 13; {}; wv",
    "Linux; Android 13; {} Build/TP1A.220905.001; wv",
    "Linux; Android 13; U; {}",
    "Linux; arm_64; Android 13; {}",
    "Linux; Android 13; SAMSUNG {}",
    "Linux; Android 12; HarmonyOS; {}; HMSCore 6.15.0.302",
    *(f"Linux; U; Android 13; {locale}; {{}}{build}" for locale in LOCALES for build in ("", " Build/TP1A.220905.001")),
    "Linux; U; Android 13;de-de;{} Build/TP1A.220905.001",
    "Linux; U; Android 13; {}; de-de",
)


def hinted(model):
    return values_of({"model": model})["model"]


@pytest.mark.parametrize("model", MODELS)
def test_every_form_of_android_user_agent_gives_the_model_that_hints_would(model):
    views = [android_view(comment.format(model)) for comment in COMMENTS]
    views += [android_view(HIDDEN, app.format(model)) for app in ANDROID_APPS]
    assert [view["user_agent"] for view in views if values_of(view).get("model") != hinted(model)] == []


@pytest.mark.parametrize(
    "comment",
    [
        HIDDEN,
        "Linux; Android 10; K",
        "Linux; Android 14; wv",
        "Linux; U; Android 14; it-it",
        "Android 14; Mobile; rv:150.0",
        "Linux; Android 10; K Build/QP1A; wv",
        "Linux; U; Android 14; it-it; Build/UP1A",
    ],
)
def test_a_user_agent_without_a_model_gives_none(comment):
    assert "model" not in values_of(android_view(comment, "[FB_IAB/FB4A;FBAV/520.0.0.1;]"))


def test_client_hints_come_before_the_user_agent():
    assert values_of(android_view("Linux; Android 13; CPH2609") | {"model": "OnePlus 12R"})["model"] == hinted(
        "OnePlus 12R"
    )


@pytest.mark.parametrize("app", IPHONE_APPS)
def test_an_app_on_an_iphone_gives_the_model(app):
    assert values_of(iphone_view(app.format("iPhone14,7")))["model"] == hinted("iPhone14,7")
    assert "model" not in values_of(iphone_view(app.format("iPhone")))


def test_brackets_in_a_model_do_not_make_the_locale_part_of_the_browsers_name():
    french = android_view(HIDDEN, ANDROID_APPS[0].format("moto g(8) power"))
    assert values_of(french) == values_of(french | {"user_agent": french["user_agent"].replace("fr_FR", "ja_JP")})


PIECES = (
    "(",
    ")",
    "[",
    "]",
    ";",
    " ",
    ",",
    "1",
    "-",
    "de",
    "Android",
    " Build/",
    "dpi;",
    "FBDV/",
    "iPhone",
    "iP",
    "Android ",
)


@given(st.sampled_from(["", "(Android", "(iPhone)"]), st.lists(st.sampled_from(PIECES), max_size=14))
def test_a_broken_user_agent_is_read_without_regard_to_what_follows_it(start, pieces):
    user_agent = start + "".join(pieces)
    one, other = (values_of({"user_agent": user_agent, "gpu_vendor": text}) for text in ("1,2) x", "; y Build/"))
    assert one.get("model") == other.get("model")
