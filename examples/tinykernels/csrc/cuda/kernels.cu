#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

namespace tinykernels {

// One warp handles one row.
constexpr int kWarp = 32;

template <typename T>
__global__ void rms_norm_kernel(T* out, const T* in, const T* weight, int64_t hidden, float eps) {
  in += blockIdx.x * hidden;
  out += blockIdx.x * hidden;
  float sum = 0;
  for (int64_t i = threadIdx.x; i < hidden; i += kWarp) sum += float(in[i]) * float(in[i]);
  for (int step = kWarp / 2; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  const float scale = rsqrtf(sum / hidden + eps);
  for (int64_t i = threadIdx.x; i < hidden; i += kWarp) {
    out[i] = float(in[i]) * scale * float(weight[i]);
  }
}

at::Tensor rms_norm_cuda(const at::Tensor& input, const at::Tensor& weight, double epsilon) {
  const c10::cuda::CUDAGuard guard(input.device());
  auto in = input.contiguous(), scales = weight.contiguous(), out = at::empty_like(in);
  const int64_t hidden = in.size(-1);
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, in.scalar_type(), "rms_norm", [&] {
    rms_norm_kernel<<<in.numel() / hidden, kWarp, 0, c10::cuda::getCurrentCUDAStream()>>>(
        out.data_ptr<scalar_t>(), in.data_ptr<scalar_t>(), scales.data_ptr<scalar_t>(), hidden,
        epsilon);
  });
  return out;
}

struct Silu {
  static __device__ float apply(float x) { return x / (1 + expf(-x)); }
};

struct Gelu {
  static __device__ float apply(float x) { return x * normcdff(x); }
};

template <typename Activation, typename T>
__global__ void gate_kernel(T* out, const T* in, int64_t hidden) {
  in += blockIdx.x * 2 * hidden;
  out += blockIdx.x * hidden;
  for (int64_t i = threadIdx.x; i < hidden; i += kWarp) {
    out[i] = Activation::apply(in[i]) * float(in[hidden + i]);
  }
}

template <typename Activation>
at::Tensor gate_cuda(const at::Tensor& input) {
  const c10::cuda::CUDAGuard guard(input.device());
  auto in = input.contiguous();
  auto shape = in.sizes().vec();
  const int64_t hidden = shape.back() /= 2;
  auto out = in.new_empty(shape);
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, in.scalar_type(), "gate", [&] {
    gate_kernel<Activation><<<out.numel() / hidden, kWarp, 0, c10::cuda::getCurrentCUDAStream()>>>(
        out.data_ptr<scalar_t>(), in.data_ptr<scalar_t>(), hidden);
  });
  return out;
}

TORCH_LIBRARY_IMPL(tinykernels, CUDA, m) {
  m.impl("rms_norm", &rms_norm_cuda);
  m.impl("silu_and_mul", &gate_cuda<Silu>);
  m.impl("gelu_and_mul", &gate_cuda<Gelu>);
}

}  // namespace tinykernels
