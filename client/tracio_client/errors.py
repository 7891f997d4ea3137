"""The one error of this package's own. A server that cannot be reached raises OSError."""


class ApiError(Exception):
    """The server refused. `status` is the HTTP status, and `code` the error's name."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(status, code, message)
        self.status = status
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.status} {self.code}: {self.message}"
