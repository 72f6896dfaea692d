"""Which steps are recorded."""

from dataclasses import astuple, dataclass
from enum import IntFlag

from . import _native


class Action(IntFlag):
    """What a schedule does with a step. The values are those of capture.h."""

    SKIP = 1
    WARMUP = 2
    ACTIVE = 4
    ACTIVE_AND_SAVE = 8


RECORDING = Action.ACTIVE | Action.ACTIVE_AND_SAVE


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """In each epoch: `skip_first` steps, then `repeat` cycles (0 for no end) of `wait`, `warmup` and `active`."""

    skip_first: int = 0
    wait: int = 0
    warmup: int = 1
    active: int = 4
    repeat: int = 1

    def __post_init__(self) -> None:
        self.native()

    def native(self) -> _native.Schedule:
        return _native.Schedule(*astuple(self))

    def __call__(self, step: int, is_last_of_epoch: bool = False) -> Action:
        """`step` counts from the start of the epoch, or from where it was resumed."""
        return Action(self.native().action(step, is_last_of_epoch))


schedule = Schedule
