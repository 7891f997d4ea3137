"""Errors that an operator can fix."""


class OperatorError(Exception):
    """Shown as one line with no traceback. It says what is wrong and what to do, and holds no secret."""
