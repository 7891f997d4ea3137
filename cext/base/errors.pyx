"""Refusals: the ways in which a request ends without a visitor ID."""


class Refusal(Exception):
    """The message goes to the client, so it never quotes the request."""

    def __init__(self, status, code, message, headers=None):
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        self.headers = headers or {}


def malformed(code, message):
    return Refusal(400, code, message)


def too_large(what, limit, unit="bytes"):
    return Refusal(413, "payload_too_large", f"{what} is over the limit of {limit} {unit}")


def unavailable(message):
    return Refusal(503, "service_unavailable", message, {"Retry-After": 1})
