import json

from django.contrib.auth import get_user_model, login
from django.test import override_settings


def overriding(get_response):
    """So that one process serves each variant of the settings."""

    def middleware(request):
        with override_settings(**json.loads(request.headers.get("X-Settings", "{}"))):
            return get_response(request)

    return middleware


def logging_in(get_response):
    """As RemoteUserMiddleware does."""

    def middleware(request):
        if (email := request.headers.get("X-User")) and not request.user.is_authenticated:
            login(request, get_user_model().objects.get(email=email))
        return get_response(request)

    return middleware


def facts(request, action):
    return {"plan": request.POST.get("plan", action)}


def is_exempt(request, user):
    return request.path == "/token/"
