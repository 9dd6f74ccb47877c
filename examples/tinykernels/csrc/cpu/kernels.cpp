#include <ATen/ATen.h>
#include <torch/library.h>

namespace tinykernels {

at::Tensor rms_norm_cpu(const at::Tensor& input, const at::Tensor& weight, double epsilon) {
  auto wide = input.to(at::kFloat);
  auto scale = at::rsqrt(wide.square().mean(-1, /*keepdim=*/true) + epsilon);
  return (wide * scale * weight).to(input.scalar_type());
}

at::Tensor silu_and_mul_cpu(const at::Tensor& input) {
  auto halves = input.chunk(2, -1);
  return at::silu(halves[0]) * halves[1];
}

at::Tensor gelu_and_mul_cpu(const at::Tensor& input) {
  auto halves = input.chunk(2, -1);
  return at::gelu(halves[0]) * halves[1];
}

void rotary_embedding_cpu(at::Tensor& heads, const at::Tensor& positions, double base) {
  const int64_t pairs = heads.size(-1) / 2;
  auto frequencies = at::pow(base, -at::arange(pairs, at::kFloat) / pairs);
  auto angles = positions.view({-1, 1, 1}) * frequencies;
  auto cos = angles.cos(), sin = angles.sin();
  auto halves = heads.chunk(2, -1);
  heads.copy_(at::cat({halves[0] * cos - halves[1] * sin, halves[1] * cos + halves[0] * sin}, -1));
}

TORCH_LIBRARY_IMPL(tinykernels, CPU, m) {
  m.impl("rms_norm", &rms_norm_cpu);
  m.impl("silu_and_mul", &silu_and_mul_cpu);
  m.impl("gelu_and_mul", &gelu_and_mul_cpu);
  m.impl("rotary_embedding", &rotary_embedding_cpu);
}

}  // namespace tinykernels
