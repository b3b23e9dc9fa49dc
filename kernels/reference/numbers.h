// Numbers with error bounds, and what rounding to each type does to them.
#pragma once

#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels/reference/program.h"

#ifdef __CUDACC__
#define REF_FUNCTION static __host__ __device__ inline __attribute__((unused))
#else
#define REF_FUNCTION static inline __attribute__((unused))
#endif

// A correct cuDNN gets a number within `error` of `value`. A value of NaN means that the call
// leaves the number undefined. An infinite error means that a type may have overflowed on the way,
// so that any result is possible. An infinite value, such as a mask's, is exact.
typedef struct __attribute__((aligned(16))) {
    double value, error;
} RefNumber;

REF_FUNCTION RefNumber ref_number(double value, double error) {
    RefNumber number = {value, error};
    return number;
}

REF_FUNCTION RefNumber ref_undefined(void) {
    return ref_number(NAN, 0);
}

// `value`, with an error that reaches to both `one` and `other`.
REF_FUNCTION RefNumber ref_spanning(double value, double one, double other) {
    double first = one == value ? 0 : fabs(one - value);
    double second = other == value ? 0 : fabs(other - value);
    return ref_number(value, isnan(first + second) ? INFINITY : fmax(first, second));
}

REF_FUNCTION RefNumber ref_clamp(RefNumber x, double low, double high) {
    if (isnan(x.value) || isinf(x.error)) {
        return x;
    }
    return ref_spanning(fmin(fmax(x.value, low), high), fmin(fmax(x.value - x.error, low), high),
                        fmin(fmax(x.value + x.error, low), high));
}

REF_FUNCTION bool ref_is_whole(RefNumber x) {
    return x.error == 0 && x.value == rint(x.value);
}

typedef struct {
    int bits;
    double epsilon; // the distance from 1 to the next number
    double least;   // the smallest positive number that is not flushed to zero
    double lowest, highest;
    bool saturates; // a number that is too large becomes the largest, and not infinite
} RefFormat;

REF_FUNCTION RefFormat ref_format(RefType type) {
#define REF_FORMAT(type, ...)                                                                      \
    case type: {                                                                                   \
        const RefFormat format = {__VA_ARGS__};                                                    \
        return format;                                                                             \
    }
    switch (type) {
        REF_FORMAT(REF_DOUBLE, 64, 0x1p-52, DBL_MIN, -DBL_MAX, DBL_MAX, false)
        REF_FORMAT(REF_FLOAT, 32, 0x1p-23, FLT_MIN, -FLT_MAX, FLT_MAX, false)
        REF_FORMAT(REF_TF32, 32, 0x1p-10, FLT_MIN, -0x1.ffcp127, 0x1.ffcp127, false)
        REF_FORMAT(REF_FP8_SUM, 32, 0x1p-13, FLT_MIN, -FLT_MAX, FLT_MAX, false)
        REF_FORMAT(REF_HALF, 16, 0x1p-10, 0x1p-24, -65504, 65504, false)
        REF_FORMAT(REF_BFLOAT16, 16, 0x1p-7, FLT_MIN, -0x1.fep127, 0x1.fep127, false)
        REF_FORMAT(REF_E4M3, 8, 0x1p-3, 0x1p-9, -448, 448, true)
        REF_FORMAT(REF_E5M2, 8, 0x1p-2, 0x1p-16, -57344, 57344, true)
        REF_FORMAT(REF_E2M1, 4, 0.5, 0.5, -6, 6, true)
        REF_FORMAT(REF_E8M0, 8, 1, 0x1p-127, 0x1p-127, 0x1p127, true)
        REF_FORMAT(REF_INT64, 64, 0, 1, -0x1p63, 0x1p63 - 1024, true)
        REF_FORMAT(REF_INT32, 32, 0, 1, -0x1p31, 0x1p31 - 1, true)
        REF_FORMAT(REF_UINT32, 32, 0, 1, 0, 0x1p32 - 1, true)
        REF_FORMAT(REF_INT8, 8, 0, 1, -128, 127, true)
        REF_FORMAT(REF_UINT8, 8, 0, 1, 0, 255, true)
        REF_FORMAT(REF_INT4, 4, 0, 1, -8, 7, true)
        REF_FORMAT(REF_UINT4, 4, 0, 1, 0, 15, true)
        REF_FORMAT(REF_BIT, 1, 0, 1, 0, 1, true)
    case REF_EXACT:
        break;
    }
#undef REF_FORMAT
    const RefFormat exact = {128, 0, 0, -DBL_MAX, DBL_MAX, false};
    return exact;
}

// The largest power of two that is not above `size`.
REF_FUNCTION double ref_binade(double size) {
    uint64_t bits = 0;
    memcpy(&bits, &size, sizeof bits);
    bits &= 0x7FF0000000000000U;
    memcpy(&size, &bits, sizeof size);
    return size;
}

// Allows for a rounding to the type that is off by at most `ulps` units in the last place. The
// value itself is not rounded, because an engine may also keep more digits than the type has.
REF_FUNCTION RefNumber ref_round_within(RefNumber x, RefType type, double ulps) {
    x.error = isnan(x.error) ? INFINITY : x.error;
    if (type == REF_EXACT || isnan(x.value)) {
        return x;
    }
    RefFormat format = ref_format(type);
    if (isinf(x.value) && x.error == 0 && !format.saturates) {
        return x;
    }
    double size = fabs(x.value) + x.error;
    if (x.value + x.error > format.highest || x.value - x.error < format.lowest) {
        if (!format.saturates || isinf(x.error)) {
            return ref_number(fmin(fmax(x.value, format.lowest), format.highest), INFINITY);
        }
        x = ref_clamp(x, format.lowest, format.highest);
        size = fabs(x.value) + x.error;
    }
    double unit = ref_binade(size) * format.epsilon;
    // Denormal floats may be flushed to zero, and a conversion to an integer may truncate.
    bool loses_all = size < format.least || type >= REF_INT64;
    unit = format.least > FLT_MIN || loses_all ? fmax(unit, format.least) : unit;
    if (x.error == 0 && (unit == 0 || x.value == unit * rint(x.value / unit))) {
        return x;
    }
    return ref_number(x.value, x.error + (loses_all ? unit : unit * ulps));
}

// Allows for a rounding to the nearest number of the type.
REF_FUNCTION RefNumber ref_round(RefNumber x, RefType type) {
    return ref_round_within(x, type, 0.5);
}

// These two are exact: they only carry the errors of their operands forward.
REF_FUNCTION RefNumber ref_plus(RefNumber a, RefNumber b) {
    double sum = a.value + b.value;
    double error = a.error + b.error;
    return ref_number(sum, isinf(sum) && isfinite(error) ? 0 : error);
}

REF_FUNCTION RefNumber ref_times(RefNumber a, RefNumber b) {
    double product = a.value * b.value;
    if (isinf(product) && a.error < fabs(a.value) && b.error < fabs(b.value)) {
        return ref_number(product, 0);
    }
    return ref_number(product, a.error * (fabs(b.value) + b.error) + fabs(a.value) * b.error);
}
