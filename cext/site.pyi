from tracio._core.commands import Store
from tracio._core.guards import ErasedVisitors
from tracio._core.score import Model
from tracio.config import control

class Site:
    def __init__(
        self, site: control.Site, store: Store, model: Model, erased: ErasedVisitors, idle_days: int
    ) -> None: ...
