#include "parser/scan/fast_path.h"

#include <string.h>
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

// The compiler's own vectors become SSE2 on x86 and NEON on Arm.
const char *fast_path_search_portable(const char *text, uint64_t *lines) {
    typedef signed char Bytes __attribute__((vector_size(16)));
    typedef uint64_t Words __attribute__((vector_size(16)));
    const uint64_t ones = 0x0101010101010101;
    for (;; text += sizeof(Bytes)) {
        Bytes bytes[3];
        for (size_t back = 0; back < 3; back++) {
            memcpy(&bytes[back], text - back, sizeof(Bytes));
        }
        Words breaks = (Words)BREAKS_PATTERN(bytes[0], bytes[1], bytes[2]);
        if ((breaks[0] | breaks[1]) != 0) {
            return fast_path_search_bytewise(text, lines);
        }
        Words ends = (Words)(bytes[0] == '\n') & ones;
        *lines += (ends[0] + ends[1]) * ones >> 56;
    }
}

#ifdef __x86_64__
__attribute__((target("avx2,bmi,popcnt"))) static const char *search_avx2(const char *text,
                                                                          uint64_t *lines) {
    typedef signed char Bytes __attribute__((vector_size(32)));
    for (uint64_t count = 0;; text += sizeof(Bytes)) {
        Bytes byte = (Bytes)_mm256_loadu_si256((const void *)text);
        Bytes before = (Bytes)_mm256_loadu_si256((const void *)(text - 1));
        Bytes two_before = (Bytes)_mm256_loadu_si256((const void *)(text - 2));
        uint32_t breaks =
            (uint32_t)_mm256_movemask_epi8((__m256i)BREAKS_PATTERN(byte, before, two_before));
        uint32_t ends = (uint32_t)_mm256_movemask_epi8((__m256i)(byte == '\n'));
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
