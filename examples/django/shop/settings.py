import os
from pathlib import Path

from tracio_client import Backend

HERE = Path(__file__).parent

DEBUG = True
SECRET_KEY = "only for this example"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": HERE.parent / "shop.sqlite"}}
EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
ROOT_URLCONF = "shop.urls"
STATIC_URL = "static/"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "/"
INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
PROCESSORS = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [HERE / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": PROCESSORS},
    }
]

# tracio
INSTALLED_APPS = ["tracio_client.django", *INSTALLED_APPS]
MIDDLEWARE += ["tracio_client.django.middleware.TracioMiddleware"]
TRACIO_BACKEND = Backend("http://127.0.0.1:8081", os.environ["TRACIO_SECRET_KEY"], on_outage="review")
TRACIO_ENDPOINT = "http://127.0.0.1:8080"
TRACIO_PUBLIC_KEY = os.environ["TRACIO_PUBLIC_KEY"]
