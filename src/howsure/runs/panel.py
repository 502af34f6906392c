"""The connected models of a set-up: the one that answers, and any second opinion."""

import asyncio
from dataclasses import dataclass
from typing import Self

from howsure.models.adapter import Adapter
from howsure.models.protocol import Model, Reply, Request
from howsure.runs.options import Connection
from howsure.runs.setup import Identity, Setup


@dataclass(frozen=True)
class Panel:
    first: Model
    second: Model | None

    @classmethod
    async def open(cls, setup: Setup, connection: Connection) -> Self:
        def connect(identity: Identity, adapter: Adapter | None = None) -> Model:
            return connection.open(
                identity.address,
                learned=identity.learned,
                key_variable=setup.key_variable(identity),
                adapter=adapter,
            )

        first = await asyncio.to_thread(connect, setup.model, setup.adapter)
        if setup.second is None:
            return cls(first, None)
        return cls(first, await asyncio.to_thread(connect, setup.second))

    def members(self, setup: Setup) -> list[tuple[Identity, Model]]:
        second = [(setup.second, self.second)] if setup.second and self.second else []
        return [(setup.model, self.first), *second]

    def model_for(self, request: Request) -> Model:
        return self.second if self.second and request.prefers_second_model else self.first

    async def complete(self, request: Request) -> Reply:
        return await self.model_for(request).complete(request)

    async def close(self) -> None:
        for model in filter(None, (self.first, self.second)):
            await model.close()
