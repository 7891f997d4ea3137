"""The server API, shaped as Fingerprint's version 4."""
