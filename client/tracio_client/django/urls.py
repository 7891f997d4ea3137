from django.urls import path

from tracio_client.django import views

app_name = "tracio"
urlpatterns = [
    path("identify/", views.identify, name="identify"),
    path("code/", views.code, name="code"),
    path("devices/", views.devices, name="devices"),
]
