// The generator of synthetic data. cudnnlog's GPU kernels and the C programs that it exports are
// built from this same text, so both give a call the same bytes. To keep it so, the only
// floating-point operations here are exact conversions and products, which every processor rounds
// in the same way.
#ifndef CUDNNLOG_GENERATOR_H
#define CUDNNLOG_GENERATOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define GENERATOR_FUNCTION __host__ __device__ __forceinline__
#else
#define GENERATOR_FUNCTION static inline __attribute__((always_inline, unused))
#endif

typedef enum {
    VALUES_DEFAULT, // a random sign and a size from 1/8 to 2
    VALUES_NORMAL,
    VALUES_UNIFORM, // from -1 to 1
    VALUES_ONES,
    VALUES_ZEROS,
} Distribution;

// The options --fill, --scale and --seed.
typedef struct {
    Distribution distribution;
    double scale;
    uint64_t seed;
} Values;

// The name that --fill takes. The default distribution has none.
static inline const char *distribution_name(Distribution distribution) {
    static const char *const names[] = {NULL, "normal", "uniform", "ones", "zeros"};
    return names[distribution];
}

// Returns false if no distribution has this name.
static inline bool distribution_find(const char *name, Distribution *distribution) {
    for (int i = VALUES_NORMAL; i <= VALUES_ZEROS; i++) {
        if (strcmp(name, distribution_name((Distribution)i)) == 0) {
            *distribution = (Distribution)i;
            return true;
        }
    }
    return false;
}

// A binary floating-point type. A number that is too large for it gets the bits `overflow`.
typedef struct {
    unsigned exponent_bits, fraction_bits;
    uint64_t overflow;
} NumberFormat;

typedef enum {
    GENERATE_BITS,    // every 8 bytes are (random & keep) | set
    GENERATE_NUMBERS, // the same by default, but --fill and --scale choose other numbers
    GENERATE_RAMP,    // integer i is (first + i * step) % modulus
    GENERATE_PATTERN, // the elements of `pattern`, which generate_chunk does not make
} GeneratorKind;

// What a buffer is filled with. The masks confine the exponent of a floating-point number, so
// random bits give valid numbers of any type.
typedef struct {
    GeneratorKind kind;
    unsigned width; // of a number or an integer, in bytes
    uint64_t keep, set;
    NumberFormat format;
    double factor; // unless it is 0, random numbers are this many times as large
    uint64_t first, step, modulus;
    const struct Pattern *pattern; // see kernels/pattern.h
} Generator;

// Data is made 16 bytes at a time, in little-endian order.
typedef struct {
    uint64_t low, high;
} Chunk;

// The finaliser of SplitMix64.
GENERATOR_FUNCTION uint64_t mix_64_bits(uint64_t word) {
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9U;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBU;
    return word ^ (word >> 31);
}

// A GPU does this as fast as it can write memory.
GENERATOR_FUNCTION uint32_t mix_32_bits(uint32_t word) {
    word *= 0x9E3779B1U;
    word = (word ^ (word >> 15)) * 0x85EBCA77U;
    return word ^ (word >> 13);
}

// Combines a buffer's own seed with --seed.
GENERATOR_FUNCTION uint64_t generator_seed(uint64_t buffer_seed, const Values *values) {
    return mix_64_bits(buffer_seed + values->seed * 0x9E3779B97F4A7C15U);
}

GENERATOR_FUNCTION Chunk generate_bits(uint64_t keep, uint64_t set, uint64_t seed, uint64_t index) {
    uint32_t base = mix_32_bits((uint32_t)(index ^ seed)) + (uint32_t)((index ^ seed) >> 32);
    Chunk chunk = {((mix_32_bits(base) | (uint64_t)mix_32_bits(base + 1) << 32) & keep) | set,
                   ((mix_32_bits(base + 2) | (uint64_t)mix_32_bits(base + 3) << 32) & keep) | set};
    return chunk;
}

