#include "parser/repair/plain_text.h"

#include "base/bytes.h"
#ifdef __x86_64__
#include <immintrin.h>
#endif

#define ENDS_PLAIN_TEXT(byte, next)                                                                \
    (((byte) < ' ') | ((byte) > 'z') | ((byte) == '!') | ((byte) == '&') | ((byte) == '<') |       \
     ((byte) == '\\') | (((byte) == '.') & ((next) == '.')) |                                      \
     (((byte) == '(') & ((next) == 'v')) | (((byte) == 't') & ((next) == 'd')))

const char *plain_text_end_portable(const char *text) {
    for (;; text += sizeof(Bytes)) {
        Bytes byte = bytes_load(text);
        Bytes next = bytes_load(text + 1);
        unsigned stops = bytes_mask(ENDS_PLAIN_TEXT(byte, next));
        if (stops != 0) {
            return text + __builtin_ctz(stops);
        }
    }
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static const char *end_with_avx2(const char *text) {
    typedef signed char WideBytes __attribute__((vector_size(32)));
    for (;; text += sizeof(WideBytes)) {
        WideBytes byte = (WideBytes)_mm256_loadu_si256((const void *)text);
        WideBytes next = (WideBytes)_mm256_loadu_si256((const void *)(text + 1));
        unsigned stops = (unsigned)_mm256_movemask_epi8((__m256i)ENDS_PLAIN_TEXT(byte, next));
        if (stops != 0) {
            return text + __builtin_ctz(stops);
        }
    }
}
#endif

const char *plain_text_end(const char *text) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        return end_with_avx2(text);
    }
#endif
    return plain_text_end_portable(text);
}
