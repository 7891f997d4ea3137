MATCHES: tuple[str, ...]
