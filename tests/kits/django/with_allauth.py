from plain import *  # noqa: F403
from plain import INSTALLED_APPS, MIDDLEWARE

ROOT_URLCONF = "allauth_urls"
APPS = ["account", "headless", "mfa", "socialaccount", "socialaccount.providers.dummy", "usersessions"]
INSTALLED_APPS += ["django.contrib.humanize", "allauth", *(f"allauth.{name}" for name in APPS)]
MIDDLEWARE += ["allauth.account.middleware.AccountMiddleware"]
AUTHENTICATION_BACKENDS = [
    "django.contrib.auth.backends.ModelBackend",
    "allauth.account.auth_backends.AuthenticationBackend",
]
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGIN_BY_CODE_ENABLED = ACCOUNT_LOGIN_ON_EMAIL_CONFIRMATION = True
ACCOUNT_RATE_LIMITS = False
MFA_TOTP_TOLERANCE = 2
MFA_ALLOW_UNVERIFIED_EMAIL = True
