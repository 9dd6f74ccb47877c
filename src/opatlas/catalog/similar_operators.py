"""Similar operators: the variants of one operation, and the members of a well-known family.

Only names are compared. Shared words of a summary relate too many operators that do other things.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice

MOST_SIMILAR = 8
_DECORATION = re.compile(r"(?:V|_v)\d+|_?(?<!\d)[1-9][Dd](?![a-z])|QLinear|ND$|Nd(?![a-z])")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]+")
_IN_PLACE = re.compile(r"[^_]_$")
# These words say how, where or on what an operator computes, and leave the operation as it is.
_QUALIFIERS = frozenset(
    """adaptive cudnn depthwise dynamic fake fast foreach fractional fused global integer linalg
    miopen mkl mkldnn mps native nchwc nhwc packed q quantized quick ragged ref resource simplified
    skip slow sparse special stateful stateless thnn xla""".split()  # noqa: SIM905
)
# Each line lists operations that are alternatives to each other, as `_stem` spells them.
_FAMILY_LINES = """
add sub subtract mul multiply div divide realdiv truedivide
mod fmod remainder floormod truncatemod floordiv floordivide truncatediv
max min maximum minimum fmax fmin clip clamp clampmin clampmax clipbyvalue
floor ceil round rint trunc
abs absolute neg negative sign sgn
exp exp2 expm1 log log1p log2 log10
pow sqrt rsqrt square reciprocal
sin cos tan asin acos atan atan2 arcsin arccos arctan arctan2
sinh cosh tanh asinh acosh atanh arcsinh arccosh arctanh
erf erfc erfinv erfcx
equal notequal greater greaterequal greaterorequal less lessequal lessorequal
eq ne gt ge lt le
and or xor not logicaland logicalor logicalxor logicalnot
bitwiseand bitwiseor bitwisexor bitwisenot bitshift leftshift rightshift
isnan isinf isfinite isposinf isneginf
relu leakyrelu prelu relu6 thresholdedrelu elu selu celu
gelu silu swish mish hardswish softplus
sigmoid hardsigmoid logsigmoid tanh hardtanh softsign
softmax logsoftmax hardmax
matmul gemm mm bmm batchmatmul addmm linear einsum dot
conv convolution convtranspose
maxpool averagepool avgpool lppool maxunpool
batchnorm layernorm groupnorm instancenorm rmsnorm lpnorm lrn
rnn lstm gru
attention multiheadattention groupqueryattention scaleddotproductattention
reducesum reducemean reducemax reducemin reduceprod
reducel1 reducel2 reducesumsquare reducelogsum reducelogsumexp
argmax argmin topk sort argsort
cumsum cumprod cummax cummin
reshape view flatten squeeze unsqueeze expanddims
transpose permute swapaxes movedim
concat cat stack pack split chunk unbind unpack
tile repeat expand broadcastto
gather gatherelements indexselect scatter scatterelements
slice stridedslice narrow
resize upsample gridsample
depthtospace spacetodepth pixelshuffle pixelunshuffle
quantizelinear dequantizelinear quantize dequantize
cast castlike bitcast
fft ifft rfft irfft dft stft
hannwindow hammingwindow blackmanwindow kaiserwindow bartlettwindow
randomnormal randomuniform randomnormallike randomuniformlike bernoulli multinomial
if loop scan while
"""


class SimilarOperators:
    """Operators are given by their position in `names`, which is in rank order."""

    def __init__(self, names: Sequence[str]) -> None:
        self._stems = list(map(_stem, names))
        self._variants: dict[str, list[int]] = defaultdict(list)
        # The plainest names come first, so that `conv2d` is listed before `_slow_conv2d`.
        for position in sorted(range(len(names)), key=lambda at: _plainness(names[at])):
            self._variants[self._stems[position]].append(position)
        self._variants.pop("", None)
        self._family: dict[str, list[str]] = defaultdict(list)
        for members in map(str.split, _FAMILY_LINES.splitlines()):
            for at, member in enumerate(members):
                nearest = sorted(enumerate(members), key=lambda other: abs(other[0] - at))
                self._family[member] += [name for _, name in nearest[1:]]

    def of(self, position: int, listed: Sequence[int] = ()) -> list[int]:
        """Some variants of an operator, then members of its family. Skip those in `listed`."""
        stem, known = self._stems[position], {position, *listed}
        variants = (at for at in self._variants.get(stem, ()) if at not in known)
        groups = filter(None, map(self._variants.get, self._family.get(stem, ())))
        relatives = (group[0] for group in groups if group[0] not in known)
        found = chain(islice(variants, MOST_SIMILAR // 2), relatives, variants)
        return list(islice(found, MOST_SIMILAR))


def _stem(name: str) -> str:
    """The operation that a name stands for: `conv` for `QuantizedConv2D` and for `_slow_conv3d`."""
    words = _WORD.findall(_DECORATION.sub(" ", name))
    stem = "".join(word for word in map(str.lower, words) if word not in _QUALIFIERS)
    stem = stem.replace("normalization", "norm")
    return f"{stem}_" if stem and _IN_PLACE.search(name) else stem


def _plainness(name: str) -> tuple[bool, int]:
    return name.startswith("_"), len(_WORD.findall(name))
