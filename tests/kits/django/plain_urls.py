from django.contrib import auth
from django.contrib.auth.models import User
from django.contrib.auth.views import PasswordResetConfirmView
from django.db import transaction
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from shop import urls

from tracio_client.django.decorators import sign_up_view
from tracio_client.django.second_factor import held_login, release

BACKEND = "django.contrib.auth.backends.ModelBackend"


def who(request):
    return JsonResponse({"user": {"id": str(request.user.pk), "email": request.user.email}} if request.user.pk else {})


def link(request, email):
    auth.login(request, User.objects.get(email=email), BACKEND)
    if "undo" in request.GET:
        auth.logout(request)
    return redirect("/?by=link")


def old_account(request, email):
    """Staff, from before tracio."""
    User.objects.create_superuser(email, request.GET.get("address", email), request.GET["password"])
    return HttpResponse()


@csrf_exempt
def token(request):
    user = auth.authenticate(username=request.POST["username"], password=request.POST["password"])
    return JsonResponse({"token": "secret"} if user else {}, status=200 if user else 400)


@transaction.non_atomic_requests
async def async_login(request):
    user = await auth.aauthenticate(request, username=request.POST["username"], password=request.POST["password"])
    if not user:
        return HttpResponse("wrong")
    await auth.alogin(request, user)
    return redirect("/")


@sign_up_view
def failing_sign_up(request):
    urls.sign_up(request)
    raise RuntimeError("the rest of the account could not be created")


@sign_up_view
def quiet_sign_up(request):
    if (form := urls.SignUpForm(request.POST)).is_valid():
        form.save()
    return redirect("/who/")


def card(request):
    if not (login := held_login(request)):
        return redirect("/")
    return release(request) if "card" in request.POST else HttpResponse(f"{login.action} of {login.user.email}")


own = [
    path("who/", who),
    path("link/<email>/", link),
    path("old/<email>/", old_account),
    path("token/", token),
    path("async/", async_login),
    path("failing/", failing_sign_up),
    path("quiet/", quiet_sign_up),
    path("card/", card, name="card"),
    path("enter/<uidb64>/<token>/", PasswordResetConfirmView.as_view(post_reset_login=True, success_url="/")),
]
urlpatterns = own + urls.urlpatterns
