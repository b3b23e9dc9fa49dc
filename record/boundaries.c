#include "record/boundaries.h"

#include "base/light_format.h"
#include "model/calls/function.h"
#include "parser/records/record.h"

bool boundaries_take_records(Slice *cursor, uint64_t *process) {
    Slice rest = *cursor;
    Slice passed;
    if (!slice_take_until(&rest, "! Process=", &passed)) {
        return false;
    }
    slice_take_unsigned(&rest, process);
    if (!slice_take_until(&rest, "\n", &passed)) {
        return false;
    }
    slice_take(&rest, "\n");
    *cursor = rest;
    return true;
}

// An algorithm search logs its trials like calls of the application. Up to this many calls after a
// search may be its trials.
enum { MOST_TRIALS = 256 };

// `rest` starts after a header's "I! ".
static bool opens_a_call(Slice rest, FunctionNames *names, int *trials_left) {
    Record record;
    if (!record_take_title(&rest, &record)) {
        return false;
    }
    Slice body = rest;
    slice_take_until(&rest, "! CuDNN (v", &body);
    const Function *function = function_of_record(names, record.function, body);
    CallClass class = function->class;
    if (class == CALL_INTERNAL || class == CALL_BYSTANDER ||
        slice_find(body, "! Process=") == NULL ||
        slice_find(body, "status: type=cudnnStatus_t") != NULL) {
        return false;
    }
    if (*trials_left > 0 &&
        ((function->row != NULL && function->row->convolves != DIRECTION_NONE) ||
         function_has(function, FUNCTION_COUNTS_ALGORITHMS))) {
        --*trials_left;
        return false;
    }
    *trials_left = class == CALL_SEARCH ? MOST_TRIALS : 0;
    return true;
}

CallStarts boundaries_round(Slice text, size_t offset, bool starts_with_a_call) {
    FunctionNames names = {0};
    CallStarts starts = {0, text.size};
    int trials_left = starts_with_a_call ? 0 : MOST_TRIALS;
    Slice rest = text;
    Slice passed;
    while (starts.from == text.size && slice_take_until(&rest, "\nI! ", &passed)) {
        size_t at = (size_t)(slice_end(passed) - text.data);
        if (opens_a_call(rest, &names, &trials_left)) {
            *(at < offset ? &starts.before : &starts.from) = at;
        }
    }
    function_names_free(&names);
    return starts;
}

size_t boundaries_next_section(Slice text, size_t offset) {
    if (offset == 0 && slice_starts_with(text, LIGHT_SECTION)) {
        return 0;
    }
    const char *found = slice_find(text, "\n" LIGHT_SECTION);
    return found != NULL ? (size_t)(found + 1 - text.data) : text.size;
}
