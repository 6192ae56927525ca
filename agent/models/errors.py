"""The model errors that a caller can do something about."""

from agent.core.errors import ModelError


class CannotSeeError(ModelError):
    """The model takes no images."""


class CannotCallToolsError(ModelError):
    """The server refused the tools, or the model wrote its call as text."""


class TooLongError(ModelError):
    """The request does not fit the model's context. A shorter one may."""


class CutOffError(ModelError):
    """The reply reached the model's length limit. A request that asks for less may not."""


class RateLimitError(ModelError):
    """The server asks for a pause of `seconds`, or of an unstated length if that is 0."""

    def __init__(self, sentence: str, seconds: float = 0) -> None:
        super().__init__(sentence)
        self.seconds = seconds
