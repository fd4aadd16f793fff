// Simulation, hashing and searching.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

static float uniform(ulong *state) {
  ulong z = *state += 0x9e3779b97f4a7c15ul;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ul;
  z = (z ^ z >> 27) * 0x94d049bb133111ebul;
  return ((z >> 40) + 1) * 0x1p-24f;
}

// The mean pay-off of an option over some paths.
kernel void monte_carlo(global float *out, int paths) {
  ulong state = get_global_id(0) * 1000003ul;
  float sum = 0;
  for (int path = 0; path < paths; path++) {
    float radius = sqrt(-2 * log(uniform(&state))), normal = radius * cospi(2 * uniform(&state));
    sum += fmax(100 * exp(0.03f + 0.2f * normal) - 105, 0.0f);
  }
  out[get_global_id(0)] = sum / paths;
}

kernel void double_series(global double *out, global const double *in, int terms) {
  double x = in[get_global_id(0)], sum = 0;
  for (int k = 1; k <= terms; k++) {
    double c, s = sincos(k * x, &c);
    sum += s * exp(-0.1 * k * x) + c * log(x + k) / pow(x + k, 1.5);
  }
  out[get_global_id(0)] = sum;
}

// Ten rounds of multiplying and mixing, in the manner of Philox.
kernel void counter_random(global uint4 *out, uint key) {
  uint4 c = (uint4)(get_global_id(0), 1, 2, 3);
  for (int round = 0; round < 10; round++, key += 0x9e3779b9u)
    c = (uint4)(mul_hi(0xcd9e8d57u, c.z) ^ c.y ^ key, 0xcd9e8d57u * c.z, mul_hi(0xd2511f53u, c.x) ^ c.w, 0xd2511f53u * c.x);
  out[get_global_id(0)] = c;
}

kernel void nearest_centre(global int *out, global const float *points, global const float *centres, int count,
                           int dimensions) {
  int i = get_global_id(0), nearest = 0;
  float least = INFINITY;
  for (int c = 0; c < count; c++) {
    float squares = 0;
    for (int d = 0; d < dimensions; d++) {
      float apart = points[i * dimensions + d] - centres[c * dimensions + d];
      squares += apart * apart;
    }
    if (squares < least) least = squares, nearest = c;
  }
  out[i] = nearest;
}

// The distance to the eighth nearest of the others.
kernel void neighbours(global float *out, global const float2 *points, global const float2 *others, int count) {
  float2 own = points[get_global_id(0)];
  float best[8];
  for (int k = 0; k < 8; k++) best[k] = INFINITY;
  for (int j = 0; j < count; j++) {
    float2 apart = others[j] - own;
    float squares = dot(apart, apart);
    if (squares < best[7]) {
      int k = 7;
      for (; k > 0 && best[k - 1] > squares; k--) best[k] = best[k - 1];
      best[k] = squares;
    }
  }
  out[get_global_id(0)] = sqrt(best[7]);
}

kernel void binary_search(global int *out, global const float *sorted, global const float *sought, int n) {
  float value = sought[get_global_id(0)];
  int low = 0, high = n;
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  out[get_global_id(0)] = low;
}

kernel void checksums(global uint *out, global const uchar *bytes, constant uint *table, int length) {
  global const uchar *own = bytes + get_global_id(0) * length;
  uint crc = ~0u;
  for (int i = 0; i < length; i++) crc = table[(crc ^ own[i]) & 255] ^ crc >> 8;
  out[get_global_id(0)] = ~crc;
}

// How far each pixel's ray goes before it meets a sphere, (x, y, z, radius).
kernel void ray_depth(global float *out, global const float4 *spheres, int count, int side) {
  int x = get_global_id(0), y = get_global_id(1);
  float3 ray = normalize((float3)((float)x / side - 0.5f, (float)y / side - 0.5f, 1));
  float depth = 20;
  for (int k = 0; k < count; k++) {
    float4 sphere = spheres[k];
    float along = dot(sphere.xyz, ray), inside = along * along - dot(sphere.xyz, sphere.xyz) + sphere.w * sphere.w;
    if (inside > 0) depth = fmin(depth, along - sqrt(inside));
  }
  out[y * side + x] = depth;
}

static double2 swing(double2 state) { return (double2)(state.y, (1 - state.x * state.x) * state.y - state.x); }

// Van der Pol's oscillator, by the classic method of Runge and Kutta.
kernel void oscillators(global double2 *out, global const double2 *in, int steps) {
  double2 state = in[get_global_id(0)];
  for (int step = 0; step < steps; step++) {
    double2 a = swing(state), b = swing(state + 0.01 * a), c = swing(state + 0.01 * b), d = swing(state + 0.02 * c);
    state += 0.02 / 6 * (a + 2 * (b + c) + d);
  }
  out[get_global_id(0)] = state;
}
