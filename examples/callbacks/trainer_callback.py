"""Logs warpsan's numbers from Hugging Face's Trainer: `add_warpsan(trainer)`."""

from typing import Any

import warpsan
from transformers import Trainer, TrainerCallback


class WarpsanCallback(TrainerCallback):
    def on_log(self, *_: Any, logs: dict[str, float], **__: Any) -> None:
        logs.update({f"warpsan/{name}": value for name, value in warpsan.health().items()})


def add_warpsan(trainer: Trainer) -> None:
    """The callback goes first, so that those of TensorBoard and W&B see what it adds."""
    trainer.callback_handler.callbacks.insert(0, WarpsanCallback())
