// Provides: write_image(?P<SUFFIX>f|i|ui|h)
// Values saturate, and round to the nearest even. A write outside the image does nothing.
#include "image.h"

#if IS_FLOAT
// The code whose interval holds the value, by bisection.
INLINE uint to_srgb(float value) {
  uint code = 0;
#pragma nounroll
  for (uint bit = 128; bit; bit >>= 1)
    code |= value >= from_srgb(((code | bit) - 0.5f) * (1.0f / 255)) ? bit : 0;
  return code;
}

INLINE uint to_field(float value, uint most, bool is_signed) {
  if (most > 0xffff)
    return as_uint(value);
  float top = (int)most, scaled = value == value ? value * top : 0;
  return (int)__builtin_rintf(limit(scaled, is_signed ? -top - 1 : 0, top));
}

INLINE uint to_byte(float value) { return __builtin_rintf(limit(value, 0, 1) * 255); }
#else
INLINE uint to_field(number value, uint most, bool is_signed) {
  return is_signed ? MIN(MAX((int)value, (int)~most), (int)most) : MIN((uint)value, most);
}

INLINE uint to_byte(number value) { return to_field(value, 255, false); }
#endif

// Red goes last, since it is what luminance and intensity keep.
static __attribute__((noinline)) void store_any(__global uchar *pixels, uint index, uint3 layout, number4 colour) {
  uint size = WORD_BYTES(layout), word = 0;
#pragma nounroll
  for (int component = ALPHA; component >= 0; component--, colour = colour.wxyz) {
    uint offset = OFFSET(layout, component), width = WIDTH(layout, component);
    if (!width)
      continue;
    __global uchar *at = pixels + (size_t)index * PIXEL_BYTES(layout) + (offset / 8 & -size);
    uint mask = ~0u >> (32 - width), shift = offset & (8 * size - 1);
    uint field = to_field(colour.w, mask >> IS(SIGNED, layout), IS(SIGNED, layout));
#if IS_FLOAT
    if (IS(FLOATING, layout) && size == 2) {
      __builtin_store_halff(colour.w, (__global half *)at);
      continue;
    }
    if (IS(SRGB, layout) && component != ALPHA)
      field = to_srgb(colour.w);
#endif
    word = (word & ~(mask << shift)) | (field & mask) << shift;
    if (size == 1)
      *at = word;
    else if (size == 2)
      *(__global ushort *)at = word;
    else
      *(__global uint *)at = word;
  }
}

// The emulator runs the GPU code that ships, and could not see a write that is left out. So its driver alone marks
// images as CHECKED, and takes a store to this address for such a write.
INLINE void raise_alarm(image_t image, uint x, uint y, uint z) {
#if defined(__NVPTX__) || defined(__AMDGPU__)
  if (image->traits & CHECKED)
    *(__global uint4 *)(size_t)-4096 = (uint4)(x, y, z, (uint)(image->address >> 24));
#endif
}

INLINE void store(image_t image, uint x, uint y, uint z, number4 colour) {
  if (x >= image->width | y >= image->height | z >= image->depth)
    return raise_alarm(image, x, y, z);
  uint index = (z * image->height + y) * image->width + x;
#define PIXEL(T) ((__global T *)PIXELS(image))[index]
  switch (image->shortcut) {
#if IS_FLOAT
  case RGBA_FLOAT:
    PIXEL(float4) = colour;
    break;
  case R_FLOAT:
#else
  case R_INT:
#endif
    PIXEL(number) = colour.x;
    break;
  case RGBA_UCHAR:
    PIXEL(uint) = to_byte(colour.x) | to_byte(colour.y) << 8 | to_byte(colour.z) << 16 | to_byte(colour.w) << 24;
    break;
  default:
    store_any(PIXELS(image), index, LAYOUT(image), colour);
  }
}

#define FROM_COLOUR(colour) __builtin_convertvector(colour, number4)
#define WRITE(T, N, dimensions, x, y, z, V, VALUE, access) \
  CLC_OVERLOAD void CLC_NAME(access T i, int##N at, V value) { store(IMAGE(i), x, y, z, VALUE(value)); }

EACH_COLOUR_TYPE(WRITE, COLOUR, FROM_COLOUR, __write_only)
EACH_COLOUR_TYPE(WRITE, COLOUR, FROM_COLOUR, __read_write)
#if HAS_DEPTH
EACH_DEPTH_TYPE(WRITE, float, (float4), __write_only)
EACH_DEPTH_TYPE(WRITE, float, (float4), __read_write)
#endif
