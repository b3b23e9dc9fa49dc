#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

bool pattern_capture(const char *pattern, Slice text, Slice *found) {
    int problem = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &problem, &offset, NULL);
    pcre2_match_data *match = pcre2_match_data_create(2, NULL);
    int groups =
        text.size > 0 ? pcre2_match(code, (PCRE2_SPTR)text.data, text.size, 0, 0, match, NULL) : -1;
    if (groups >= 0) {
        const PCRE2_SIZE *span = pcre2_get_ovector_pointer(match) + (groups == 1 ? 0 : 2);
        *found = slice_between(text.data + span[0], text.data + span[1]);
    }
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    return groups >= 0;
}
