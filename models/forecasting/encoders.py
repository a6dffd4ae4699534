"""Each task's encoder, by the task's name."""

from .encoding import Encoder
from .level_encoding import LevelEncoder
from .volatility_encoding import VolatilityEncoder

ENCODERS: dict[str, type[Encoder]] = {encoder.task: encoder for encoder in (LevelEncoder, VolatilityEncoder)}
