"""The default second factor: a code by e-mail.

It has 50 bits, so guesses need no limit that a thief could use up. It is the same for all of an account's attempts, so
a thief's neither replace the owner's code, nor keep it from being sent.
"""

import base64
import logging
import re
import time
from typing import Any

from django.core.cache import cache
from django.core.mail import send_mail
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from tracio_client.django.state import address_for_mail

log = logging.getLogger(__name__)

PERIOD_S = 600  # a code works in its own and the next
MAIL_PAUSE_S = 60
LENGTH = 10
_LOOK_ALIKES = str.maketrans("018", "OIB")


def code_for(user: Any) -> str:
    code = _code(user, 0)
    return f"{code[: LENGTH // 2]}-{code[LENGTH // 2 :]}"


def send(request: HttpRequest, user: Any) -> bool:
    """Returns whether the code is on its way."""
    if not (address := address_for_mail(user)):
        return False
    context = {"code": code_for(user), "host": request.get_host(), "user": user}
    key = f"tracio-sent-{salted_hmac(__name__, context['code'], algorithm='sha256').hexdigest()}"
    if cache.add(key, True, MAIL_PAUSE_S):
        subject, _, body = render_to_string("tracio/code_mail.txt", context).partition("\n")
        try:
            send_mail(subject, body.lstrip(), None, [address])
        except Exception:  # each mail backend has errors of its own
            log.exception("could not send a code")
            cache.delete(key)
            return False
    return True


def use(user: Any, typed: str) -> bool:
    """Moving `last_login` changes the code, so of two who race with it, one passes."""
    code = re.sub("[^A-Z2-7]", "", typed.upper().translate(_LOOK_ALIKES))
    if not any(constant_time_compare(code, _code(user, age)) for age in (0, 1)):
        return False
    unchanged = user._meta.default_manager.filter(pk=user.pk, last_login=user.last_login)
    user.last_login = timezone.now()
    return bool(unchanged.update(last_login=user.last_login))


def _code(user: Any, age: int) -> str:
    last_login = user.last_login and user.last_login.timestamp()
    parts = str(user.pk), user.password, address_for_mail(user), last_login, time.time() // PERIOD_S - age
    return base64.b32encode(salted_hmac(__name__, repr(parts), algorithm="sha256").digest()).decode()[:LENGTH]
