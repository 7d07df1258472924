"""Where a model is, and which key may go there."""

import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from coffe_core.errors import InputError
from coffe_core.messages import warn

_OPENAI = "https://api.openai.com/v1"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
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
        cls,
        model: str,
        base_url: str | None = None,
        *,
        api_key_env: str | None = None,
        needs_key: bool = True,
        **settings: Any,
    ) -> "Endpoint":
        """Reads `OPENAI_BASE_URL` with `OPENAI_API_KEY`, or COFFE's `BASE_URL` with `API_KEY`, and never mixes them.

        The key in the variable that `api_key_env` names goes to whatever the address is.
        """
        url = base_url or _read("OPENAI_BASE_URL") or _read("BASE_URL") or _OPENAI
        if not _is_address(url):
            source = "--base-url" if base_url else "OPENAI_BASE_URL" if _read("OPENAI_BASE_URL") else "BASE_URL"
            raise InputError(f"the endpoint's address must start with http:// or https:// and a host. Check {source}.")
        variables = [api_key_env] if api_key_env else _key_variables(url)
        if api_key_env and needs_key and not _read(api_key_env):
            # What was given is not shown, since it may be the key itself.
            raise InputError("--api-key-env takes the name of a variable that holds the key, and that one is not set.")
        variable = next(filter(_read, variables), None)
        if variable:
            key = _read(variable)
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{variable} holds characters that no key has. Set it again.")
            if urlsplit(url).scheme == "http" and urlsplit(url).hostname not in _THIS_MACHINE:
                warn(f"{variable} goes to {urlsplit(url).hostname} over plain HTTP, where others can read it.")
            return cls(model=model, base_url=url, api_key=key, key_advice=f"Check {variable}.", **settings)
        advice = f"Set {variables[0]}." if variables else "Pass --api-key-env with the variable that has its key."
        endpoint = cls(model=model, base_url=url, key_advice=advice, **settings)
        if needs_key:
            _explain_missing_key(endpoint)
        return endpoint

    @property
    def is_openais(self) -> bool:
        """Whether it is the address that the variables `OPENAI_...` are for."""
        return "OPENAI_API_KEY" in _key_variables(self.base_url)

    @property
    def place(self) -> str:
        """The address without any credentials in it."""
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _key_variables(url: str) -> list[str]:
    """Those whose key may go to this address, best first."""
    paired = [key for key, address in _ADDRESS_VARIABLES.items() if _server(_read(address)) == _server(url)]
    is_openai = _server(url) == _server(_OPENAI) and not _read("OPENAI_BASE_URL")
    return [*paired, "OPENAI_API_KEY"] if is_openai else paired


def _explain_missing_key(endpoint: Endpoint) -> None:
    """A server of one's own may need none."""
    homes = {key: f"the address in {address}" for key, address in _ADDRESS_VARIABLES.items()}
    homes |= {} if _read("OPENAI_BASE_URL") else {"OPENAI_API_KEY": "OpenAI"}
    withheld = "".join(f" {key} goes only to {home}." for key, home in homes.items() if _read(key))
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
