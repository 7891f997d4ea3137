"""Ciphers and key agreement from OpenSSL, and the two formats made of them: the token and the envelope."""
