from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed
from django.core.checks import register
from django.db.models.signals import post_save


class TracioConfig(AppConfig):
    name = "tracio_client.django"
    label = "tracio"

    def ready(self) -> None:
        from tracio_client.django import checks, logins, passwords, sign_ups

        register(checks.check_settings)
        passwords.watch_backends()
        user_login_failed.connect(passwords.note_failure)
        user_logged_in.connect(logins.guard)
        user_logged_out.connect(logins.forget)
        # In place of Django's own receiver, whichever of the two apps is ready first.
        user_logged_in.disconnect(dispatch_uid="update_last_login")
        user_logged_in.connect(logins.update_last_login, dispatch_uid="update_last_login")
        post_save.connect(sign_ups.guard)
        post_save.connect(passwords.revoke_devices)
