"""Tells the agent the ranks that Lightning and jax.distributed keep out of the environment."""

from __future__ import annotations

from typing import Any

from . import agent


def attach_to_lightning(module: Any) -> None:
    # Each strategy sets the rank first.
    def tell(_: None, cluster: Any, *__: Any, **___: Any) -> None:
        agent.library.cuWarpsanSetRank(int(cluster.global_rank()), int(cluster.world_size()))

    agent.follow(module.LightningEnvironment, "set_world_size", tell)


def attach_to_jax(module: Any) -> None:
    def tell(_: None, state: Any, *__: Any, **___: Any) -> None:
        agent.library.cuWarpsanSetRank(int(state.process_id), int(state.num_processes))

    agent.follow(module.State, "initialize", tell)
