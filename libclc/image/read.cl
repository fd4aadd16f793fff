// Provides: read_image(?P<SUFFIX>f|i|ui|h)
// Addressing and filtering. Whatever the coordinates, even NaN, only pixels of the image are loaded.
#include "decode.h"

#pragma OPENCL FP_CONTRACT ON

#define BITS(sampler) (uint) __builtin_astype(sampler, size_t)
// The repeating modes count only with normalised coordinates.
#define REPEATS(sampler, mode) (((sampler) & 0xf) == ((mode) | CLK_NORMALIZED_COORDS_TRUE))
#define HAS_BORDER(sampler) (((sampler) & 0xe) == CLK_ADDRESS_CLAMP)

INLINE uint to_edge(int i, uint size) { return MIN((uint)MAX(i, 0), size - 1); }

// A coordinate in pixels.
INLINE float unnormalise(float s, uint size, uint sampler) {
  if (REPEATS(sampler, CLK_ADDRESS_REPEAT))
    s -= __builtin_floorf(s);
  else if (REPEATS(sampler, CLK_ADDRESS_MIRRORED_REPEAT))
    s = __builtin_fabsf(s - 2 * __builtin_rintf(0.5f * s));
  return sampler & CLK_NORMALIZED_COORDS_TRUE ? s * (int)size : s;
}

// Anything further out reads the same pixels. The bound is the last float below 2^31.
INLINE float in_reach(float u) { return limit(u, -2, 0x1.fffffep30f); }

INLINE int nearest(float s, uint size, uint sampler) {
  int i = __builtin_floorf(in_reach(unnormalise(s, size, sampler)));
  return REPEATS(sampler, CLK_ADDRESS_REPEAT) && i == size ? 0 : i;
}

INLINE int layer(float z) { return __builtin_rintf(in_reach(z)); }

INLINE number4 at_pixel(image_t image, uint sampler, int dimensions, int x, int y, int z) {
  uint row = to_edge(z, image->depth) * image->height + to_edge(y, image->height);
  bool outside = x >= image->width | (dimensions > 1 & y >= image->height) | (dimensions > 2 & z >= image->depth);
  number4 colour = load(PIXELS(image), row * image->width + to_edge(x, image->width), image->shortcut, LAYOUT(image));
  return HAS_BORDER(sampler) & outside ? border(LAYOUT(image)) : colour;
}

#if IS_FLOAT
// The two pixels that a coordinate lies between along one axis.
struct span {
  uint low, high;  // Their shares of an index.
  uint outside;    // Bit 0 is set if the low one is border, and bit 1 if the high one is.
  float weight;    // Of the high one.
};

INLINE struct span find_span(float s, uint size, uint stride, uint sampler) {
  float u = in_reach(unnormalise(s, size, sampler) - 0.5f), whole = __builtin_floorf(u);
  int low = whole, high = low + 1;
  if (REPEATS(sampler, CLK_ADDRESS_REPEAT)) {
    low = low < 0 ? size - 1 : low;
    high = high == size ? 0 : high;
  }
  uint outside = HAS_BORDER(sampler) ? (low >= size) | (high >= size) << 1 : 0;
  return (struct span){to_edge(low, size) * stride, to_edge(high, size) * stride, outside, u - whole};
}

INLINE float between(float low, float high, float weight) { return weight * (high - low) + low; }

INLINE float along_row(const __global float *pixels, uint start, uint outside, struct span x) {
  float low = pixels[start + x.low], high = pixels[start + x.high];
  return between((outside | x.outside) & 1 ? 0 : low, (outside | x.outside >> 1) & 1 ? 0 : high, x.weight);
}

INLINE float along_plane(const __global float *pixels, uint start, uint outside, struct span x, struct span y) {
  return between(along_row(pixels, start + y.low, outside | y.outside, x),
                 along_row(pixels, start + y.high, outside | y.outside >> 1, x), y.weight);
}

// A call keeps a GPU's code small, but the CPU would make one for each lane.
#ifdef CLCBUILD_TARGET_CPU
#define BLENDING INLINE
#else
#define BLENDING static __attribute__((noinline))
#endif

