// Linear algebra, and the layers of neural networks.

// A group of 16 x 16 computes 64 x 64 of c = a b.
kernel void blocked_product(global float *c, global const float *a, global const float *b, int n) {
  local float a_tile[64][16], b_tile[16][64];
  int tx = get_local_id(0), ty = get_local_id(1), left = get_group_id(0) * 64, top = get_group_id(1) * 64;
  float sums[4][4] = {{0}};
  for (int start = 0; start < n; start += 16) {
    for (int i = 0; i < 4; i++) {
      a_tile[ty + 16 * i][tx] = a[(top + ty + 16 * i) * n + start + tx];
      b_tile[ty][tx + 16 * i] = b[(start + ty) * n + left + tx + 16 * i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) {
      float from_a[4], from_b[4];
      for (int i = 0; i < 4; i++) from_a[i] = a_tile[ty + 16 * i][k], from_b[i] = b_tile[k][tx + 16 * i];
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sums[i][j] += from_a[i] * from_b[j];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) c[(top + ty + 16 * i) * n + left + tx + 16 * j] = sums[i][j];
}

// The same, where a work-item's 4 x 4 are neighbours, and the tiles are loaded through one flat index.
kernel void adjacent_product(global float *c, global const float *a, global const float *b, int n) {
  local float a_tile[16][64], b_tile[16][64];
  int tx = get_local_id(0), ty = get_local_id(1), left = get_group_id(0) * 64, top = get_group_id(1) * 64;
  float sums[4][4];
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) sums[i][j] = 0;
  for (int start = 0; start < n; start += 16) {
    for (int at = ty * 16 + tx; at < 1024; at += 256) {
      a_tile[at % 16][at / 16] = a[(top + at / 16) * n + start + at % 16];
      b_tile[at / 64][at % 64] = b[(start + at / 64) * n + left + at % 64];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sums[i][j] = mad(a_tile[k][4 * ty + i], b_tile[k][4 * tx + j], sums[i][j]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) c[(top + 4 * ty + i) * n + left + 4 * tx + j] = sums[i][j];
}

// A matrix of 8-bit weights, with a scale for each 32, times a vector. A group takes a row.
kernel void quantised_product(global float *out, global const uchar *weights, global const float *scales,
                              global const float *x, int n) {
  local float partial[64];
  int t = get_local_id(0), row = get_group_id(0);
  float8 sums = 0;
  for (int i = t; i < n / 8; i += 64) {
    float8 unpacked = convert_float8(vload8(i, weights + row * n)) - 128.0f;
    sums += unpacked * scales[row * n / 32 + i / 4] * vload8(i, x);
  }
  partial[t] = sums.s0 + sums.s1 + sums.s2 + sums.s3 + sums.s4 + sums.s5 + sums.s6 + sums.s7;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = 32; step > 0; step >>= 1) {
    if (t < step) partial[t] += partial[t + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) out[row] = partial[0];
}

// The same with 4-bit weights, where a work-item takes a row.
kernel void nibble_product(global float *out, global const uint *weights, global const float8 *x, int words) {
  int row = get_global_id(0);
  float8 sums = 0;
  for (int i = 0; i < words; i++) {
    uint8 nibbles = (uint8)weights[row * words + i] >> (uint8)(0, 4, 8, 12, 16, 20, 24, 28) & 15;
    sums = mad(convert_float8(nibbles) - 8.0f, x[i], sums);
  }
  out[row] = dot(sums.lo + sums.hi, (float4)1);
}

static float from_bfloat(ushort bits) { return as_float((uint)bits << 16); }
static ushort to_bfloat(float x) { return (as_uint(x) + 0x7fff + (as_uint(x) >> 16 & 1)) >> 16; }

kernel void softmax(global ushort *out, global const ushort *in, int n, local float *partial) {
  int t = get_local_id(0), size = get_local_size(0);
  in += get_group_id(0) * n, out += get_group_id(0) * n;
  float top = -INFINITY, sum = 0;
  for (int i = t; i < n; i += size) top = fmax(top, from_bfloat(in[i]));
  partial[t] = top;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = size / 2; step > 0; step /= 2) {
    if (t < step) partial[t] = fmax(partial[t], partial[t + step]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  top = partial[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = t; i < n; i += size) sum += exp(from_bfloat(in[i]) - top);
  partial[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = size / 2; step > 0; step /= 2) {
    if (t < step) partial[t] += partial[t + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  float scale = 1 / partial[0];
  for (int i = t; i < n; i += size) out[i] = to_bfloat(exp(from_bfloat(in[i]) - top) * scale);
}

// Channels last to channels first.
kernel void permute(global float *out, global const float *in, int channels, int height, int width) {
  int i = get_global_id(0);
  int x = i % width, y = i / width % height, c = i / (width * height) % channels, n = i / (width * height * channels);
  out[i] = in[((n * height + y) * width + x) * channels + c];
}

kernel void sparse_product(global float *out, global const int *starts, global const int *columns,
                           global const float *values, global const float *x) {
  int row = get_global_id(0);
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
  out[row] = sum;
}

kernel void row_product(global float *out, global const float *matrix, global const float *x, int n,
                        local float *partial) {
  uint t = get_local_id(0), row = get_group_id(0);
  float sum = 0;
  for (uint i = t; i < n; i += get_local_size(0)) sum += matrix[row * n + i] * x[i];
  partial[t] = sum;
  for (uint step = get_local_size(0) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < step) partial[t] += partial[t + step];
  }
  if (t == 0) out[row] = partial[0];
}

kernel void gelu(global float4 *out, global const float4 *in, global const float4 *bias, int columns) {
  int i = get_global_id(0);
  float4 x = in[i] + bias[i % columns];
  out[i] = 0.5f * x * (1 + tanh(0.7978846f * (x + 0.044715f * x * x * x)));
}

kernel void max_pool(global float *out, global const float *in, int height, int width, int size) {
  int i = get_global_id(0), across = width / size, down = height / size;
  int x = i % across, y = i / across % down, plane = i / across / down;
  float top = -FLT_MAX;
  for (int dy = 0; dy < size; dy++)
    for (int dx = 0; dx < size; dx++) top = fmax(top, in[(plane * height + y * size + dy) * width + x * size + dx]);
  out[i] = top;
}
