// Looks at 16 bytes at a time. The compiler's own vectors become SSE2 on x86 and NEON on Arm.
#pragma once

#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

// The bytes are signed, so `bytes < ' '` also holds for every byte above 127.
typedef signed char Bytes __attribute__((vector_size(16)));

static inline Bytes bytes_load(const char *at) {
    Bytes bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

// Takes the result of a comparison. Bit N of the mask is set if the comparison held for byte N.
static inline unsigned bytes_mask(Bytes comparison) {
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)comparison);
#else
    typedef uint64_t Words __attribute__((vector_size(16)));
    // Each byte keeps a different bit, and the multiplication adds the bytes up.
    Words bits = (Words)comparison & 0x8040201008040201;
    const uint64_t ones = 0x0101010101010101;
    return (unsigned)(bits[0] * ones >> 56 | bits[1] * ones >> 56 << 8);
#endif
}

// For 1 to 16 bytes: a vector that holds each of them at least once, in no order, and nothing else.
static inline Bytes bytes_load_few(const char *at, size_t count) {
    typedef uint64_t Words __attribute__((vector_size(16)));
    uint64_t words[2];
    if (count >= sizeof(uint64_t)) {
        memcpy(&words[0], at, sizeof(uint64_t));
        memcpy(&words[1], at + count - sizeof(uint64_t), sizeof(uint64_t));
        return (Bytes)(Words){words[0], words[1]};
    }
    uint32_t halves[2];
    if (count >= sizeof(uint32_t)) {
        memcpy(&halves[0], at, sizeof(uint32_t));
        memcpy(&halves[1], at + count - sizeof(uint32_t), sizeof(uint32_t));
    } else {
        halves[0] = (uint8_t)at[0] * 0x01010000U + (uint8_t)at[count / 2] * 0x0101U;
        halves[1] = (uint8_t)at[count - 1] * 0x01010101U;
    }
    uint64_t word = (uint64_t)halves[0] << 32 | halves[1];
    return (Bytes)(Words){word, word};
}

// Advances the pointer `at` to the first byte for which STOPS(byte) holds, or to `end`. STOPS is a
// macro that works both on one signed byte and on Bytes.
#define BYTES_ADVANCE_UNTIL(at, end, STOPS)                                                        \
    for (; (at) != (end); (at) += sizeof(Bytes)) {                                                 \
        size_t left_ = (size_t)((end) - (at));                                                     \
        if (left_ < sizeof(Bytes)) {                                                               \
            Bytes few_ = bytes_load_few(at, left_);                                                \
            (at) = bytes_mask(STOPS(few_)) == 0 ? (end) : (at);                                    \
            while ((at) != (end) && !(STOPS((signed char)*(at)))) {                                \
                (at)++;                                                                            \
            }                                                                                      \
            break;                                                                                 \
        }                                                                                          \
        Bytes block_ = bytes_load(at);                                                             \
        unsigned stops_ = bytes_mask(STOPS(block_));                                               \
        if (stops_ != 0) {                                                                         \
            (at) += __builtin_ctz(stops_);                                                         \
            break;                                                                                 \
        }                                                                                          \
    }

// The first `wanted` byte from `at` on, or `end`. Over a short distance this beats a call of
// memchr.
static inline const char *bytes_find(const char *at, const char *end, char wanted) {
#define IS_WANTED(byte) ((byte) == (signed char)wanted)
    BYTES_ADVANCE_UNTIL(at, end, IS_WANTED)
#undef IS_WANTED
    return at;
}

// The first byte from `at` on that is not a space, or `end`.
static inline const char *bytes_skip_spaces(const char *at, const char *end) {
#define IS_NO_SPACE(byte) ((byte) != ' ')
    BYTES_ADVANCE_UNTIL(at, end, IS_NO_SPACE)
#undef IS_NO_SPACE
    return at;
}