// `outside` has two bits for each axis.
BLENDING float4 blend_any(const __global uchar *pixels, uint shortcut, uint3 layout, uint3 low, uint3 high,
                          float3 weight, uint outside, int corners) {
  float4 sum = 0;
#pragma nounroll
  for (int corner = 0; corner < corners; corner++) {
    bool x = corner & 1, y = corner & 2, z = corner & 4;
    uint index = (x ? high.x : low.x) + (y ? high.y : low.y) + (z ? high.z : low.z);
    float share = (x ? weight.x : 1 - weight.x) * (y ? weight.y : 1 - weight.y) * (z ? weight.z : 1 - weight.z);
    float4 colour = load(pixels, index, shortcut, layout);
    sum += share * (outside & (1 << x | 4 << y | 16 << z) ? border(layout) : colour);
  }
  return sum;
}

INLINE float4 blend(image_t image, uint sampler, int dimensions, float s, float t, float r) {
  uint area = image->width * image->height;
  struct span x = find_span(s, image->width, 1, sampler), y = {0}, z = {to_edge(layer(r), image->depth) * area};
  if (dimensions > 1)
    y = find_span(t, image->height, image->width, sampler);
  if (dimensions > 2)
    z = find_span(r, image->depth, area, sampler);
  if (image->shortcut != R_FLOAT)
    return blend_any(PIXELS(image), image->shortcut, LAYOUT(image), (uint3)(x.low, y.low, z.low),
                     (uint3)(x.high, y.high, z.high), (float3)(x.weight, y.weight, z.weight),
                     x.outside | y.outside << 2 | z.outside << 4, 1 << dimensions);
  const __global float *pixels = (const __global float *)PIXELS(image);
  float red = dimensions > 1 ? along_plane(pixels, z.low, z.outside, x, y) : along_row(pixels, z.low, 0, x);
  if (dimensions > 2)
    red = between(red, along_plane(pixels, z.high, z.outside >> 1, x, y), z.weight);
  return (float4)(red, 0, 0, 1);
}
#endif

INLINE number4 at_point(image_t image, uint sampler, int dimensions, float s, float t, float r) {
#if IS_FLOAT
  if (sampler & CLK_FILTER_LINEAR)
    return blend(image, sampler, dimensions, s, t, r);
#endif
  int y = dimensions > 1 ? nearest(t, image->height, sampler) : 0;
  int z = dimensions > 2 ? nearest(r, image->depth, sampler) : layer(r);
  return at_pixel(image, sampler, dimensions, nearest(s, image->width, sampler), y, z);
}

#define TO_COLOUR(colour) __builtin_convertvector(colour, COLOUR)
#define TO_DEPTH(colour) (colour).x

#define WITH_SAMPLER(T, N, dimensions, x, y, z, R, RESULT)                  \
  CLC_OVERLOAD R CLC_NAME(__read_only T i, sampler_t sampler, int##N at) {   \
    return RESULT(at_pixel(IMAGE(i), BITS(sampler), dimensions, x, y, z));  \
  }                                                                         \
  CLC_OVERLOAD R CLC_NAME(__read_only T i, sampler_t sampler, float##N at) { \
    return RESULT(at_point(IMAGE(i), BITS(sampler), dimensions, x, y, z));  \
  }
#define WITHOUT_SAMPLER(T, N, dimensions, x, y, z, R, RESULT, access) \
  CLC_OVERLOAD R CLC_NAME(access T i, int##N at) { return RESULT(at_pixel(IMAGE(i), 0, dimensions, x, y, z)); }

EACH_SAMPLED_TYPE(WITH_SAMPLER, COLOUR, TO_COLOUR)
EACH_COLOUR_TYPE(WITHOUT_SAMPLER, COLOUR, TO_COLOUR, __read_only)
EACH_COLOUR_TYPE(WITHOUT_SAMPLER, COLOUR, TO_COLOUR, __read_write)
#if HAS_DEPTH
EACH_DEPTH_TYPE(WITH_SAMPLER, float, TO_DEPTH)
EACH_DEPTH_TYPE(WITHOUT_SAMPLER, float, TO_DEPTH, __read_only)
EACH_DEPTH_TYPE(WITHOUT_SAMPLER, float, TO_DEPTH, __read_write)
#endif
