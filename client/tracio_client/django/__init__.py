"""Protects a Django project's sign-ups, logins and password resets, as docs/django.md in tracio's repository says."""
