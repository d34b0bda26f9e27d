"""How long a stage will take, from the work in it and the rates measured on two reference cores."""

from functools import cached_property
from typing import Any

from nodelore.tasks import explain


class Estimator:
    sturdiest = "gcn"

    def __init__(self, execution: Any, settings: Any, compute: Any) -> None:
        self.execution, self.settings, self.compute = execution, settings, compute

    @cached_property
    def explaining(self) -> dict[str, Any]:
        texts = self.execution.store.load(self.execution.ref("graph:texts.parquet"))["text"].to_list()
        return explain.estimate(texts, self.settings.explain, self.compute, self.execution.store)
