"""The four kinds of process: supervisor, worker, admin and webhook sender."""
