"""PyTorch calls and small networks, written as users write them, apart from measuring's samples."""

import torch
from torch import nn
from torch.nn import functional as F

# Each call gets a float32 tensor of shape (2, 4, 6, 6).
CALLS = """x.abs(); x.acos(); x.asinh(); x.erf(); x.erfinv(); x.digamma(); x.lgamma(); x.sinc()
x.frac(); x.logit(); x.sign(); x.rsqrt(); x.expm1(); x.i0(); torch.hypot(x, x); torch.atan2(x, x)
torch.copysign(x, x); torch.xlogy(x, x); torch.fmod(x, 0.3); torch.logaddexp(x, x); x.cumsum(1)
x.cumprod(1); x.cummin(2); x.logcumsumexp(1); x.logsumexp(1); x.amax(1); x.argmin(2); x.nansum(1)
x.median(1); x.kthvalue(2); x.topk(3); x.argsort(); x.flip(2); x.roll(1, 2); x.tril(); x.diagonal()
x.unfold(3, 2, 2); x.rot90(1, (2, 3)); x.renorm(2, 0, 1.0); torch.linalg.det(x); x.matrix_exp()
torch.linalg.inv(x); torch.linalg.qr(x); F.mish(x); F.hardswish(x); F.celu(x); F.softshrink(x)
F.glu(x, 1); F.logsigmoid(x); F.pixel_shuffle(x, 2); F.avg_pool2d(x, 2, 2); F.unfold(x, 2)
F.adaptive_avg_pool2d(x, 3); F.group_norm(x, 2); F.channel_shuffle(x, 2); torch.kron(x, x)"""


class Function(nn.Module):
    def __init__(self, function, body=None):
        super().__init__()
        self.function, self.body = function, body or nn.Identity()

    def forward(self, x):
        result = self.function(self.body(x))
        return tuple(result) if isinstance(result, tuple) else result  # names cannot be saved


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Excitation(nn.Sequential):
    def forward(self, x):
        return x * super().forward(x.mean((2, 3), keepdim=True)).sigmoid()


def convolution(inputs, outputs, size, activation, **options):
    layer = nn.Conv2d(inputs, outputs, size, padding=size // 2, **options)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), activation)


def patches(*layers):
    return nn.Sequential(
        nn.Conv2d(4, 8, 2, 2), nn.Flatten(2), Function(lambda x: x.transpose(1, 2)), *layers
    )


NETWORKS = {
    "resnet": lambda: nn.Sequential(
        convolution(4, 8, 3, nn.ReLU(True)),
        nn.MaxPool2d(3, 2, 1),
        Residual(convolution(8, 8, 3, nn.ReLU())),
    ),
    "mobilenet": lambda: nn.Sequential(
        convolution(4, 8, 1, nn.Hardswish()),
        convolution(8, 8, 3, nn.ReLU6(), groups=8),
        Excitation(nn.Conv2d(8, 8, 1)),
    ),
    "decoder": lambda: nn.Sequential(
        nn.ConvTranspose2d(4, 8, 2, 2), nn.GroupNorm(2, 8), nn.SiLU(), nn.Upsample(scale_factor=2)
    ),
    "upscaler": lambda: nn.Sequential(nn.Conv2d(4, 16, 1), nn.PReLU(), nn.PixelShuffle(2)),
    "mixer": lambda: patches(Residual(nn.LayerNorm(8), nn.Linear(8, 8), nn.GELU(), nn.Dropout())),
    "transformer": lambda: patches(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)),
}
HEADS = {
    "classes": lambda x: x.flatten(1).softmax(1).topk(3),
    "embedding": lambda x: F.normalize(x.flatten(1)),
    "running_peak": lambda x: x.flatten(1).cummax(1)[0],
    "median": lambda x: x.flatten(1).median(1)[0],
    "determinant": lambda x: torch.linalg.det(x[..., :2, :2]),
    "evidence": lambda x: x.exp().digamma(),
    "pooling": lambda x: x.flatten(1).logsumexp(1),
}


def saved(module, path):
    inputs = (torch.rand(2, 4, 6, 6),)
    program = torch.export.export(module.eval(), inputs)
    torch.export.save(program, path := path.with_suffix(".pt2"))
    return path, program, inputs


def calls(folder):
    for number, code in enumerate(CALLS.replace("\n", "; ").split("; ")):
        yield code, *saved(Function(eval(f"lambda x: {code}")), folder / f"call{number}")


def models(folder):
    """Each network with four of the heads."""
    for number, (name, network) in enumerate(NETWORKS.items()):
        for head in (list(HEADS) * 2)[number : number + 4]:
            label = f"{name}-{head}"
            yield label, *saved(Function(HEADS[head], network()), folder / label)
