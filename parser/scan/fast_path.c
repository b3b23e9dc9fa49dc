#include "parser/scan/fast_path.h"

#include "base/bytes.h"
#ifdef __x86_64__
#include <immintrin.h>
#endif

// Works on single bytes and on vectors of them. ':' and ';' differ in their lowest bit.
#define BREAKS_PATTERN(byte, before, two_before)                                                   \
    ((((byte) < ' ') & (((byte) != '\n') | (((before) | 1) != ';'))) | ((byte) == '&') |           \
     ((byte) == '\\') | (((byte) == '.') & ((before) == '.')) |                                    \
     (((before) == '\n') & ((byte) != 'i')) | (((two_before) == '\n') ^ ((byte) == '!')))

const char *fast_path_search_bytewise(const char *text, uint64_t *lines) {
    const signed char *at = (const signed char *)text;
    for (; !BREAKS_PATTERN(at[0], at[-1], at[-2]); at++) {
        *lines += at[0] == '\n';
    }
    return (const char *)at;
}

const char *fast_path_search_portable(const char *text, uint64_t *lines) {
    typedef uint64_t Words __attribute__((vector_size(16)));
    const uint64_t ones = 0x0101010101010101;
    for (;; text += sizeof(Bytes)) {
        Bytes byte = bytes_load(text);
        Bytes before = bytes_load(text - 1);
        Bytes two_before = bytes_load(text - 2);
        if (bytes_mask(BREAKS_PATTERN(byte, before, two_before)) != 0) {
            return fast_path_search_bytewise(text, lines);
        }
        Words ends = (Words)(byte == '\n') & ones;
        *lines += (ends[0] + ends[1]) * ones >> 56;
    }
}

#ifdef __x86_64__
#define WITH_AVX2 __attribute__((target("avx2,bmi,popcnt")))

// BREAKS_PATTERN for 32 bytes, in fewer instructions. Sets the bits of the line ends in `ends`.
WITH_AVX2 static inline uint32_t breaks_in_block(const char *text, uint32_t *ends) {
    typedef signed char WideBytes __attribute__((vector_size(32)));
    WideBytes byte = (WideBytes)_mm256_loadu_si256((const void *)text);
    WideBytes before = (WideBytes)_mm256_loadu_si256((const void *)(text - 1));
    WideBytes two_before = (WideBytes)_mm256_loadu_si256((const void *)(text - 2));
    // A byte is one of these two if it finds itself at the index of its low four bits.
    const __m128i escapes = _mm_setr_epi8(0, 0, 0, 0, 0, 0, '&', 0, 0, 0, 0, 0, '\\', 0, 0, 0);
    WideBytes is_escape =
        byte == (WideBytes)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(escapes), (__m256i)byte);
    __m256i is_end = (__m256i)(byte == '\n');
    __m256i is_good_end = is_end & (__m256i)((before | 1) == ';');
    __m256i is_control = _mm256_cmpgt_epi8(_mm256_set1_epi8(' '), (__m256i)byte);
    WideBytes breaks =
        (WideBytes)(is_control ^ is_good_end) | is_escape | ((byte == '.') & (before == '.')) |
        (WideBytes)_mm256_andnot_si256((__m256i)(byte == 'i'), (__m256i)(before == '\n')) |
        ((two_before == '\n') ^ (byte == '!'));
    *ends = (uint32_t)_mm256_movemask_epi8(is_end);
    return (uint32_t)_mm256_movemask_epi8((__m256i)breaks);
}

WITH_AVX2 static const char *search_avx2(const char *text, uint64_t *lines) {
    for (uint64_t count = 0;; text += sizeof(__m256i)) {
        uint32_t ends = 0;
        uint32_t breaks = breaks_in_block(text, &ends);
        if (breaks != 0) {
            *lines += count + (uint64_t)__builtin_popcount(ends & ~breaks & (breaks - 1));
            return text + __builtin_ctz(breaks);
        }
        count += (uint64_t)__builtin_popcount(ends);
    }
}
#endif

FastPathSearch *fast_path_search_for_this_cpu(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi")) {
        return search_avx2;
    }
#endif
    return fast_path_search_portable;
}
