SELECT count() FROM schema_format
