import pytest

from support.opencl import PLATFORMS, opencl_device
from support.projects import CPU

#: One program, since a driver takes longer to start on one than to compile a kernel more.
SOURCE = """
typedef float real;
typedef struct { char tag; real weight; long count; } Item;
kernel void add(global real *y, global const real *x, real a) { y[get_global_id(0)] += a * x[get_global_id(0)]; }
kernel void kinds(global double *out, constant Item *items, Item item, char c, ushort s, long l, float3 v, double d,
                  int2 pair, global const half *halves, global int *absent) {
  double all[] = {items[1].weight, item.tag, item.weight, item.count, c, s, l, v.z, d, pair.y, vload_half(1, halves),
                  absent == 0};
  for (int i = 0; i < 12; i++) out[i] = all[i];
}
kernel void ids(global int *out) {
  size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
  out[y * get_global_size(0) + x] = get_global_id(0) + 100 * get_global_id(1) + 10000 * get_local_id(0)
                                    + 100000 * get_group_id(1) + 1000000 * get_work_dim();
}
kernel void count(global int *cells, int width) { cells[get_global_id(1) * width + get_global_id(0)]++; }
kernel void extent(global int *out) { out[get_global_id(0)] = get_global_size(0); }
kernel void two_locals(global int *out, local char *small, local int4 *wide) {
  size_t at = get_local_id(0);
  small[at] = at, wide[at] = 100 * at;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[at] = small[3 - at] + wide[3 - at].w;
}
// Each work-item reads through one pointer what it wrote through the other, if `second` is `first + 1`.
kernel void relay(global int *first, global int *second) {
  size_t at = 2 * get_global_id(0);
  first[at + 1] = first[at] + 1;
  first[at] = second[at] * 10;
}
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void mirror(global int *to, global const int *from) {
  local int staged[4];
  staged[get_local_id(0)] = from[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  to[get_global_id(0)] = staged[3 - get_local_id(0)];
}
kernel void gather(global real *out, global const real *view, int step) {
  out[get_global_id(0)] = view[(int)get_global_id(0) * step];
}
kernel void hidden(global const int *p, int bytes) { *(global int *)((size_t)p + bytes) = 7; }
kernel void wide(global float4 *y) { y[get_global_id(0)] += 1; }
kernel void say(int n) { printf("n=%d %.1f\\n", n, 0.5f); }
kernel void resample(write_only image2d_t out, read_only image2d_t in, sampler_t sampler) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, at, read_imagef(in, sampler, convert_float2(at) * 1.5f - 1.25f));
}
kernel void layers(global uint *out, read_only image3d_t cube, read_only image1d_array_t rows,
                   read_only image2d_array_t pages, read_only image1d_t line, read_only image1d_buffer_t run) {
  out[0] = read_imageui(cube, (int4)(3, 2, 1, 0)).x, out[1] = read_imageui(rows, (int2)(3, 1)).x;
  out[2] = read_imageui(pages, (int4)(3, 2, 1, 0)).x, out[3] = read_imageui(line, 3).x, out[4] = read_imageui(run, 2).x;
}
"""


@pytest.fixture(scope="package")
def kernels(build):
    return build.package(SOURCE, targets=["opencl", CPU])


@pytest.fixture(scope="package", params=PLATFORMS)
def driver(request):
    return request.param


@pytest.fixture(scope="package")
def device(kernels, driver):
    return opencl_device(kernels, driver)
