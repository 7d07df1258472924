"""Where a model is, and which key may go there."""

import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from coffe_core.errors import InputError
from coffe_core.messages import warn

_OPENAI = "https://api.openai.com/v1"
_ADDRESS_VARIABLES = {"OPENAI_API_KEY": "OPENAI_BASE_URL", "API_KEY": "BASE_URL"}
"""By the variable of the key that belongs to each. The second pair is COFFE's."""


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    model: str
    base_url: str = _OPENAI
    api_key: str = field(default="", repr=False)
    key_advice: str = "Check the key."
    """What to tell a user whose key is refused."""
    timeout: float = 300
    retries: int = 5
    """For each request whose failure may pass."""
    concurrency: int = 8
    token_budget: int | None = None
    """Requests in flight when it runs out still finish."""

    @classmethod
    def from_environment(
        cls, model: str, base_url: str | None = None, *, needs_key: bool = True, **settings: Any
    ) -> "Endpoint":
        """Reads `OPENAI_BASE_URL` with `OPENAI_API_KEY`, or COFFE's `BASE_URL` with `API_KEY`, and never mixes them."""
        url = base_url or _read("OPENAI_BASE_URL") or _read("BASE_URL") or _OPENAI
        if not _is_address(url):
            source = "--base-url" if base_url else "OPENAI_BASE_URL" if _read("OPENAI_BASE_URL") else "BASE_URL"
            raise InputError(f"the endpoint's address must start with http:// or https:// and a host. Check {source}.")
        variables = _key_variables(url)
        variable = next(filter(_read, variables), None)
        if variable:
            key = _read(variable)
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{variable} holds characters that no key has. Set it again.")
            return cls(model=model, base_url=url, api_key=key, key_advice=f"Check {variable}.", **settings)
        advice = f"Set {variables[0]}." if variables else "Set OPENAI_BASE_URL to that address, and OPENAI_API_KEY."
        endpoint = cls(model=model, base_url=url, key_advice=advice, **settings)
        if needs_key:
            _explain_missing_key(endpoint)
        return endpoint

    @property
    def place(self) -> str:
        """The address without any credentials in it."""
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _key_variables(url: str) -> list[str]:
    """Those whose key may go to this address, best first."""
    paired = [key for key, address in _ADDRESS_VARIABLES.items() if _server(_read(address)) == _server(url)]
    unpaired = [key for key, address in _ADDRESS_VARIABLES.items() if not _read(address)]
    if _server(url) == _server(_OPENAI):
        return paired + [key for key in unpaired if key == "OPENAI_API_KEY"]
    return paired or unpaired


def _explain_missing_key(endpoint: Endpoint) -> None:
    """A server of one's own may need none."""
    withheld = "".join(
        f" {key} goes only to the address in {address}." for key, address in _ADDRESS_VARIABLES.items() if _read(key)
    )
    if _server(endpoint.base_url) == _server(_OPENAI):
        raise InputError(
            f"the model {endpoint.model} needs a key for {endpoint.place}.{withheld} {endpoint.key_advice} "
            "Or pass --base-url for an endpoint of your own."
        )
    if withheld:
        warn(f"{endpoint.place} is asked without a key.{withheld} Does it need one? {endpoint.key_advice}")


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _server(url: str) -> list[str]:
    return url.lower().split("/")[:3]


def _read(variable: str) -> str:
    return os.environ.get(variable, "").strip()
