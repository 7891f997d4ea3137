from collections.abc import Callable
from typing import Any, TypeVar

View = TypeVar("View", bound=Callable[..., Any])


def sign_up_view(view: View) -> View:
    """Marks a view in which each new user is a sign-up. allauth's need no mark."""
    view.tracio_signs_up = True  # type: ignore[attr-defined]
    return view
