"""What each sampler does. Calling one runs its default implementation for the tensor's device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from opatlas import Registry

if TYPE_CHECKING:
    from torch import Tensor

samplers = Registry("samplers", default="greedy")


@samplers.register
def greedy(logits: Tensor) -> Tensor:
    """Picks the most likely token.

    Args:
        logits: Unnormalized scores of shape ``(batch, vocabulary)``.

    Returns:
        One token index per row.
    """
    return _run("greedy", logits)


@samplers.register
def top_k(logits: Tensor, k: int = 50, *, temperature: float = 1.0) -> Tensor:
    """Draws from the ``k`` most likely tokens.

    Args:
        logits: Unnormalized scores of shape ``(batch, vocabulary)``.
        k: How many tokens to keep. With 1, this is ``greedy``.
        temperature: Divides the scores first. Below 1 sharpens them, above 1 flattens them.

    Returns:
        One token index per row.

    Example:
        >>> top_k(torch.tensor([[0.1, 2.0, 0.3]]), k=1)
        tensor([1])
    """
    return _run("top_k", logits / temperature, k)


@samplers.register
def top_p(logits: Tensor, p: float = 0.9, *, temperature: float = 1.0) -> Tensor:
    """Draws from the fewest tokens whose probabilities add up to ``p``.

    Also called nucleus sampling. It keeps many tokens where the model is unsure, and few
    where it is confident. The most likely token is always kept.

    Args:
        logits: Unnormalized scores of shape ``(batch, vocabulary)``.
        p: The share of probability to keep, above 0 and at most 1.
        temperature: Divides the scores first. Below 1 sharpens them, above 1 flattens them.

    Returns:
        One token index per row.
    """
    return _run("top_p", logits / temperature, p)


@samplers.register("categorical")
def sample(scores: Tensor, *, scale: Literal["log", "linear"] = "log") -> Tensor:
    """Draws from the whole vocabulary.

    Args:
        scores: One score per token, of shape ``(batch, vocabulary)``.
        scale: Whether the scores are logits or probabilities.

    Returns:
        One token index per row.
    """
    return _run("categorical", scores if scale == "log" else scores.log())


def _run(name: str, logits: Tensor, *settings: float) -> Tensor:
    return samplers.implementation(name, logits.device.type.upper())(logits, *settings)
