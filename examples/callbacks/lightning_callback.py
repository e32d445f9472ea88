"""Logs warpsan's numbers from Lightning: `Trainer(callbacks=[WarpsanCallback()])`."""

from typing import Any

import warpsan
from lightning.pytorch import Callback, Trainer


class WarpsanCallback(Callback):
    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        # health() waits for the device, so it is called only as often as Lightning logs.
        if trainer.global_step % trainer.log_every_n_steps == 0:
            numbers = {f"warpsan/{name}": value for name, value in warpsan.health().items()}
            for logger in trainer.loggers:
                logger.log_metrics(numbers, step=trainer.global_step)
