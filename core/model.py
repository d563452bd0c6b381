"""All that is needed to turn a user's rows into the user's labels."""

from dataclasses import dataclass

from core.encoding import Encoder
from core.examples import Label
from core.predictor import Predictor


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    predictor: Predictor
    classes: tuple[Label, ...]
