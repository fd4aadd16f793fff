// Kernels that take a range of any shape. With GROUPED they work out their ids from the group's, and so can tell how
// they are grouped.
#if GROUPED
#define ID(axis) (int)(get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#else
#define ID(axis) (int)get_global_id(axis)
#endif
#define ARGUMENTS global float *out, global const float *in, int width, int height, int depth
#define AT(x, y, z) (((z) * height + (y)) * width + (x))
#define HERE AT(ID(0), ID(1), ID(2))

kernel void scale(ARGUMENTS) { out[HERE] = 2 * in[HERE] + 1; }

kernel void smooth(ARGUMENTS) {
  int x = ID(0), y = ID(1), z = ID(2);
  float across = in[AT(max(x - 1, 0), y, z)] + in[AT(min(x + 1, width - 1), y, z)];
  float down = in[AT(x, max(y - 1, 0), z)] + in[AT(x, min(y + 1, height - 1), z)];
  out[HERE] = 0.5f * in[HERE] + 0.125f * (across + down);
}

kernel void waves(ARGUMENTS) {
  if (ID(0) >= width || ID(1) >= height) return;
  float v = in[HERE];
  out[HERE] = exp(-v) * sin(0.01f * ID(0) + v) + log(1 + v) * cos(0.01f * (ID(1) & 255));
}

kernel void orbit(ARGUMENTS) {
  float v = in[HERE];
  for (int step = 0; step < 20 + depth % 2; step++) v = 0.9f * v * (1 - v) + 0.05f;
  out[HERE] = v;
}
