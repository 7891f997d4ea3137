from django import forms
from django.contrib import admin
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import UserCreationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import include, path

from tracio_client.django.decorators import sign_up_view


class SignUpForm(UserCreationForm):
    email = forms.EmailField()  # codes go there

    class Meta(UserCreationForm.Meta):
        fields = ("username", "email")


@sign_up_view
def sign_up(request: HttpRequest) -> HttpResponse:
    form = SignUpForm(request.POST or None)
    if form.is_valid():
        login(request, form.save())
        return redirect("/")
    return render(request, "registration/login.html", {"form": form})


@login_required
def home(request: HttpRequest) -> HttpResponse:
    return render(request, "home.html")


urlpatterns = [
    path("", home),
    path("accounts/signup/", sign_up),
    path("accounts/", include("django.contrib.auth.urls")),
    path("admin/", admin.site.urls),
    path("tracio/", include("tracio_client.django.urls")),
]
