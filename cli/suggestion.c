#include "cli/suggestion.h"

#include <ctype.h>

enum { LONGEST_WORD = 32 };

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

// Counts insertions, deletions, changes and swaps of neighbours.
static size_t distance_between(Slice a, Slice b) {
    size_t steps[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t k = 0; k <= b.size; k++) {
            if (i == 0 || k == 0) {
                steps[i][k] = i + k;
                continue;
            }
            bool differs = tolower((unsigned char)a.data[i - 1]) != b.data[k - 1];
            steps[i][k] =
                least(least(steps[i - 1][k], steps[i][k - 1]) + 1, steps[i - 1][k - 1] + differs);
            if (i > 1 && k > 1 && a.data[i - 1] == b.data[k - 2] &&
                a.data[i - 2] == b.data[k - 1]) {
                steps[i][k] = least(steps[i][k], steps[i - 2][k - 2] + 1);
            }
        }
    }
    return steps[a.size][b.size];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
    Slice typed = suggestion->typed;
    Slice word = slice_of(candidate);
    if (typed.size < 2 || typed.size > LONGEST_WORD || word.size > LONGEST_WORD) {
        return;
    }
    size_t distance = distance_between(typed, word);
    size_t shorter = least(typed.size, word.size);
    bool shares_start = shorter >= 3 && memcmp(typed.data, word.data, shorter) == 0;
    if ((shares_start || distance <= (typed.size + 2) / 3) &&
        (suggestion->best == NULL || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
