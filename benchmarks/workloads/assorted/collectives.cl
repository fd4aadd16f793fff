// These need the work-group functions of OpenCL C 2.0.

kernel void rms_norm(global half *out, global const half *in, global const half *weights, int n) {
  size_t row = get_group_id(0) * n;
  float squares = 0;
  for (int i = get_local_id(0); i < n; i += get_local_size(0)) {
    float x = vload_half(row + i, in);
    squares += x * x;
  }
  float scale = rsqrt(work_group_reduce_add(squares) / n + 1e-6f);
  for (int i = get_local_id(0); i < n; i += get_local_size(0))
    vstore_half(vload_half(row + i, in) * scale * vload_half(i, weights), row + i, out);
}
