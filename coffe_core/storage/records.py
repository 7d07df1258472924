"""The base of every record that is stored."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from coffe_core.errors import InputError


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")

    @classmethod
    def checked(cls, document: Any, complaint: str) -> Self:
        """From a user's file. `complaint` starts the error, as in "x.toml is not valid"."""
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            raise InputError(f"{complaint}: {explain(error)}.") from error

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed, checked like a new record."""
        return type(self)(**{**self.__dict__, **changes})


def explain(error: ValidationError) -> str:
    """Pydantic's first complaint, in one line."""
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"]))
    message = first["msg"].removeprefix("Value error, ")
    return f"{field}: {message}" if field else message


def require_version(document: Any, newest: int, place: object) -> None:
    """Raise unless we read the document's `format_version`. One that states none is of the first."""
    version = document.get("format_version", 1) if isinstance(document, dict) else 1
    if type(version) is not int or version < 1:
        raise InputError(f"{place} has the format version {version!r:.40}, where a number such as 1 belongs.")
    if version > newest:
        raise InputError(f"{place} has format version {version}; we read up to {newest}. Upgrade coffe-toolkit.")
