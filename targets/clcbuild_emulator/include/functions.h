// The true values behind approximate instructions: Taylor series in double, far closer than a float can tell.
// They share nothing with the built-in library, which they help to judge.
#pragma once
#include "numbers.h"

#define PI 3.14159265358979323846
#define LN2 0.693147180559945309417

static inline __attribute__((always_inline)) double true_exp2(double x) {
  double limited = clamp(x, -1100.0, 1100.0), whole = rint(limited), part = (limited - whole) * LN2, sum = 1;
#pragma unroll
  for (int n = 14; n; n--)
    sum = 1 + sum * part * (1.0 / n);
  return isnan(x) ? x : scaled(sum, whole);
}

// ln m = 2 atanh((m - 1) / (m + 1)), for m near 1.
static inline __attribute__((always_inline)) double true_log2(double x) {
  int exponent = exponent_of(x * 0.70710678118654752);
  double m = scaled(x, -exponent), t = (m - 1) / (m + 1), sum = 0;
#pragma unroll
  for (int n = 23; n > 0; n -= 2)
    sum = 1.0 / n + sum * t * t;
  return x < 0 ? NAN : x == 0 ? -INFINITY : !isfinite(x) ? x : exponent + t * sum * (2 / LN2);
}

// sin(2 pi turns).
static inline double true_sin(double turns) {
  double part = turns - rint(turns), x = 2 * PI * (fabs(part) > 0.25 ? copysign(0.5, part) - part : part), sum = 1;
#pragma unroll
  for (int n = 22; n; n -= 2)
    sum = 1 - sum * x * x * (1.0 / (n * (n + 1)));
  return turns == 0 ? turns : x * sum;
}

static inline double true_cos(double turns) { return true_sin(0.25 - fabs(turns - rint(turns))); }
