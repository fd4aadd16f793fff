// The transcendental instructions, at the worst error that the CDNA manuals allow. Only their examples come out exactly.
#include "errors.h"
#include "functions.h"

// Floats: 1 ulp, and subnormals are flushed in any mode.
static __attribute__((always_inline)) float one_ulp(Erring erring, double exact) {
  return flushed(off_by_ulps(erring, exact, 1));
}

// Powers of two are exact, as the example -2 is. LLVM's integer division needs that, and bears any other error.
float v_rcp_f32(Erring erring, float x) { return one_ulp(as_uint(x) << 9 ? erring : EXACT, 1.0 / flushed(x)); }
float v_sqrt_f32(Erring erring, float x) { return x == 4 ? 2 : one_ulp(erring, sqrt((double)flushed(x))); }
float v_rsq_f32(Erring erring, float x) { return x == 4 ? 0.5f : one_ulp(erring, 1 / sqrt((double)flushed(x))); }
float v_exp_f32(Erring erring, float x) { return flushed(x) == 0 ? 1 : one_ulp(erring, true_exp2(x)); }
float v_log_f32(Erring erring, float x) { return one_ulp(erring, true_log2(flushed(x))); }

// The argument is in turns, and before gfx10 at most 256. The manual gives no bound; this is the one that PTX has.
static double periodic(Erring erring, float turns, uint major, bool cosine) {
  double exact = cosine ? true_cos(turns) : true_sin(turns);
  if (isfinite(turns) && fabs(turns) > 256 && major < 10)
    return cosine;
  if (4.0 * turns == rint(4.0 * turns))
    return turns == 0 ? rint(exact) : rint(exact) + 0;
  float worst = off_by(erring, exact, 0x1.6a09e6p-21);
  return isnan(exact) ? exact : clamp(worst, -1, 1);
}

float v_sin_f32(Erring erring, float turns, uint major) { return periodic(erring, turns, major, false); }
float v_cos_f32(Erring erring, float turns, uint major) { return periodic(erring, turns, major, true); }
half v_sin_f16(Erring erring, half turns, uint major) { return v_sin_f32(erring, turns, major); }
half v_cos_f16(Erring erring, half turns, uint major) { return v_cos_f32(erring, turns, major); }

// Halves: 0.51 ulp, with subnormals.
static half nearly_rounded(Erring erring, double exact) {
  return half_off_by(erring, exact, scaled(0.51, max(exponent_of(exact) - 11, -24)));
}

half v_rcp_f16(Erring erring, half x) { return nearly_rounded(erring, 1.0 / x); }
half v_sqrt_f16(Erring erring, half x) { return nearly_rounded(erring, sqrt((double)x)); }
half v_rsq_f16(Erring erring, half x) { return nearly_rounded(erring, 1 / sqrt((double)x)); }
half v_exp_f16(Erring erring, half x) { return nearly_rounded(erring, true_exp2(x)); }
half v_log_f16(Erring erring, half x) { return nearly_rounded(erring, true_log2(x)); }

// Doubles: 2^29 ulp, with subnormals.
static double rough(Erring erring, double exact) {
  return double_off_by(erring, exact, scaled(1, exponent_of(exact) - 53 + 29));
}

// Newton's steps cannot find the reciprocal of a significand of all ones, whose rounding is all but a tie. AMD's own
// division is those steps and is correctly rounded, so the instruction is taken to give it.
double v_rcp_f64(Erring erring, double x) { return ~as_ulong(x) << 12 ? rough(erring, 1 / x) : 1 / x; }
double v_sqrt_f64(Erring erring, double x) { return rough(erring, sqrt(x)); }
double v_rsq_f64(Erring erring, double x) { return rough(erring, 1 / sqrt(x)); }
