"""Getting the driver's keys to its workers, and to nothing else."""

import os
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from howsure.runs.setup import Setup

_OPENAI_ACCOUNT = ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS")


def keys_for(setup: Setup) -> dict[str, str]:
    """Those that its models may need. Where the driver has none, a node's own is used."""
    names = []
    for model in setup.identities:
        if model.is_local:
            names += ["HF_TOKEN"]
        elif model.address.is_openai:
            names += _OPENAI_ACCOUNT
        else:
            names += [setup.key_variable(model)]
    # This one decides where OPENAI_API_KEY may go, so a node's own never counts.
    return {"OPENAI_BASE_URL": os.environ.get("OPENAI_BASE_URL", "")} | {
        name: os.environ[name] for name in names if name in os.environ
    }


def adopt(keys: dict[str, str]) -> None:
    """In a worker. The node's own OpenAI account belongs to the node's own URL."""
    if keys.get("OPENAI_BASE_URL", "") != os.environ.get("OPENAI_BASE_URL", ""):
        for name in _OPENAI_ACCOUNT:
            os.environ.pop(name, None)
    os.environ.update(keys)


def keeper_of(keys: dict[str, str]) -> Any:
    """Small arguments and results of an actor's methods go straight from process to process.

    Those of a constructor stay in Ray's control store, a runtime_env is logged and shown, and the
    object store spills to disk.
    """

    @ray.remote(num_cpus=0)
    class Keeper:
        def keep(self, keys: dict[str, str]) -> None:
            self._keys = keys

        def keys(self) -> dict[str, str]:
            return self._keys

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    keeper = Keeper.options(scheduling_strategy=here).remote()  # type: ignore[attr-defined]
    ray.get(keeper.keep.remote(keys))
    return keeper
