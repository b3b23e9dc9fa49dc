#include "replay/verdict/blame.h"

#include <stdarg.h>
#include <stdio.h>

void blame_set(Blame *blame, Culprit culprit, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    blame->culprit = culprit;
    vsnprintf(blame->reason, sizeof blame->reason, format, arguments);
    va_end(arguments);
}

// cuDNN does not check index data, so any result may follow from an index that is out of range.
// A status comes before the kernels read anything, unless it reports their fault.
static bool may_follow_from_index(const Attempt *attempt) {
    return attempt->kind == ATTEMPT_FAULT || attempt->kind == ATTEMPT_CRASH ||
           attempt->kind == ATTEMPT_TIMEOUT || attempt->kind == ATTEMPT_UNSOUND ||
           attempt->context_lost || attempt->sender != SENDER_DID_NOT_FAIL;
}

const Blame *blame_of_call(const Step *step, const Attempt *attempt, Arena *arena) {
    const SavedCall *saved = step->recipe->saved;
    if (saved == NULL || saved->used == NULL || attempt->data[0] != '\0') {
        return NULL;
    }
    Blame blame = attempt->blame;
    if (saved->bad_index != NULL && may_follow_from_index(attempt)) {
        blame_set(&blame, BLAME_INPUTS, "%s", saved->bad_index);
    } else if (blame.culprit == BLAME_NONE && attempt->context_lost) {
        blame_set(
            &blame, BLAME_UNKNOWN,
            "no saved index was found to be out of range, and there are no results to compare");
    }
    return blame.culprit != BLAME_NONE ? memcpy(ARENA_NEW(arena, Blame, 1), &blame, sizeof blame)
                                       : NULL;
}
