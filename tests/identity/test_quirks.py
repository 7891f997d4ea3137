"""What one device does to its own signals keeps its ID, and what looks like it in another device does not."""

import json

import pytest

from tests.harness import devices
from tests.harness.phones import ANDROID_APPS, HIDDEN, IPHONE_APPS, android_view, iphone_view
from tests.identity.test_resolver import ANDROID, ELSEWHERE, FIREFOX, HOME, IPHONE, LAPTOP, MAC_SAFARI, edited, run

pytestmark = pytest.mark.slow

STOCK_FONTS = ["Bahnschrift", "Calibri", "HoloLens MDL2 Assets"]
INSTALLED = [*STOCK_FONTS, "Aptos", "Century Gothic", "Haettenschweiler", "JetBrains Mono", "Lato", "Montserrat"]
FIREFOX = FIREFOX | {"gpu_vendor": "Mozilla", "fonts": INSTALLED}  # the vendor is hidden from everyone
SWEDISH = android_view("Linux; U; Android 13; sv-se; CPH2609 Build/TP1A") | {"languages": ["sv-SE", "sv"]}
MEXICAN = edited(SWEDISH, "sv-se", "es-419") | {"languages": ["es-419", "es"]}


def phone(model, width, height, ratio=2.625):
    return ANDROID | {"model": model, "screen_width": width, "screen_height": height, "pixel_ratio": ratio}


def speaking(*languages):
    return LAPTOP | {"languages": languages}


def is_one_visitor(first, second, address=HOME, storage="second"):
    answers = run((first, HOME, "first"), (second, address, storage))
    assert not any(answer["tampering"] for answer in answers), json.dumps(answers)
    return answers[0]["visitor_id"] == answers[1]["visitor_id"]


ONE_DEVICE = {
    "a locale in the user agent": (SWEDISH, MEXICAN),
    "a web view that hides its model": (
        android_view("Linux; Android 15; CPH2609 Build/AP3A; wv"),
        android_view(HIDDEN),
    ),
    "Safari's random cores": (MAC_SAFARI, MAC_SAFARI | {"cores": 53}),
    "random cores that look true": (MAC_SAFARI, MAC_SAFARI | {"cores": 4}),
    "random cores on an iPhone": (IPHONE | {"cores": 19}, IPHONE | {"cores": 61}),
    "fonts that Firefox hides": (FIREFOX, FIREFOX | {"fonts": STOCK_FONTS}),
    "a phone that folds like a book": (phone("Pixel 9 Pro Fold", 412, 923), phone("Pixel 9 Pro Fold", 791, 820)),
    "a foldable of no known name": (phone("FCP-N49", 353, 792, 3), phone("FCP-N49", 663, 721, 3.25)),
    "a phone that flips": (phone("SM-F741B", 411, 1006), phone("SM-F741B", 352, 339, 2.125)),
    "a foldable that hides its model": (phone(None, 412, 923), phone(None, 791, 820)),
}
TWO_DEVICES = {
    "Android phones in an app": tuple(
        android_view(HIDDEN, ANDROID_APPS[0].format(name)) for name in ("V2318", "V2327")
    ),
    "iPhones in an app": tuple(iphone_view(IPHONE_APPS[1].format(name)) for name in ("iPhone14,5", "iPhone14,7")),
    "phones with one locale": (SWEDISH, edited(SWEDISH, "CPH2609", "CPH2613")),
    "plain phones that hide their model": (phone(None, 412, 915), phone(None, 360, 780)),
    "Firefox with other installed fonts": (FIREFOX, FIREFOX | {"fonts": [*STOCK_FONTS, "Minion Pro", "Inter"]}),
    "Macs in a Safari that tells its cores": tuple(
        edited(MAC_SAFARI, "Version/26.1", "Version/18.5") | {"cores": cores} for cores in (4, 8)
    ),
}


@pytest.mark.parametrize("name", ONE_DEVICE)
def test_one_device_keeps_its_id_at_home_with_its_storage_cleared(name):
    first, second = ONE_DEVICE[name]
    assert is_one_visitor(first, second)
    assert is_one_visitor(second, first)


@pytest.mark.parametrize("name", ONE_DEVICE)
def test_one_device_keeps_its_token_anywhere_with_no_finding(name):
    first, second = ONE_DEVICE[name]
    answers = run((first, HOME, "a"), (second, ELSEWHERE, "a"), (first, HOME, "a"))
    assert [(answer["match"], answer["risk"]) for answer in answers[1:]] == [("token", [])] * 2


@pytest.mark.parametrize("name", TWO_DEVICES)
def test_two_devices_in_one_home_stay_apart(name):
    assert not is_one_visitor(*TWO_DEVICES[name])


@pytest.mark.parametrize("name", list(TWO_DEVICES)[:3])
def test_a_token_is_refused_on_another_model(name):
    assert not is_one_visitor(*TWO_DEVICES[name], storage="first")


@pytest.mark.parametrize("languages", [("nl-NL", "nl", "en-US", "en"), ("en-US", "en"), ("ca", "es-ES", "fr")])
def test_an_incognito_window_is_recognised_away_by_its_first_language(languages):
    assert is_one_visitor(speaking(*languages), speaking(languages[0]), ELSEWHERE)
    assert is_one_visitor(speaking(languages[0]), speaking(*languages), ELSEWHERE)
    assert not is_one_visitor(speaking(*languages), speaking("ko-KR"), ELSEWHERE)


def test_an_incognito_window_is_found_among_many_with_its_hardware():
    own = speaking("nl-NL", "nl", "en-US", "en")
    others = [(own | {"fonts": devices.laptop(n)["fonts"]}, devices.address(n), None) for n in range(2, 14)]
    answers = run((own, HOME, None), *others, (speaking("nl-NL"), ELSEWHERE, None), step_ms=3_600_000)
    assert answers[-1]["visitor_id"] == answers[0]["visitor_id"]
