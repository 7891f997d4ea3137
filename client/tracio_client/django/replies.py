"""The kit's answers. None gives a reason, which would tell an abuser what to change."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from tracio_client.django.incoming import wants_json


def refusal(request: HttpRequest) -> HttpResponse:
    if wants_json(request):
        return JsonResponse({"error": {"code": "refused", "message": "We could not complete this."}}, status=403)
    return render(request, "tracio/refused.html", status=403)


def second_factor_required(url: str | None) -> HttpResponse:
    error = {"code": "second_factor_required", "message": "Please confirm that it is you.", "url": url}
    return JsonResponse({"error": error}, status=401)
