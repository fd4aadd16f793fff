// OCP's 8-bit formats, in the pairs that hardware converts. A target overrides these where it has instructions.
#pragma once

float2 __clc_decode_e4m3(uchar2 bits);
float2 __clc_decode_e5m2(uchar2 bits);

// To nearest, with ties to even. What is too large, and infinity, becomes the largest finite number.
uchar2 __clc_encode_e4m3(float2 x);
uchar2 __clc_encode_e5m2(float2 x);

#define LARGEST_e4m3 448.0f
#define LARGEST_e5m2 57344.0f
