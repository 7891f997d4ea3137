"""What the kit has learnt during one request, and its calls to tracio."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from asgiref.local import Local
from django.http import HttpRequest, HttpResponseBase
from django.utils.crypto import salted_hmac

from tracio_client.decision import Decision, Outcome, Reason
from tracio_client.django import conf
from tracio_client.django.incoming import address_of, event_id_of
from tracio_client.errors import ApiError

log = logging.getLogger(__name__)

MAX_EMAIL_LENGTH = 320

current = Local()  # its `state` is for the signals that name no request


class Check(NamedTuple):
    """Whether an account may have a session."""

    outcome: Outcome
    action: str
    confirm_id: str | None = None  # what to confirm once the person has passed the review


@dataclass
class State:
    request: HttpRequest
    view: Any = None
    has_asked: bool = False
    checks: dict[Any, Check] = field(default_factory=dict)  # by account, since an event can be used once
    failed_credentials: dict[str, Any] | None = None
    new_account: Any = None  # its primary key
    new_visitor_id: str | None = None  # if it was paired with that
    withheld: dict[str, Any] | None = None  # a login that got no session
    is_refused: bool = False
    reply: HttpResponseBase | None = None  # in place of the view's

    def decide(self, action: str, linked_id: str | None, email: str | None, *, confirm: bool) -> Decision:
        request, self.has_asked = self.request, True
        try:
            return conf.backend().decide(
                event_id_of(request),
                linked_id=linked_id,
                action=action,
                email=email if email and len(email) <= MAX_EMAIL_LENGTH else None,
                facts=conf.facts(request, action),
                ip_address=address_of(request),
                confirm=confirm,
            )
        except ApiError as error:
            if email and error.status == 400 and error.message.startswith("email "):  # the form judges that
                return self.decide(action, linked_id, None, confirm=confirm)
            if error.status != 429:
                raise
            log.warning("tracio is too busy, so this gets a review: %s", error)
            return Decision("review", [Reason("outage", error.message)], outage=True)

    def check_of(self, answer: Decision, action: str) -> Check:
        return Check(
            answer.decision, action, None if answer.outage else answer.decision_id or event_id_of(self.request)
        )

    def is_view(self, *class_names: str) -> bool:
        """Or a subclass. By name, since allauth may not be installed."""
        classes = getattr(self.view, "view_class", object).__mro__
        return any(f"{each.__module__.partition('.')[0]}.{each.__name__}" in class_names for each in classes)


def state_of(request: Any) -> State:
    if not hasattr(request, "tracio"):  # REST framework's request looks in the one that it wraps
        request.tracio = State(request)
    state: State = request.tracio
    return state


def current_state() -> State | None:
    return getattr(current, "state", None)


def address_for_mail(user: Any) -> str:
    return getattr(user, user.get_email_field_name(), None) or ""


def stand_in(name: object) -> str:
    """The linked ID of a name that has no account. It is hashed, since people type passwords there too."""
    text = str(name).strip().lower().encode(errors="replace")
    return f"unknown:{salted_hmac(__name__, text, algorithm='sha256').hexdigest()[:32]}"


@contextmanager
def logging_failure(task: str) -> Iterator[None]:
    """For a call that a person need not succeed in."""
    try:
        yield
    except (ApiError, OSError) as error:
        log.error("tracio could not %s: %s", task, error)
