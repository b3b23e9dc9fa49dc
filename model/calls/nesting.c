#include "model/calls/nesting.h"

#include "parser/records/addresses.h"

enum { BEFORE_8 = 8000, MANY = 64 };

static size_t count_nested(const Call *outer, const Function *function) {
    size_t count = 0;
    for (size_t i = 0; i < outer->parts.count && count < MANY; i++) {
        const CallPart *part = &outer->parts.items[i];
        count += part->kind == PART_NESTED && part->function == function;
    }
    return count;
}

static bool shares_a_buffer(const Call *outer, const Record *record) {
    AddressList outers = {0};
    AddressList inners = {0};
    addresses_set_aside(0, call_part_body(outer, &outer->parts.items[0]), &outers);
    addresses_set_aside(0, record->body, &inners);
    bool shared = false;
    for (size_t i = 0; i < inners.count && i < MANY; i++) {
        uint64_t address = inners.items[i].value;
        for (size_t k = 0; k < outers.count && address != 0 && address != outer->stream; k++) {
            shared |= outers.items[k].value == address;
        }
    }
    VECTOR_FREE(&outers);
    VECTOR_FREE(&inners);
    return shared;
}

static bool row_nests(const Call *outer, const Function *function) {
    const ApiFunction *row = outer->place.function->row;
    return row != NULL && row->nests.functions != NULL &&
           (row->nests.before_version == 0 || outer->version < row->nests.before_version) &&
           slice_is_any(slice_of(function->name), row->nests.functions);
}

static Slice line_of_field(Slice body, const char *name) {
    Slice before;
    Slice line = {0};
    if (slice_take_until(&body, name, &before)) {
        slice_take_line(&body, &line);
    }
    return line;
}

static uint64_t algorithm_of(Slice body) {
    Slice line = line_of_field(body, " algo: ");
    Slice before;
    uint64_t number = UINT64_MAX;
    if (slice_take_until(&line, " (", &before)) {
        slice_take_unsigned(&line, &number);
    }
    return number;
}

// In 7.x the trials run on the search's own stream. Algorithm 0 runs as a warm-up, and then the
// algorithms run in order. The application cannot change the math type without another call.
static bool continues_old_search(const Call *search, const Function *function,
                                 const Record *record) {
    uint64_t algorithm = algorithm_of(record->body);
    size_t trials = count_nested(search, function);
    const CallPart *last = &search->parts.items[search->parts.count - 1];
    if (trials == 0 || last->function != function) {
        return trials == 0 && algorithm == 0;
    }
    Slice previous = call_part_body(search, last);
    return slice_same(line_of_field(previous, "Data: "), line_of_field(record->body, "Data: ")) &&
           (algorithm > algorithm_of(previous) || (trials == 1 && algorithm == 0) ||
            !slice_same(line_of_field(previous, " mathType: "),
                        line_of_field(record->body, " mathType: ")));
}

// Later trials come in pairs: one on a private stream, then one on the search's own. The
// application's next call can equal a trial in every argument, but it has no partner.
static bool search_claims(const Call *search, const Function *function, const Record *record) {
    if (function_has(function, FUNCTION_COUNTS_ALGORITHMS)) {
        return true;
    }
    if (!row_nests(search, function) || record->trailer.handle != search->handle) {
        return false;
    }
    return record->trailer.stream != search->stream || search->unpaired_trial ||
           (search->version < BEFORE_8 && continues_old_search(search, function, record));
}

// The padded RNN calls of 7.x make a tensor descriptor for each time step, ask for sizes with them
// and destroy them.
static bool padded_rnn_claims(const Call *outer, const Function *function) {
    const CallPart *last = &outer->parts.items[outer->parts.count - 1];
    bool begun = last->kind == PART_NESTED;
    if (!function_has(function, FUNCTION_PART_OF_STEPS)) {
        return false;
    }
    if (function->destroys_descriptor) {
        return begun;
    }
    return !last->function->destroys_descriptor && (function->creates_descriptor || begun);
}

bool nesting_claims(const Call *outer, const Function *function, const Record *record) {
    // A traceback is written as the outermost call returns, and a status record just before.
    PartKind last = outer->parts.items[outer->parts.count - 1].kind;
    if (last == PART_TRACEBACK || last == PART_STATUS) {
        return false;
    }
    if (outer->place.function->class == CALL_SEARCH) {
        return search_claims(outer, function, record);
    }
    if (outer->version < BEFORE_8 &&
        function_has(outer->place.function, FUNCTION_DESCRIBES_STEPS)) {
        return padded_rnn_claims(outer, function);
    }
    return row_nests(outer, function) &&
           count_nested(outer, function) < outer->place.function->row->nests.most &&
           (function->class != CALL_COMPUTE || shares_a_buffer(outer, record));
}
