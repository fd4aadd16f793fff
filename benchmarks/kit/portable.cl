// For any OpenCL 1.2 device, so it has no doubles, halves or extensions.
typedef float real;
typedef struct { char tag; real weight; } Item;

kernel void kinds(global real *out, constant Item *items, Item item, short s, float3 v, local int *room) {
  *room = s;
  vstore4((float4)(items[1].weight, item.weight, *room, v.z), 0, out);
}

// Each work-item reads through one pointer what it wrote through the other, if `second` is `first + 1`.
kernel void relay(global int *first, global int *second) {
  size_t at = 2 * get_global_id(0);
  first[at + 1] = first[at] + 1;
  first[at] = second[at] * 10;
}

kernel void flip(write_only image2d_t out, read_only image2d_t in, sampler_t sampler) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, at.yx, read_imagef(in, sampler, at));
}

kernel void greet(int number) { printf("number %d\n", number); }