// Gives the bits of the nearest number in the format. A tie goes to the even number.
GENERATOR_FUNCTION uint64_t round_to_format(double value, NumberFormat format) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    if (format.fraction_bits == 52) {
        return bits;
    }
    const uint64_t one = 1;
    uint64_t sign_bit = one << (format.exponent_bits + format.fraction_bits);
    uint64_t sign = bits >> 63 != 0 ? sign_bit : 0;
    uint64_t significand = (bits & ((one << 52) - 1)) | one << 52;
    int exponent = (int)(bits >> 52 & 0x7FF) - 1023;
    if (exponent == 1024 && significand != one << 52) {
        return sign | (sign_bit - 1); // NaN
    }
    int above_least = exponent - (2 - (1 << (format.exponent_bits - 1)));
    int dropped = 52 - (int)format.fraction_bits - (above_least < 0 ? above_least : 0);
    if (dropped > 53) {
        return sign;
    }
    uint64_t odd = significand >> dropped & 1;
    uint64_t rounded = (significand + (one << (dropped - 1)) - 1 + odd) >> dropped;
    // The leading bit of a normal number carries into the exponent field.
    rounded += (uint64_t)(above_least < 0 ? 0 : above_least) << format.fraction_bits;
    return sign | (rounded < format.overflow ? rounded : format.overflow);
}

GENERATOR_FUNCTION double draw_number(Distribution distribution, uint64_t seed, uint64_t index) {
    uint64_t random = mix_64_bits(seed + index * 0x9E3779B97F4A7C15U);
    int64_t sum = 6 - (6 << 21);
    double number = 0;
    switch (distribution) {
    case VALUES_DEFAULT:
        random = (random & 0x803FFFFFFFFFFFFFU) | 0x3FC0000000000000U;
        memcpy(&number, &random, sizeof number);
        return number;
    case VALUES_NORMAL:
        // The sum of twelve uniform numbers is close to normal, and needs no logarithm.
        for (int i = 0; i < 4; i++, random = mix_64_bits(random + 1)) {
            sum += (int64_t)((random & 0x1FFFFF) + (random >> 21 & 0x1FFFFF) + (random >> 43));
        }
        return (double)sum * 0x1p-21;
    case VALUES_UNIFORM:
        return (double)((int64_t)(random >> 11 | 1) - ((int64_t)1 << 52)) * 0x1p-52;
    default:
        return distribution == VALUES_ONES ? 1 : 0;
    }
}

GENERATOR_FUNCTION bool generates_bits(const Generator *generator, const Values *values) {
    return generator->kind == GENERATE_BITS ||
           (generator->kind == GENERATE_NUMBERS && values->distribution == VALUES_DEFAULT &&
            values->scale == 1 && generator->factor == 0);
}

// Gives the 16 bytes that start at byte 16 * index of a buffer. `seed` is from generator_seed.
GENERATOR_FUNCTION Chunk generate_chunk(const Generator *generator, const Values *values,
                                        uint64_t seed, uint64_t index) {
    if (generates_bits(generator, values)) {
        return generate_bits(generator->keep, generator->set, seed, index);
    }
    Chunk chunk = {0, 0};
    bool has_factor = generator->factor != 0 && values->distribution != VALUES_ONES;
    double scale = has_factor ? values->scale * generator->factor : values->scale;
    unsigned bits = 8 * generator->width;
    uint64_t element = index * (128 / bits);
    for (unsigned at = 0; at < 128; at += bits, element++) {
        uint64_t value =
            generator->kind == GENERATE_RAMP
                ? (generator->first + element * generator->step) % generator->modulus
                : round_to_format(scale * draw_number(values->distribution, seed, element),
                                  generator->format);
        value = (value & (UINT64_MAX >> (64 - bits))) << (at % 64);
        chunk.low |= at < 64 ? value : 0;
        chunk.high |= at < 64 ? 0 : value;
    }
    return chunk;
}

#endif
