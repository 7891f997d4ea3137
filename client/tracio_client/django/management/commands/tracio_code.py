from typing import Any

from django.contrib.auth import get_user_model
from django.core.management import BaseCommand, CommandError, CommandParser

from tracio_client.django import codes


class Command(BaseCommand):
    help = "Prints an account's code, for an owner whom no e-mail reaches. Make sure of who is asking."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *_: Any, **options: Any) -> str:
        model: Any = get_user_model()
        try:
            return codes.code_for(model._default_manager.get_by_natural_key(options["username"]))
        except model.DoesNotExist:
            raise CommandError(f"no account is named {options['username']!r}") from None
