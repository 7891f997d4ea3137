"""A sign-up is decided as soon as its row is written: only then is the name surely free, and its key known."""

from typing import Any

from django.contrib.auth import get_user_model
from django.core.exceptions import PermissionDenied
from django.http import HttpResponseBase

from tracio_client.django import conf, with_allauth
from tracio_client.django.incoming import email_of, event_id_of
from tracio_client.django.models import PendingSignUp
from tracio_client.django.state import Check, State, address_for_mail, current_state, logging_failure, stand_in


class SignUpRefused(PermissionDenied):
    pass


def guard(instance: Any, created: bool, **_: object) -> None:
    user, state = instance, current_state()
    if not (created and state and state.new_account is None and isinstance(user, get_user_model())):
        return
    if not (_is_marked(state) or with_allauth.owns(state.view)) or conf.is_exempt(state.request, user):
        return
    state.new_account = user.pk
    PendingSignUp.objects.create(user=user, is_reviewed=False)
    if event_id_of(state.request) is None and not user.has_usable_password():
        return  # on the way back from another site; it is decided before its first session
    state.checks[user.pk] = found = decide(state, user)
    if found.outcome == "block":
        email = address_for_mail(user)
        user.delete()
        state.is_refused = True
        state.reply = with_allauth.answer_as_for_a_taken_address(state, email)
        raise SignUpRefused


def decide(state: State, user: Any) -> Check:
    answer = state.decide("signup", str(user.pk), address_for_mail(user), confirm=True)
    pending = PendingSignUp.objects.filter(user=user)
    if answer.decision == "allow":
        state.new_account, state.new_visitor_id = user.pk, answer.visitor.id if answer.visitor else None
        pending.delete()
    elif answer.decision == "review":
        pending.update(is_reviewed=True)
    return state.check_of(answer, "signup")


def finish(state: State, response: HttpResponseBase) -> None:
    if state.new_visitor_id and not get_user_model()._base_manager.filter(pk=state.new_account).exists():
        with logging_failure("remove the pair of an account that was not created"):
            conf.backend().remove_pair(state.new_visitor_id, str(state.new_account))
    elif _hides_a_taken_name(state, response):
        email = email_of(state.request)
        answer = state.decide("signup", stand_in(email), email, confirm=False)
        state.is_refused = answer.decision == "block" and _is_marked(state)


def _is_marked(state: State) -> bool:
    return getattr(state.view, "tracio_signs_up", False)


def _hides_a_taken_name(state: State, response: HttpResponseBase) -> bool:
    """The form seemed to succeed, with no new account. allauth's API says so with a 401."""
    if state.request.method != "POST" or state.has_asked or state.new_account is not None:
        return False
    return (_is_marked(state) or state.is_view("allauth.SignupView")) and response.status_code in (302, 303, 401)
