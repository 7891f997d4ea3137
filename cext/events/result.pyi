RELATION_REASONS: tuple[str, ...]
