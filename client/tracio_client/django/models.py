from django.conf import settings
from django.db import models


class PendingSignUp(models.Model):
    """An account that gets no session yet, or else one could pass a review by leaving it and logging in."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="tracio_pending_sign_up"
    )
    is_reviewed = models.BooleanField()  # or else its decision is still to come
