#include <ATen/ATen.h>
#include <torch/library.h>

namespace tinykernels {

std::tuple<at::Tensor, at::Tensor> quantize_int8_cpu(const at::Tensor& input) {
  auto wide = input.to(at::kFloat);
  auto scales = wide.abs().amax(-1, /*keepdim=*/true).clamp_min(1e-12) / 127;
  return {(wide / scales).round().to(at::kChar), scales};
}

at::Tensor dequantize_int8_cpu(
    const at::Tensor& values, const at::Tensor& scales, std::optional<at::ScalarType> dtype) {
  return (values * scales).to(dtype.value_or(at::kFloat));
}

TORCH_LIBRARY_FRAGMENT(tinykernels, m) {
  // Rounds each row to 8-bit integers, with one scale per row.
  //
  // The range is symmetric: the largest magnitude in a row becomes 127, and zero stays zero.
  //
  // Args:
  //     input: Activations or weights of shape `(..., hidden)`.
  //
  // Returns:
  //     values: The integers, of the same shape as `input`.
  //     scales: The size of one step in each row, of shape `(..., 1)`.
  m.def("quantize_int8(Tensor input) -> (Tensor values, Tensor scales)");

  // Restores the rows that `quantize_int8` rounded.
  //
  // Args:
  //     values: 8-bit integers of shape `(..., hidden)`.
  //     scales: The size of one step in each row, of shape `(..., 1)`.
  //     dtype: The type of the result; `float32` if not given.
  //
  // Returns:
  //     `values * scales`, within half a step of the original.
  m.def("dequantize_int8(Tensor values, Tensor scales, *, ScalarType? dtype=None) -> Tensor");
}

TORCH_LIBRARY_IMPL(tinykernels, CPU, m) {
  m.impl("quantize_int8", &quantize_int8_cpu);
  m.impl("dequantize_int8", &dequantize_int8_cpu);
}

}  // namespace tinykernels
