from tracio.decisions.shapes import Question

def read_question(
    body: bytes | bytearray, event_id: str | None, query: bytes | None, idempotency_key: bytes | None
) -> tuple[Question, str | None]: ...
