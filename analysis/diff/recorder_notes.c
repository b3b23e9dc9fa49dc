#include "analysis/diff/recorder_notes.h"

#include <inttypes.h>

#define ADD_NOTE(...) VECTOR_PUSH(notes, arena_printf(arena, __VA_ARGS__))

static void note_one_sided_facts(DiffNotes *notes, const Side *side, Arena *arena) {
    const FailureList *failures = &side->job->failures.failures;
    for (size_t i = 0; i < failures->count; i++) {
        const Failure *failure = &failures->items[i];
        if (failure->needs_recorder &&
            (side->process == NULL || side->process == failure->place.thread->process)) {
            ADD_NOTE("%s has a failure that a log made without record --light may not show: %s -> "
                     "%s (call %" PRIu64 ").",
                     side->name, failure->place.function->name, failure->status,
                     failure->place.number);
            break;
        }
    }
    if (side->has_overrides) {
        ADD_NOTE("%s has the shapes that variant packs override. A log made without record --light "
                 "has the declared shapes instead.",
                 side->name);
    }
}

static void note_digests(DiffNotes *notes, const Sides *sides, size_t index, Arena *arena) {
    const Side *side = sides->list.items[index];
    const ValueTrace *trace = &side->values;
    if (trace->calls.count == 0 && trace->calls_past_limit == 0) {
        ADD_NOTE("%s has no digests, so its values could not be compared; record --tensors makes "
                 "them.",
                 side->name);
        return;
    }
    if (trace->calls_without_digests > 0) {
        ADD_NOTE("%s has no digests for %s computing call%s, so their values were not compared.",
                 side->name, figure_count(trace->calls_without_digests).text,
                 plural(trace->calls_without_digests));
    }
    if (trace->calls_past_limit > 0) {
        ADD_NOTE("The values of the last %s computing calls of %s are past the limit and were not "
                 "compared; --calls selects a later part.",
                 figure_count(trace->calls_past_limit).text, side->name);
    }
    const Side *first = sides->list.items[0];
    if (index == 0 || sides->by_process || first->values.calls.count == 0) {
        return;
    }
    ValueComparison values = value_traces_compare(&first->values, trace, true);
    if (!values_differ(&values)) {
        ADD_NOTE("Of the %s calls with digests in %s, %s have the same inputs and outputs in %s.",
                 figure_count(first->values.calls.count).text, first->name,
                 figure_count(values.equal_calls).text, side->name);
    }
}

void recorder_notes_add(DiffNotes *notes, const Sides *sides, Arena *arena) {
    bool has_plain_log = false;
    for (size_t s = 0; s < sides->list.count; s++) {
        has_plain_log |= !sides->list.items[s]->has_recorder;
    }
    for (size_t s = 0; s < sides->list.count; s++) {
        if (has_plain_log) {
            note_one_sided_facts(notes, sides->list.items[s], arena);
        }
        if (sides->kept_digests > 0) {
            note_digests(notes, sides, s, arena);
        }
    }
}

bool values_are_cut_short(const Sides *sides) {
    size_t with_digests = 0;
    bool is_past_limit = false;
    for (size_t s = 0; s < sides->list.count; s++) {
        const ValueTrace *trace = &sides->list.items[s]->values;
        with_digests += trace->calls.count > 0 || trace->calls_past_limit > 0;
        is_past_limit |= trace->calls_past_limit > 0;
    }
    return is_past_limit && with_digests > 1;
}
