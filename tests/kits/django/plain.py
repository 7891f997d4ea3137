"""The example's settings, with transactions, and other ways into a session."""

from shop.settings import *  # noqa: F403
from shop.settings import DATABASES, MIDDLEWARE

ROOT_URLCONF = "plain_urls"
DATABASES["default"] |= {"ATOMIC_REQUESTS": True, "OPTIONS": {"transaction_mode": "IMMEDIATE"}}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
MIDDLEWARE = ["hooks.overriding", *MIDDLEWARE, "hooks.logging_in"]
