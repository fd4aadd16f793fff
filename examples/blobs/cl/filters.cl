// A binomial blur is close to a Gaussian one, and is exact in integers. Beyond an edge, the edge's pixel repeats.
// Each pass multiplies the brightness by the sum of its weights, which is 4 to the power of the radius.

static uint next_weight(uint weight, int step, int radius) { return weight * (radius - step) / (radius + step + 1); }

kernel void blur_rows(global uint *out, global const uchar *image, int radius) {
  int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
  uint sum = 0, weight = 1;
  for (int step = -radius; step <= radius; weight = next_weight(weight, step++, radius))
    sum += weight * image[y * width + clamp(x + step, 0, width - 1)];
  out[y * width + x] = sum;
}

kernel void blur_columns(global uint *out, global const uint *image, int radius) {
  int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
  uint sum = 0, weight = 1;
  for (int step = -radius; step <= radius; weight = next_weight(weight, step++, radius))
    sum += weight * image[clamp(y + step, 0, height - 1) * width + x];
  out[y * width + x] = sum;
}

kernel void threshold(global uchar *mask, global const uint *image, uint level) {
  size_t i = get_global_id(0);
  mask[i] = image[i] > level;
}
