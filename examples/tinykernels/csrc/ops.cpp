#include <torch/library.h>

TORCH_LIBRARY(tinykernels, m) {
  // Scales each row to a root mean square of one, then by a learned weight.
  //
  // Computes `input / sqrt(mean(input ** 2) + epsilon) * weight` over the last dimension.
  // Unlike layer normalization, it subtracts no mean and adds no bias.
  //
  // Args:
  //     input: Activations of shape `(..., hidden)`.
  //     weight: One scale per channel, of shape `(hidden,)`.
  //     epsilon: Added under the root, so that a row of zeros stays finite.
  //
  // Returns:
  //     The normalized activations, of the same shape and type as `input`.
  m.def("rms_norm(Tensor input, Tensor weight, float epsilon=1e-06) -> Tensor");

  // Gates one half of each row by the SiLU of the other half.
  //
  // This is the activation of a SwiGLU feed-forward block, in one pass over memory.
  //
  // Args:
  //     input: The gate and the value side by side, of shape `(..., 2 * hidden)`.
  //
  // Returns:
  //     `silu(gate) * value`, of shape `(..., hidden)`.
  m.def("silu_and_mul(Tensor input) -> Tensor");

  // Gates one half of each row by the GELU of the other half.
  //
  // This is the activation of a GeGLU feed-forward block. It uses the exact GELU.
  //
  // Args:
  //     input: The gate and the value side by side, of shape `(..., 2 * hidden)`.
  //
  // Returns:
  //     `gelu(gate) * value`, of shape `(..., hidden)`.
  m.def("gelu_and_mul(Tensor input) -> Tensor");

  // Rotates queries or keys in place, by angles that depend on each token's position.
  //
  // Channel `i` and channel `i + head_size / 2` turn together, by the angle
  // `position * base ** (-2 * i / head_size)`.
  //
  // Args:
  //     heads: Queries or keys of shape `(tokens, num_heads, head_size)`.
  //     positions: The position of each token in its sequence, of shape `(tokens,)`.
  //     base: Sets the longest wavelength. Raise it for longer contexts.
  m.def(
      "rotary_embedding(Tensor(a!) heads, Tensor positions, "
      "float base=10000.0) -> ()");
}
