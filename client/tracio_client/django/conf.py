"""The project's settings, read at each use so that its tests can override them."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.shortcuts import resolve_url
from django.utils.module_loading import import_string

from tracio_client.backend import Backend


def backend() -> Backend:
    client: Backend = settings.TRACIO_BACKEND
    return client


def uses_codes() -> bool:
    return not getattr(settings, "TRACIO_SECOND_FACTOR", None)


def second_factor_url() -> str:
    return resolve_url("tracio:code" if uses_codes() else settings.TRACIO_SECOND_FACTOR)


def is_exempt(request: HttpRequest, user: Any) -> bool:
    return bool(_call("TRACIO_EXEMPT", request, user))


def facts(request: HttpRequest, action: str) -> Any:
    return _call("TRACIO_FACTS", request, action)


def _call(setting: str, *arguments: object) -> Any:
    path = getattr(settings, setting, None)
    return import_string(path)(*arguments) if path else None
