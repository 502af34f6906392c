"""Where a model lives, which key may go there, and the back end that reaches it."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel

from howsure.errors import HowsureError, missing_extra
from howsure.models.adapter import Adapter
from howsure.models.protocol import Model

OPENAI_URL = "https://api.openai.com/v1"
Precision = Literal["auto", "float32", "bfloat16"]


class Address(BaseModel, frozen=True):
    name: str
    base_url: str | None = None  # None for a local model
    precision: Precision = "auto"

    @classmethod
    def resolve(cls, name: str | Path, base_url: str | None = None) -> Self:
        """Without a URL, a folder or an owner/name is a local model, and any other is OpenAI's."""
        name = str(name)
        if not (name.strip() and name.isprintable()):
            raise HowsureError(f"{name[:60]!r} can't be a model's name. Check how it was typed.")
        if base_url is not None:
            return cls(name=name, base_url=_checked(base_url))
        if (Path(name) / "config.json").is_file():
            return cls(name=str(Path(name).resolve()))
        if "/" in name or os.sep in name:
            return cls(name=name)
        return cls(name=name, base_url=_checked(os.environ.get("OPENAI_BASE_URL") or OPENAI_URL))

    @property
    def is_openai(self) -> bool:
        """Whether the user's OpenAI account may be shown there."""
        own_url = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")
        return self.base_url in (OPENAI_URL, own_url)

    def with_precision(self, precision: Precision) -> Self:
        if precision != "auto" and self.base_url is not None:
            raise HowsureError("--precision is for a local model. A server chooses its own.")
        return self.model_copy(update={"precision": precision})

    def connect(
        self,
        *,
        concurrency: int | None = None,
        timeout: float | None = None,
        device: str | None = None,
        learned: Mapping[str, Any] | None = None,
        key_variable: str = "HOWSURE_API_KEY",
        adapter: Adapter | None = None,
    ) -> Model:
        if self.base_url is None:
            self._check_extra()
            from howsure.models.local.model import LocalModel

            return LocalModel(
                self.name, self.precision, adapter, device=device, concurrency=concurrency
            )

        from howsure.models.http.model import HttpModel

        if self.is_openai:
            key_variable = "OPENAI_API_KEY"
        if self.base_url == OPENAI_URL and not os.environ.get(key_variable):
            raise HowsureError(
                f"'{self.name}' was taken for one of OpenAI's models, and OPENAI_API_KEY is not "
                "set. Set it, or give --base-url for another server, or name a local model by "
                "its folder or as owner/name."
            )
        return HttpModel(
            self.name,
            self.base_url,
            key_variable=key_variable,
            is_openai=self.is_openai,
            concurrency=concurrency,
            timeout=timeout,
            learned=learned or {},
        )

    def check_local(self, device: str | None) -> None:
        """Find a bad name or device without loading the weights."""
        self._check_extra()
        from howsure.models.local import weights

        weights.check(self.name, weights.choose_device(device))

    def _check_extra(self) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            raise missing_extra(f"Running {self.name} on this machine", "local")


def _checked(base_url: str) -> str:
    base_url = base_url.strip().rstrip("/").removesuffix("/chat/completions")
    # The URL is not repeated in these messages, as it may hold a secret.
    try:
        parts = urlsplit(base_url)
        is_web_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web_address = False
    if not (is_web_address and base_url.isprintable()):
        raise HowsureError("The base URL should look like http://localhost:8080/v1.")
    if parts.username or parts.password or parts.query:
        raise HowsureError(
            "The base URL is stored with the run, so it can't hold a password or a query. "
            "Put the key in HOWSURE_API_KEY."
        )
    return base_url
