"""What the kit knows of django-allauth. Nothing here needs it to be installed."""

import time
from typing import Any

from django.apps import apps
from django.http import HttpRequest, HttpResponseBase

from tracio_client.django.state import State

PROOF_LIFETIME_S = 600


def is_installed() -> bool:
    return apps.is_installed("allauth.account")


def owns(view: Any) -> bool:
    sources = [view, *getattr(view, "view_class", object).__mro__]
    return any(getattr(each, "__module__", "").startswith("allauth.") for each in sources)


def proofs_of(request: HttpRequest, user: Any) -> list[str]:
    if not is_installed():
        return []
    from allauth.account.authentication import get_authentication_records

    recent = [each for each in get_authentication_records(request, user) if time.time() - each["at"] < PROOF_LIFETIME_S]
    return list(filter(None, map(_proof_of, recent)))


def _proof_of(record: dict[str, Any]) -> str | None:
    if record["method"] == "mfa":
        return "authenticator"
    return "mailbox" if record["method"] in ("code", "password_reset") and "phone" not in record else None


def answer_as_for_a_taken_address(state: State, email: str) -> HttpResponseBase | None:
    """Where allauth hides which addresses exist, a refusal that only free ones get would show them."""
    if not (email and state.is_view("allauth.SignupView")):
        return None
    from allauth.account import app_settings
    from allauth.account.internal.flows.signup import prevent_enumeration

    if not (app_settings.PREVENT_ENUMERATION and app_settings.EMAIL_VERIFICATION == "mandatory"):
        return None
    response: HttpResponseBase = prevent_enumeration(state.request, email=email)
    if state.is_view("allauth.APIView"):
        from allauth.headless.base.response import AuthenticationResponse

        response = AuthenticationResponse.from_response(state.request, response)
    return response


def restore_session(request: HttpRequest) -> None:
    """The list of a user's sessions holds this one's key, which has just changed."""
    if apps.is_installed("allauth.usersessions"):
        apps.get_model("usersessions", "UserSession").objects.create_from_request(request)


def lets_people_omit_their_address() -> bool:
    if not is_installed():
        return False
    from allauth.account import app_settings

    return not app_settings.SIGNUP_FIELDS.get("email", {}).get("required")
