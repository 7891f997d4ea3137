import plain_urls
from django.urls import include, path

urlpatterns = [path("accounts/", include("allauth.urls")), path("api/", include("allauth.headless.urls"))]
urlpatterns += plain_urls.urlpatterns
