// Kernels that take a range of any shape. With GROUPED they work out their ids from the group's, and so can tell how
// they are grouped. REQUIRED is a size for reqd_work_group_size.
#ifdef GROUPED
#define ID(axis) (int)(get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#else
#define ID(axis) (int)get_global_id(axis)
#endif
#ifdef REQUIRED
#define KERNEL kernel __attribute__((reqd_work_group_size(REQUIRED)))
#else
#define KERNEL kernel
#endif
#define ARGUMENTS global float *out, global const float *in, int width, int height, int depth
#define AT(x, y, z) (((z) * height + (y)) * width + (x))
#define HERE AT(ID(0), ID(1), ID(2))

KERNEL void scale(ARGUMENTS) { out[HERE] = 2 * in[HERE] + 1; }

KERNEL void smooth(ARGUMENTS) {
  int x = ID(0), y = ID(1), z = ID(2);
  float across = in[AT(max(x - 1, 0), y, z)] + in[AT(min(x + 1, width - 1), y, z)];
  float down = in[AT(x, max(y - 1, 0), z)] + in[AT(x, min(y + 1, height - 1), z)];
  out[HERE] = 0.5f * in[HERE] + 0.125f * (across + down);
}

KERNEL void waves(ARGUMENTS) {
  if (ID(0) >= width || ID(1) >= height) return;
  float v = in[HERE];
  out[HERE] = exp(-v) * sin(0.01f * ID(0) + v) + log(1 + v) * cos(0.01f * (ID(1) & 255));
}

KERNEL void orbit(ARGUMENTS) {
  float v = in[HERE];
  for (int step = 0; step < 20 + depth % 2; step++) v = 0.9f * v * (1 - v) + 0.05f;
  out[HERE] = v;
}

KERNEL void product(ARGUMENTS) {
  float sum = 0;
  for (int k = 0; k < 32; k++) sum += in[ID(1) * 32 + k] * in[k * width + ID(0)];
  out[HERE] = sum;
}

#ifdef GROUPED
KERNEL void tiled_product(ARGUMENTS) {
  local float left[64][16], right[16][64];
  int x = get_local_id(0), y = get_local_id(1);
  float sum = 0;
  for (int start = 0; start < 64; start += 16) {
    for (int k = x; k < 16; k += get_local_size(0)) left[y][k] = in[ID(1) * 64 + start + k];
    for (int k = y; k < 16; k += get_local_size(1)) right[k][x] = in[(start + k) * width + ID(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[HERE] = sum;
}

KERNEL void tile_sum(ARGUMENTS) {
  local float sums[1024];
  int me = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
  sums[me] = in[HERE];
  for (int gap = get_local_size(0) * get_local_size(1) * get_local_size(2) / 2; gap; gap /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < gap) sums[me] += sums[me + gap];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[HERE] = sums[0];
}
#endif
#ifdef SQ
KERNEL void tile_mm(ARGUMENTS) {
  local float left[SQ][SQ], right[SQ][SQ];
  int x = get_local_id(0), y = get_local_id(1);
  float sum = 0;
  for (int start = 0; start < 64 + depth / 64; start += SQ) {
    left[y][x] = in[ID(1) * 64 + start + x];
    right[y][x] = in[(start + y) * width + ID(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < SQ; k++) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[HERE] = sum;
}
KERNEL void tile_tr(ARGUMENTS) {
  local float t[SQ][SQ + 1];
  int x = get_local_id(0), y = get_local_id(1);
  if (ID(0) < width && ID(1) < height) t[y][x] = in[HERE];
  barrier(CLK_LOCAL_MEM_FENCE);
  int u = get_group_id(1) * SQ + x, v = get_group_id(0) * SQ + y;
  if (u < height && v < width) out[v * height + u] = t[x][y];
}
KERNEL void tile_halo(ARGUMENTS) {
  local float t[SQ + 2][SQ + 2];
  int x = get_local_id(0) + 1, y = get_local_id(1) + 1, i = HERE + width + 1;
  t[y][x] = in[i];
  if (x == 1) t[y][0] = in[i - 1], t[y][SQ + 1] = in[i + SQ];
  if (y == 1) t[0][x] = in[i - width], t[SQ + 1][x] = in[i + SQ * width];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[HERE] = t[y][x] + 0.1f * (t[y - 1][x] + t[y + 1][x] + t[y][x - 1] + t[y][x + 1]);
}
#endif
