// Filters and stencils.

#define ORDER(a, b) { uchar low = min(a, b); b = max(a, b); a = low; }

kernel void median(global uchar *out, global const uchar *in, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  uchar window[9];
  int count = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      window[count++] = in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
  for (int i = 0; i < 5; i++)
    for (int j = i + 1; j < 9; j++) ORDER(window[i], window[j])
  out[y * width + x] = window[4];
}

// The median of 5 x 5, by insertion sort.
kernel void wide_median(global uchar *out, global const uchar *in, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  uchar window[25];
  for (int k = 0; k < 25; k++)
    window[k] = in[clamp(y + k / 5 - 2, 0, height - 1) * width + clamp(x + k % 5 - 2, 0, width - 1)];
  for (int i = 1; i < 25; i++) {
    uchar key = window[i];
    int j = i - 1;
    for (; j >= 0 && window[j] > key; j--) window[j + 1] = window[j];
    window[j + 1] = key;
  }
  out[y * width + x] = window[12];
}

kernel void wrapped_heat(global float *out, global const float *in, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  int left = (x + width - 1) % width, right = (x + 1) % width;
  int up = (y + height - 1) % height, down = (y + 1) % height;
  float around = in[y * width + left] + in[y * width + right] + in[up * width + x] + in[down * width + x];
  out[y * width + x] = 0.6f * in[y * width + x] + 0.1f * around;
}

kernel void sobel(global float *out, global const float *in, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  global const float *p = in + y * width + x;
  float across = p[1 - width] + 2 * p[1] + p[1 + width] - p[-1 - width] - 2 * p[-1] - p[-1 + width];
  float down = p[width - 1] + 2 * p[width] + p[width + 1] - p[-width - 1] - 2 * p[-width] - p[1 - width];
  out[y * width + x] = sqrt(across * across + down * down);
}

// Groups of 8 x 8 load a tile with its halo.
kernel void tiled_blur(global float *out, global const float *in, int width, int height) {
  local float tile[12][12];
  int tx = get_local_id(0), ty = get_local_id(1);
  int left = get_group_id(0) * 8 - 2, top = get_group_id(1) * 8 - 2;
  for (int y = ty; y < 12; y += 8)
    for (int x = tx; x < 12; x += 8)
      tile[y][x] = in[clamp(top + y, 0, height - 1) * width + clamp(left + x, 0, width - 1)];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int dy = 0; dy < 5; dy++)
    for (int dx = 0; dx < 5; dx++) sum += tile[ty + dy][tx + dx];
  out[get_global_id(1) * width + get_global_id(0)] = sum / 25;
}

kernel void sepia(global uchar4 *out, global const uchar4 *in) {
  size_t i = get_global_id(0);
  float4 pixel = convert_float4(in[i]);
  float4 toned = (float4)(dot(pixel.xyz, (float3)(0.393f, 0.769f, 0.189f)),
                          dot(pixel.xyz, (float3)(0.349f, 0.686f, 0.168f)),
                          dot(pixel.xyz, (float3)(0.272f, 0.534f, 0.131f)), pixel.w);
  out[i] = convert_uchar4_sat_rte(toned);
}

kernel void bilateral(global float *out, global const float *in, int width, int height, int radius) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float centre = in[y * width + x], sum = 0, total = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++) {
      float value = in[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
      float weight = exp(-0.1f * (dx * dx + dy * dy) - 8 * (value - centre) * (value - centre));
      sum += weight * value;
      total += weight;
    }
  out[y * width + x] = sum / total;
}

kernel void life(global uchar *out, global const uchar *in, uint width, uint height) {
  uint x = get_global_id(0), y = get_global_id(1), around = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      if (dx || dy) around += in[(y + height + dy) % height * width + (x + width + dx) % width];
  out[y * width + x] = around == 3 || (around == 2 && in[y * width + x]);
}

kernel void laplacian_3d(global float *out, global const float *in, int n) {
  int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), i = (z * n + y) * n + x;
  float sum = -6 * in[i];
  sum += (x > 0 ? in[i - 1] : 0) + (x < n - 1 ? in[i + 1] : 0);
  sum += (y > 0 ? in[i - n] : 0) + (y < n - 1 ? in[i + n] : 0);
  sum += (z > 0 ? in[i - n * n] : 0) + (z < n - 1 ? in[i + n * n] : 0);
  out[i] = sum;
}

// A group of 8 x 8 transforms one block.
kernel void block_dct(global float *out, global const float *in, constant float *basis, int width) {
  local float block[64], rows[64];
  int x = get_local_id(0), y = get_local_id(1), i = get_global_id(1) * width + get_global_id(0);
  block[y * 8 + x] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int k = 0; k < 8; k++) sum += block[y * 8 + k] * basis[x * 8 + k];
  rows[y * 8 + x] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  sum = 0;
  for (int k = 0; k < 8; k++) sum += basis[y * 8 + k] * rows[k * 8 + x];
  out[i] = sum;
}

// Erodes a mask with a square, whose loops are cut short at the edges.
kernel void erosion(global uchar *out, global const uchar *in, int width, int height, int radius) {
  int x = get_global_id(0), y = get_global_id(1);
  uchar least = 255;
  for (int row = max(y - radius, 0); row <= min(y + radius, height - 1); row++)
    for (int column = max(x - radius, 0); column <= min(x + radius, width - 1); column++)
      least = min(least, in[row * width + column]);
  out[y * width + x] = least;
}

// From planes of luma and of half as fine chroma to interleaved colours.
kernel void planes_to_rgb(global uchar *out, global const uchar *planes, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  global const uchar *chroma = planes + width * height + y / 2 * width + (x & ~1);
  int luma = 298 * (planes[i] - 16) + 128, u = chroma[0] - 128, v = chroma[1] - 128;
  out[3 * i] = clamp((luma + 409 * v) >> 8, 0, 255);
  out[3 * i + 1] = clamp((luma - 100 * u - 208 * v) >> 8, 0, 255);
  out[3 * i + 2] = clamp((luma + 516 * u) >> 8, 0, 255);
}
