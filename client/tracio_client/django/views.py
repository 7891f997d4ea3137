import logging
from datetime import datetime, timezone

from django.conf import settings
from django.contrib.auth.decorators import login_not_required, login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.debug import sensitive_post_parameters

from tracio_client.django import codes, conf, second_factor
from tracio_client.django.state import address_for_mail
from tracio_client.errors import ApiError

log = logging.getLogger(__name__)


@login_not_required
@never_cache
@csrf_protect
def identify(request: HttpRequest) -> HttpResponse:
    return second_factor.resume(request) if request.method == "POST" else render(request, "tracio/identify.html")


@login_not_required
@never_cache
@csrf_protect
@sensitive_post_parameters("code")
def code(request: HttpRequest) -> HttpResponse:
    if not (conf.uses_codes() and (login := second_factor.held_login(request))):
        return redirect(settings.LOGIN_URL)
    if "resend" in request.POST:
        return second_factor.resume(request)
    if request.method == "POST" and codes.use(login.user, request.POST.get("code", "")):
        return second_factor.release(request)
    context = {
        "has_address": bool(address_for_mail(login.user)),
        "is_sent": request.session.get("tracio_is_sent"),
        "is_wrong": request.method == "POST",
    }
    return render(request, "tracio/code.html", context)


@login_required
@never_cache
@csrf_protect
def devices(request: HttpRequest) -> HttpResponse:
    backend, linked_id = conf.backend(), str(request.user.pk)
    try:
        found = backend.devices(linked_id)
        if request.method == "POST":
            for device in found:
                if device.id == request.POST.get("id"):
                    backend.revoke_device(device.id, linked_id)
            return redirect("tracio:devices")
    except (ApiError, OSError) as error:
        log.error("tracio could not list or revoke devices: %s", error)
        return render(request, "tracio/devices.html", {"is_unavailable": True}, status=503)
    rows = [(each, datetime.fromtimestamp(each.last_seen_at / 1000, timezone.utc)) for each in found]
    return render(request, "tracio/devices.html", {"devices": rows})
