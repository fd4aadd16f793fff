// Sorts, scans and transforms in local memory.

// Sorts each group's values.
kernel void bitonic_sort(global int *out, global const int *in, local int *values) {
  uint t = get_local_id(0), size = get_local_size(0);
  values[t] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint run = 2; run <= size; run <<= 1)
    for (uint gap = run >> 1; gap > 0; gap >>= 1) {
      uint partner = t ^ gap;
      if (partner > t) {
        int own = values[t], other = values[partner];
        if ((own > other) == ((t & run) == 0)) values[t] = other, values[partner] = own;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  out[get_global_id(0)] = values[t];
}

// Stockham's transform of 512 points, by a group of 256.
kernel void fft(global float2 *out, global const float2 *in) {
  local float2 first[512], second[512];
  local float2 *from = first, *to = second;
  int t = get_local_id(0), start = get_group_id(0) * 512;
  from[t] = in[start + t], from[t + 256] = in[start + t + 256];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int span = 1; span < 512; span <<= 1) {
    int k = t & (span - 1), j = ((t - k) << 1) + k;
    float c, s = sincos(-M_PI_F * k / span, &c);
    float2 a = from[t], b = from[t + 256];
    b = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
    to[j] = a + b, to[j + span] = a - b;
    barrier(CLK_LOCAL_MEM_FENCE);
    local float2 *swapped = from;
    from = to, to = swapped;
  }
  out[start + t] = from[t], out[start + t + 256] = from[t + 256];
}

// Blelloch's exclusive prefix sums of 512 values, by a group of 256.
kernel void tree_scan(global int *out, global const int *in) {
  local int tree[512];
  int t = get_local_id(0), i = get_global_id(0), gap = 1;
  tree[2 * t] = in[2 * i], tree[2 * t + 1] = in[2 * i + 1];
  for (int active = 256; active > 0; active >>= 1, gap *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < active) tree[gap * (2 * t + 2) - 1] += tree[gap * (2 * t + 1) - 1];
  }
  if (t == 0) tree[511] = 0;
  for (int active = 1; active < 512; active *= 2) {
    gap >>= 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < active) {
      int left = gap * (2 * t + 1) - 1, right = gap * (2 * t + 2) - 1, carried = tree[left];
      tree[left] = tree[right];
      tree[right] += carried;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[2 * i] = tree[2 * t], out[2 * i + 1] = tree[2 * t + 1];
}

// The Walsh-Hadamard transform of 512 values, by a group of 256.
kernel void hadamard(global float *out, global const float *in) {
  local float values[512];
  int t = get_local_id(0), start = get_group_id(0) * 512;
  for (int i = t; i < 512; i += 256) values[i] = in[start + i];
  for (int gap = 256; gap > 0; gap >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int low = 2 * t - (t & (gap - 1));
    float a = values[low], b = values[low + gap];
    values[low] = a + b, values[low + gap] = a - b;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = t; i < 512; i += 256) out[start + i] = values[i];
}

// Sorts each group's values by exchanging neighbours, odd and even pairs in turn.
kernel void odd_even_sort(global float *out, global const float *in) {
  local float values[256];
  int t = get_local_id(0);
  values[t] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int phase = 0; phase < 256; phase++) {
    if (t % 2 == phase % 2 && t < 255 && values[t] > values[t + 1]) {
      float larger = values[t];
      values[t] = values[t + 1], values[t + 1] = larger;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[get_global_id(0)] = values[t];
}
