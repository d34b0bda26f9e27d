"""Looking ahead: which stages are still to do, and which of them a time limit leaves room for."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from nodelore.configs.compute import Compute
from nodelore.configs.settings import Settings
from nodelore.models.odin.methods import FAMILY as ODIN
from nodelore.tasks.plan.estimates import Estimator
from nodelore.tasks.plan.space import footprint
from nodelore.tasks.stage import Stage
from nodelore.tasks.walk.execution import Execution

MARGIN = 1.2  # on estimates, under a time limit
STURDIEST = "directed"  # the method to keep when only one fits
# Kept in this order, after every cheap method.
LAST_RESORTS = ("finetune", "stage", "grammar", *ODIN, "explain", "semantic/ami")


class Planner:
    def __init__(self, execution: Execution, stages: list[Stage], settings: Settings, compute: Compute) -> None:
        self.execution, self.stages, self.settings, self.compute = execution, stages, settings, compute
        self.decided: dict[str, bool] = {}  # for each group of extras that has been reached, whether it is dropped

    @cached_property
    def estimator(self) -> Estimator:
        return Estimator(self.execution, self.settings, self.compute)

    def ahead(self) -> list[tuple[Stage, str, float]]:
        """Each stage not yet settled, with its status (cached, skipped or to do) and its estimated seconds."""
        stages = self.execution.ahead(self.stages, lambda stage: bool(self.decided.get(stage.extra or "")))
        return [
            (stage, status, self.estimator.seconds(stage) if status == "to do" else 0.0) for stage, status, _ in stages
        ]

    def drops(self, stage: Stage, elapsed: float) -> bool:
        """Whether the time limit drops this stage. A group is decided when it is reached, on the time left then."""
        if not stage.extra or self.settings.time_limit is None:
            return False
        if stage.extra not in self.decided:
            self.decided[stage.extra] = stage.extra in self.unaffordable(elapsed)
        return self.decided[stage.extra]

    def unaffordable(self, elapsed: float) -> list[str]:
        """The groups to drop. The most useful are kept first, and one method is kept whatever it takes."""
        if self.settings.time_limit is None:
            return []
        costs: dict[str | None, float] = defaultdict(float)
        for stage, status, seconds in self.ahead():
            if status != "skipped":
                costs[None if stage.extra in self.decided else stage.extra] += MARGIN * seconds
        left = self.settings.time_limit - elapsed - costs.pop(None, 0.0)
        methods = {stage.method for stage in self.stages}
        served = any(stage.method and stage.name in self.execution.history for stage in self.stages)
        dropped = []
        for group in sorted(map(str, costs), key=self._rank):
            if costs[group] <= max(left, 0) or (group in methods and not served):
                left -= costs[group]
                served |= group in methods
            else:
                dropped.append(group)
        return dropped

    def notes(self, elapsed: float) -> list[str]:
        notes, limit = [], self.settings.time_limit
        if dropped := [group for group, drop in self.decided.items() if drop]:
            notes.append(f"The time limit dropped {', '.join(dropped)}. Run again with a higher one to add them.")
        if limit is not None and elapsed > limit:
            notes.append(f"The run took {elapsed:.0f} s, over its limit of {limit:g} s, to finish a complete chain.")
        return notes

    def plan(self) -> dict[str, Any]:
        """What `nodelore plan` prints."""
        rows = self.ahead()
        startup = self.estimator.startup() if any(status == "to do" for _, status, _ in rows) else 0.0
        dropped = self.unaffordable(startup)
        self.decided |= dict.fromkeys(dropped, True)
        stages: list[dict[str, Any]] = [
            {"name": name, "status": "cached" if outcome.artifact else "skipped", "seconds": 0.0}
            for name, outcome in self.execution.outcomes.items()
        ] + [
            {"name": stage.name, "status": status, "seconds": round(seconds, 1)}
            for stage, status, seconds in self.ahead()
        ]
        explaining = any(stage["name"] == "explain" and stage["status"] == "to do" for stage in stages)
        llm = self.estimator.explaining if explaining else {"requests": 0, "cost_usd": None}
        total = round(startup + sum(stage["seconds"] for stage in stages), 1)
        return {"stages": stages, "seconds": total, "llm": llm, "dropped": dropped} | self._space()

    def _space(self) -> dict[str, int]:
        """The peak memory, and what the store and the output folder will grow by."""
        needs = [
            footprint(stage, self.estimator.sizes(stage)) for stage, status, _ in self.ahead() if status == "to do"
        ]
        memory, disk = zip((0, 0), *needs, strict=True)
        return {"memory_bytes": int(max(memory)), "disk_bytes": int(sum(disk))}

    def _rank(self, group: str) -> int:
        return LAST_RESORTS.index(group) if group in LAST_RESORTS else -1 - (group == STURDIEST)
