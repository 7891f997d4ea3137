"""User agents of phones, in the forms that their browsers and apps write."""

from tests.harness import devices

_BLINK = "AppleWebKit/537.36 (KHTML, like Gecko) Version/4.0 Chrome/149.0.7800.12 Mobile Safari/537.36"
_WEBKIT = (
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148"
)

HIDDEN = "Linux; Android 10; K; wv"
# Each has the place of the model.
ANDROID_APPS = (
    "Instagram 390.0.0.43.81 Android (35/15; 440dpi; 1080x2400; maker/brand; {}; shared; qcom; fr_FR; 7654321)",
    "Barcelona 390.0.0.1 Android (35/15; 440dpi; 1080x2400; maker; {}; shared; mt6789; fr_FR; 7654321; IABMV/1)",
    "[FB_IAB/FB4A;FBAV/520.0.0.1;FBDV/{};FBLC/fr_FR]",
    "Snapchat/13.50.0.1 ({}; Android 15#AB12#35; gzip; )",
    "Telegram-Android/12.1.0 (Maker {}; Android 15; SDK 35; AVERAGE)",
)
IPHONE_APPS = (
    "Instagram 390.0.0.1 ({}; iOS 26_2; fr_FR; fr; scale=3.00; 1179x2556; 7654321)",
    "[FBAN/FBIOS;FBAV/520.0.0.1;FBDV/{};FBMD/iPhone;FBSN/iOS;FBSV/26.2;FBLC/fr_FR]",
    "Snapchat/13.50.0.1 ({}; iOS 26.2; gzip)",
)


def android_view(comment: str, app: str = "", number: int = 0) -> devices.Signals:
    """A browser with no client hints."""
    user_agent = f"Mozilla/5.0 ({comment}) {_BLINK} {app}".strip()
    return {**devices.android(number), "user_agent": user_agent, "model": None, "os_version": None}


def iphone_view(app: str = "", number: int = 0) -> devices.Signals:
    return {**devices.iphone(number), "user_agent": f"{_WEBKIT} {app}".strip()}
