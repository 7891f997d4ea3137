"""Stops a project from starting with a set-up that would lock people out."""

from collections.abc import Iterator

from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.checks import Error
from django.urls import NoReverseMatch, reverse

from tracio_client.backend import Backend
from tracio_client.django import conf, with_allauth

APP = "tracio_client.django"
MIDDLEWARE = f"{APP}.middleware.TracioMiddleware"


def check_settings(**_: object) -> list[Error]:
    return [Error(message, id=f"tracio.E{number:03}") for number, message in _faults()]


def _faults() -> Iterator[tuple[int, str]]:
    if not isinstance(getattr(settings, "TRACIO_BACKEND", None), Backend):
        yield 1, 'Set TRACIO_BACKEND = Backend(URL, SECRET_KEY, on_outage="review"), from tracio_client.'
    for name in ("TRACIO_ENDPOINT", "TRACIO_PUBLIC_KEY"):
        if not getattr(settings, name, None):
            yield 2, f"Set {name}, which the browser needs."
    if getattr(settings, "TRACIO_PUBLIC_KEY", None) and not settings.TRACIO_PUBLIC_KEY.startswith("pk_"):
        yield 2, "TRACIO_PUBLIC_KEY is shown to browsers, and must be the key that starts with pk_."
    if MIDDLEWARE not in _after(settings.MIDDLEWARE, "django.contrib.auth.middleware.AuthenticationMiddleware"):
        yield 3, f'Add "{MIDDLEWARE}" to MIDDLEWARE, after AuthenticationMiddleware.'
    for app in ("django.contrib.admin", "allauth"):
        if app in settings.INSTALLED_APPS and APP in _after(settings.INSTALLED_APPS, app):
            yield 4, f'Put "{APP}" before "{app}" in INSTALLED_APPS, so that it can add its script to their pages.'
    try:
        reverse("tracio:identify")
        conf.second_factor_url()
    except NoReverseMatch as error:
        yield 5, f'Add path("tracio/", include("{APP}.urls")) to your URLs, and any TRACIO_SECOND_FACTOR: {error}'
    if get_user_model().last_login is None:
        yield 6, "The user model needs its field last_login."
    if conf.uses_codes() and with_allauth.lets_people_omit_their_address():
        yield 7, 'Put "email*" in ACCOUNT_SIGNUP_FIELDS: an account with no address cannot be sent a code.'


def _after(names: list[str], first: str) -> list[str]:
    """All of them, if `first` is none of them."""
    return names[names.index(first) :] if first in names else names
