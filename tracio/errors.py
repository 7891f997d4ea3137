"""Errors that an operator can mend."""


class OperatorError(Exception):
    """Shown as one line with no traceback. It says what is wrong and what to do, and holds no secret."""


def require_format(what: str, found: int, supported: int) -> None:
    if found > supported:
        raise OperatorError(
            f"{what} has format {found}, and this release reads up to {supported}; use a newer release of tracio"
        )
