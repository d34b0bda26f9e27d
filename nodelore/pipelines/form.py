"""What a deployment asks for in the UI, and the run that the answers stand for."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import pydantic

from nodelore.errors import InputError
from nodelore.storage.runs import Run, to_resume
from nodelore.tasks.walk.undertaking import reopen


class Form(pydantic.BaseModel):
    """A subclass's docstring describes its deployment, and each field's docstring describes that field."""

    model_config = pydantic.ConfigDict(use_attribute_docstrings=True, extra="forbid", str_strip_whitespace=True)

    @abstractmethod
    def fresh(self) -> Run:
        """The record of a first attempt."""

    def again(self, name: str) -> Run:
        """The same run for a retry. It reads its files again, since mending one is the usual reason to retry."""
        run, asked = reopen(to_resume(name), {}), self.fresh()
        out = run.out if Path(str(asked.out)).name == asked.id else asked.out  # none was named: it keeps its own
        if (asked.command, asked.settings["job"], out) != (run.command, run.settings["job"], run.out):
            run.lineage = None
        run.command, run.settings, run.out, run.ingested = asked.command, asked.settings, out, None
        return run

    @classmethod
    def filled(cls, parameters: Mapping[str, Any]) -> Self:
        """A blank field is one that was not given."""
        given = {name: value for name, value in parameters.items() if value not in ("", None, [])}
        try:
            return cls.model_validate(given)
        except pydantic.ValidationError as errors:
            error = errors.errors()[0]
            raise InputError(f"{error['loc'][0]}: {error['msg']}") from None

    @classmethod
    def plain_schema(cls) -> dict[str, Any]:
        """With one input for each field, in order. The UI would offer a choice of types for an optional one."""
        schema, fields = cls.model_json_schema(), {}
        for position, (name, field) in enumerate(schema["properties"].items()):
            kind = field.pop("anyOf", [{}])[0]
            stated = {key: value for key, value in field.items() if value is not None}
            fields[name] = kind | stated | {"title": name, "position": position}
        return {"title": "Parameters", "type": "object", "properties": fields, "required": schema.get("required", [])}
