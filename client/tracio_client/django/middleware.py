from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.contrib.messages import get_messages
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin

from tracio_client.django import conf, passwords, replies, second_factor, sign_ups
from tracio_client.django.state import State, current, state_of


class TracioMiddleware(MiddlewareMixin):
    """Answers in the view's place if a login was withheld, or a request refused. Other requests make no call."""

    def process_request(self, request: HttpRequest) -> None:
        current.state = state_of(request)

    def process_view(self, request: HttpRequest, view: Any, *_: object) -> HttpResponseBase | None:
        state = state_of(request)
        state.view = view
        passwords.guard_reset(state)
        if state.is_refused or _is_newly_withheld(state):  # another middleware may have called `login`
            return HttpResponseRedirect(request.get_full_path())
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponseBase | None:
        if isinstance(error, sign_ups.SignUpRefused):
            return state_of(request).reply or replies.refusal(request)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        state, current.state = state_of(request), None
        if state.withheld:
            request.user = AnonymousUser()  # for the other middleware
        sign_ups.finish(state, response)
        if state.failed_credentials is not None and not state.has_asked:
            passwords.count_failure(state)
        if state.withheld and state.is_refused:
            list(get_messages(request))  # which drops the view's "Successfully signed in"
        if state.reply or state.is_refused:
            return state.reply or replies.refusal(request)
        if state.withheld and _is_newly_withheld(state) and response.status_code < 500:
            return second_factor.hold(request, state.withheld, response)
        return response


def _is_newly_withheld(state: State) -> bool:
    """A middleware such as RemoteUserMiddleware calls `login` again on the pages that lead to the session."""
    return bool(state.withheld) and state.request.path not in (reverse("tracio:identify"), conf.second_factor_url())
