#include "record/boundaries.h"

#include "model/function.h"
#include "parser/record.h"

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

// `rest` starts after a header's "I! ".
static bool opens_a_call(Slice rest, FunctionNames *names) {
    Record record;
    if (!record_take_title(&rest, &record)) {
        return false;
    }
    Slice body = rest;
    slice_take_until(&rest, "! CuDNN (v", &body);
    CallClass class = function_of_record(names, record.function, body)->class;
    return class != CALL_INTERNAL && class != CALL_BYSTANDER &&
           slice_find(body, "! Process=") != NULL &&
           slice_find(body, "status: type=cudnnStatus_t") == NULL;
}

size_t boundaries_next_call(Slice text, size_t from) {
    FunctionNames names = {0};
    Slice rest = slice_skip(text, from);
    Slice passed;
    size_t found = text.size;
    while (found == text.size && slice_take_until(&rest, "\nI! ", &passed)) {
        found = opens_a_call(rest, &names) ? (size_t)(slice_end(passed) - text.data) : found;
    }
    function_names_free(&names);
    return found;
}

size_t boundaries_last_call(Slice text, size_t end) {
    size_t last = 0;
    for (size_t at = boundaries_next_call(text, 0); at < end;
         at = boundaries_next_call(text, at + 1)) {
        last = at;
    }
    return last;
}
