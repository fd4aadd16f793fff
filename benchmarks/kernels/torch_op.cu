// The twins of examples/torch_op/cl/ops.clcpp, with the same parameters and groups. ELEMENT is float, half or bfloat16.
#if __has_include(<nv/target>)  // These need it, and PyPI's nvcc comes without it.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
using bfloat16 = __nv_bfloat16;
#endif

using T = ELEMENT;

constexpr int GROUP = 256, MATVEC_GROUP = 64, ROWS_IN_A_PART = 32, BLOCK = 32;

struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Five shuffles and a barrier. Each call has an array of its own, and so needs no second barrier.
template <int Warps, class Op> __device__ float block_reduce(float value, float (&totals)[Warps], Op op) {
#pragma unroll
  for (int distance = 16; distance; distance /= 2) value = op(value, __shfl_xor_sync(~0u, value, distance));
  if (threadIdx.x % 32 == 0) totals[threadIdx.x / 32] = value;
  __syncthreads();
  value = totals[0];
#pragma unroll
  for (int warp = 1; warp < Warps; warp++) value = op(value, totals[warp]);
  return value;
}

#define FOR_EACH_ROW extern "C" __global__ void __launch_bounds__(GROUP)

FOR_EACH_ROW rms_norm(T *__restrict__ out, const T *__restrict__ x, long x_stride, const T *__restrict__ weight, int n,
                      float eps) {
  __shared__ __align__(16) float totals[GROUP / 32];
  out += blockIdx.x * long(n), x += blockIdx.x * x_stride;
  float squares = 0;
  for (int i = threadIdx.x; i < n; i += GROUP) squares += float(x[i]) * float(x[i]);
  const float scale = rsqrtf(block_reduce(squares, totals, Sum()) / n + eps);
  for (int i = threadIdx.x; i < n; i += GROUP) out[i] = float(x[i]) * scale * float(weight[i]);
}

FOR_EACH_ROW rms_norm_backward(T *__restrict__ x_grad, float *__restrict__ scales, const T *__restrict__ grad,
                               long grad_stride, const T *__restrict__ x, long x_stride, const T *__restrict__ weight,
                               int n, float eps) {
  __shared__ __align__(16) float totals[2][GROUP / 32];
  x_grad += blockIdx.x * long(n), grad += blockIdx.x * grad_stride, x += blockIdx.x * x_stride;
  float squares = 0, along = 0;
  for (int i = threadIdx.x; i < n; i += GROUP) squares += float(x[i]) * float(x[i]);
  const float scale = rsqrtf(block_reduce(squares, totals[0], Sum()) / n + eps);
  for (int i = threadIdx.x; i < n; i += GROUP) along += float(grad[i]) * float(weight[i]) * float(x[i]);
  along = block_reduce(along, totals[1], Sum()) * scale * scale / n;
  for (int i = threadIdx.x; i < n; i += GROUP)
    x_grad[i] = (float(grad[i]) * float(weight[i]) - float(x[i]) * along) * scale;
  if (threadIdx.x == 0) scales[blockIdx.x] = scale;
}

extern "C" __global__ void __launch_bounds__(GROUP)
    rms_norm_weight_grad(float *__restrict__ parts, const T *__restrict__ grad, long grad_stride,
                         const T *__restrict__ x, long x_stride, const float *__restrict__ scales, int rows, int n) {
  const int i = blockIdx.x * GROUP + threadIdx.x, part = blockIdx.y, first = part * ROWS_IN_A_PART;
  if (i >= n) return;
  grad += first * grad_stride + i, x += first * x_stride + i, scales += first;
  float sum = 0;
  for (int left = min(ROWS_IN_A_PART, rows - first); left > 0; left--, grad += grad_stride, x += x_stride)
    sum += float(*grad) * float(*x) * *scales++;
  parts[long(part) * n + i] = sum;
}

FOR_EACH_ROW softmax(T *__restrict__ out, const T *__restrict__ x, long x_stride, int n) {
  __shared__ __align__(16) float totals[2][GROUP / 32];
  out += blockIdx.x * long(n), x += blockIdx.x * x_stride;
  float top = -INFINITY, sum = 0;
  for (int i = threadIdx.x; i < n; i += GROUP) top = fmaxf(top, float(x[i]));
  top = block_reduce(top, totals[0], Max());
  for (int i = threadIdx.x; i < n; i += GROUP) sum += expf(float(x[i]) - top);
  const float scale = 1 / block_reduce(sum, totals[1], Sum());
  for (int i = threadIdx.x; i < n; i += GROUP) out[i] = expf(float(x[i]) - top) * scale;
}

FOR_EACH_ROW softmax_backward(T *__restrict__ x_grad, const T *__restrict__ grad, long grad_stride,
                              const T *__restrict__ out, int n) {
  __shared__ __align__(16) float totals[GROUP / 32];
  x_grad += blockIdx.x * long(n), grad += blockIdx.x * grad_stride, out += blockIdx.x * long(n);
  float mean = 0;
  for (int i = threadIdx.x; i < n; i += GROUP) mean += float(grad[i]) * float(out[i]);
  mean = block_reduce(mean, totals, Sum());
  for (int i = threadIdx.x; i < n; i += GROUP) x_grad[i] = (float(grad[i]) - mean) * float(out[i]);
}

extern "C" __global__ void __launch_bounds__(MATVEC_GROUP)
    matvec_4bit(T *__restrict__ out, const unsigned *__restrict__ digits, const T *__restrict__ scales,
                const T *__restrict__ x, long x_stride, int n) {
  __shared__ __align__(8) float totals[MATVEC_GROUP / 32];
  digits += blockIdx.x * long(n / 8), scales += blockIdx.x * long(n / BLOCK), x += blockIdx.y * x_stride;
  float sum = 0;
  for (int word = threadIdx.x; word < n / 8; word += MATVEC_GROUP) {
    const unsigned eight = digits[word];
    float dot = 0;
#pragma unroll
    for (int k = 0; k < 8; k++) dot += (int(eight >> 4 * k & 15) - 8) * float(x[8 * word + k]);
    sum += dot * float(scales[unsigned(word) / (BLOCK / 8)]);
  }
  sum = block_reduce(sum, totals, Sum());
  if (threadIdx.x == 0) out[blockIdx.y * long(gridDim.x) + blockIdx.x] = sum;
}
