"""TensorFlow calls and small networks, written as users write them, apart from the samples."""

import keras
import tensorflow as tf
from keras import layers

# Each call gets a float32 tensor of shape (2, 4, 6, 6).
CALLS = """tf.abs(x); tf.acos(x); tf.asinh(x); math.erf(x); math.erfinv(x); math.digamma(x)
math.lgamma(x); tf.sign(x); math.rsqrt(x); math.expm1(x); math.log1p(x); math.bessel_i0e(x)
tf.atan2(x, x); math.xlogy(x, x); math.floormod(x, 0.3); math.zeta(x + 2, x); math.igamma(x, x)
math.rint(x); math.is_nan(x); tf.cumsum(x, 1); math.cumprod(x, 1); tf.reduce_max(x, 1)
tf.reduce_prod(x, 2); tf.argmin(x, 2); math.top_k(x, 3); tf.reverse(x, [2]); tf.roll(x, 1, 2)
tf.tile(x, [1, 2, 1, 1]); tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT"); x[:, 1:3]
tf.transpose(x); tf.gather(x, [1, 0], axis=1); tf.split(x, 2, 1); tf.unstack(x)
tf.concat([x, x], 1)
linalg.det(x); linalg.inv(x); linalg.qr(x); linalg.svd(x); linalg.band_part(x, 1, 0); x @ x
linalg.diag_part(x); linalg.solve(x, x); nn.selu(x); nn.softsign(x); nn.log_softmax(x); nn.lrn(x)
nn.avg_pool2d(x, 2, 2, "VALID"); nn.max_pool2d(x, 2, 2, "SAME"); nn.space_to_depth(x, 2)
tf.image.resize(x, (8, 8)); tf.image.resize(x, (8, 8), "bicubic")
tf.image.resize(x, (2, 2), "area"); tf.image.rgb_to_hsv(x[..., :3])
tf.unique(tf.reshape(x, [-1])); nn.l2_loss(x)"""
NETWORKS = {
    "vgg": lambda: [layers.Conv2D(8, 3, activation="relu"), layers.MaxPooling2D(padding="same")],
    "mobilenet": lambda: [layers.DepthwiseConv2D(3), layers.BatchNormalization(), layers.ReLU(6)],
    "xception": lambda: [layers.SeparableConv2D(8, 2), layers.PReLU(), layers.ZeroPadding2D()],
    "decoder": lambda: [layers.Conv2DTranspose(4, 2), layers.GroupNormalization(2)],
    "mixer": lambda: [layers.LayerNormalization(), layers.Dense(8, "gelu"), layers.Dropout(0.1)],
    "upscaler": lambda: [layers.UpSampling2D(), layers.Conv2D(4, 1, activation="swish")],
}
HEADS = {
    "classes": lambda x: tf.math.top_k(tf.nn.softmax(tf.reshape(x, [2, -1])), 3)[0],
    "embedding": lambda x: tf.math.l2_normalize(tf.reduce_mean(x, [1, 2]), 1),
    "calibration": lambda x: tf.nn.isotonic_regression(x)[0],
    "rank": lambda x: tf.linalg.svd(x, compute_uv=False),
    "thumbnail": lambda x: tf.image.resize(x, (2, 2), "area"),
    "evidence": lambda x: tf.math.digamma(tf.exp(x)),
    "pooling": lambda x: tf.reduce_logsumexp(x, 1),
}


def saved(body, path, network=None):
    inputs = [tf.random.uniform((2, 4, 6, 6))]
    module = tf.Module()
    module.weights = network and [variable.value for variable in network.variables]
    module.serve = tf.function(body, [tf.TensorSpec.from_tensor(inputs[0])], autograph=False)
    tf.saved_model.save(module, str(path), module.serve)
    return path, module.serve.get_concrete_function(), inputs


def calls(folder):
    names = {"tf": tf, "math": tf.math, "nn": tf.nn, "linalg": tf.linalg}
    for number, code in enumerate(CALLS.replace("\n", "; ").split("; ")):
        body = eval(f"lambda x: tf.nest.flatten({code})", names)
        yield code, *saved(body, folder / f"call{number}")


def models(folder):
    """Each network with four of the heads."""
    for number, (name, parts) in enumerate(NETWORKS.items()):
        network = keras.Sequential([keras.Input((4, 6, 6)), *parts()])
        for head in (list(HEADS) * 2)[number : number + 4]:
            label = f"{name}-{head}"
            yield label, *saved(_composed(HEADS[head], network), folder / label, network)


def _composed(head, network):
    return lambda x: head(network(x))
