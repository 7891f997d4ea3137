from django import template
from django.conf import settings

register = template.Library()


@register.inclusion_tag("tracio/script.html")
def tracio() -> dict[str, str]:
    """Sends an event ID with the form that holds this tag, or else with each form that the page posts to this site."""
    return {"endpoint": settings.TRACIO_ENDPOINT.rstrip("/"), "public_key": settings.TRACIO_PUBLIC_KEY}
