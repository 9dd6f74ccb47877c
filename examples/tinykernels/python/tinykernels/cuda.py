"""Samplers for CUDA. The Gumbel engine draws by adding noise, and so needs no softmax."""

from tinykernels.sampling import samplers


@samplers.implement("greedy", device="CUDA")
def greedy(logits):
    return logits.argmax(-1)


@samplers.implement("categorical", device="CUDA")
def categorical(logits):
    return logits.float().softmax(-1).multinomial(1).squeeze(-1)


@samplers.implement("categorical", device="CUDA", engine="Gumbel")
def categorical_gumbel(logits):
    return (logits - logits.new_empty(logits.shape).exponential_().log()).argmax(-1)


@samplers.implement("top_k", device="CUDA")
def top_k(logits, k):
    scores, tokens = logits.topk(k, sorted=False)
    return tokens.gather(-1, categorical(scores)[:, None]).squeeze(-1)


@samplers.implement("top_k", device="CUDA", engine="Gumbel")
def top_k_gumbel(logits, k):
    scores, tokens = logits.topk(k, sorted=False)
    return tokens.gather(-1, categorical_gumbel(scores)[:, None]).squeeze(-1)
