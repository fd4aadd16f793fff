// An image is a descriptor over contiguous pixels. clcbuild/runtime/images.py fills it in.
#pragma once
#include <clc/context.h>
#include <clc/define.h>

struct descriptor {
  ulong address;
  uint width, height, depth;  // An array's layers are its depth. Their product is below 2^31.
  uint format;                // The channel order, then the channel type, in 16 bits each.
  uint shortcut;
  uint traits, offsets, widths;
};

// The formats that have code of their own. Their pixels are aligned.
enum shortcut { NO_SHORTCUT, R_FLOAT, RGBA_FLOAT, RGBA_UCHAR, R_UCHAR, R_USHORT, R_INT };

// A layout describes any format: a pixel is a few words of 1, 2 or 4 bytes, and each component is a field of one.
// `offsets` and `widths` have a byte for each component, red lowest, in bits. One that is not stored has no width.
#define LAYOUT(image) (uint3)((image)->traits, (image)->offsets, (image)->widths)
#define PIXEL_BYTES(layout) ((layout).x & 0xff)
#define WORD_BYTES(layout) ((layout).x >> 8 & 0xff)
#define IS(trait, layout) (((layout).x & (trait)) != 0)
#define OFFSET(layout, component) ((layout).y >> 8 * (component) & 0xff)
#define WIDTH(layout, component) ((layout).z >> 8 * (component) & 0xff)
enum trait { SIGNED = 1 << 16, FLOATING = 1 << 17, SRGB = 1 << 18, OPAQUE_BORDER = 1 << 19, CHECKED = 1 << 20 };
enum { ALPHA = 3 };

typedef const __private struct descriptor *image_t;

// A handle is the offset of its descriptor in the context.
#define IMAGE(handle) ((image_t)((const __private char *)__clc_context() + (uint)__builtin_astype(handle, size_t)))
#define PIXELS(image) ((__global uchar *)(size_t)(image)->address)

#define INLINE static __attribute__((always_inline))
#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max

// NaN becomes `low`.
INLINE float limit(float x, float low, float high) { return __builtin_fminf(__builtin_fmaxf(x, low), high); }

// The 2.4th power is the square times the fifth root of the square, which four steps of Newton's method find.
INLINE float from_srgb(float encoded) {
  float base = encoded * (1 / 1.055f) + 0.055f / 1.055f, square = base * base, root = 0.36f + 0.64f * base;
#pragma nounroll
  for (int step = 0; step < 4; step++)
    root += 0.2f * (square / (root * root * (root * root)) - root);
  return encoded <= 0.04045f ? encoded * (1 / 12.92f) : encoded < 1 ? square * root : 1;
}

// F(type, its coordinates' width, its dimensions, then x, y and z of the coordinates `at`, ...) for each type.
// The z of an image with fewer than three dimensions is its layer.
#define EACH_SAMPLED_TYPE(F, ...)                       \
  F(image1d_t, , 1, at, 0, 0, __VA_ARGS__)              \
  F(image1d_array_t, 2, 1, at.x, 0, at.y, __VA_ARGS__)  \
  F(image2d_t, 2, 2, at.x, at.y, 0, __VA_ARGS__)        \
  F(image2d_array_t, 4, 2, at.x, at.y, at.z, __VA_ARGS__) \
  F(image3d_t, 4, 3, at.x, at.y, at.z, __VA_ARGS__)
#define EACH_COLOUR_TYPE(F, ...) EACH_SAMPLED_TYPE(F, __VA_ARGS__) F(image1d_buffer_t, , 1, at, 0, 0, __VA_ARGS__)
#define EACH_DEPTH_TYPE(F, ...) \
  F(image2d_depth_t, 2, 2, at.x, at.y, 0, __VA_ARGS__) F(image2d_array_depth_t, 4, 2, at.x, at.y, at.z, __VA_ARGS__)

// What the suffix of read_image and write_image stands for. Colours are computed in `number`.
#define SCALAR_f float
#define SCALAR_h half
#define SCALAR_i int
#define SCALAR_ui uint
#define IS_FLOAT_f 1
#define IS_FLOAT_h 1
#define HAS_DEPTH_f 1

#ifdef SUFFIX
#define SCALAR CLC_PASTE(SCALAR_, SUFFIX)
#define COLOUR CLC_PASTE(SCALAR, 4)
#define IS_FLOAT CLC_PASTE(IS_FLOAT_, SUFFIX)
#define HAS_DEPTH CLC_PASTE(HAS_DEPTH_, SUFFIX)
#if IS_FLOAT
typedef float number;
typedef float4 number4;
#else
typedef SCALAR number;
typedef COLOUR number4;
#endif
#endif
