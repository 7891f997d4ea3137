MATCHES: tuple[str, ...]
RELATION_REASONS: tuple[str, ...]
