from tracio.decisions.keys import SiteKeys
from tracio.decisions.policy import Ruling
from tracio.decisions.shapes import Question
from tracio.decisions.sources import Record, Sources
from tracio.events.query.stored import Key

async def preview(keys: SiteKeys, sources: Sources, record: Record, key: Key, question: Question) -> Ruling: ...
