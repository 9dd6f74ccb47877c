"""Samplers for the CPU."""

from tinykernels.sampling import samplers


@samplers.implement("greedy", device="CPU")
def greedy(logits):
    return logits.argmax(-1)


@samplers.implement("categorical", device="CPU")
def categorical(logits):
    return logits.softmax(-1).multinomial(1).squeeze(-1)


@samplers.implement("top_k", device="CPU")
def top_k(logits, k):
    threshold = logits.topk(k).values[:, -1:]
    return categorical(logits.masked_fill(logits < threshold, -float("inf")))


@samplers.implement("top_p", device="CPU")
def top_p(logits, p):
    ranked, tokens = logits.softmax(-1).sort(descending=True)
    kept = ranked.masked_fill(ranked.cumsum(-1) - ranked >= p, 0)
    return tokens.gather(-1, kept.multinomial(1)).squeeze(-1)
