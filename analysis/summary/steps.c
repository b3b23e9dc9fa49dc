#include "analysis/summary/steps.h"

#include <inttypes.h>

_Static_assert(MOST_THREADS <= UINT16_MAX, "a StepCall holds the index of any thread");

typedef struct ProcessSteps {
    VECTOR(StepCall) calls;
    bool after_gap;          // since the last computing call
    StepPosition *positions; // one for each call, once one has been asked for
} ProcessSteps;

void steps_add(Steps *steps, const Call *call, Catalog *catalog) {
    if ((!call->after_gap && !call_computes(call)) || call->origin != ORIGIN_LOG) {
        return;
    }
    const LogThread *thread = call->place.thread;
    while (steps->processes.count <= thread->process->index) {
        VECTOR_PUSH(&steps->processes, memory_zeroed(1, sizeof(ProcessSteps)));
    }
    ProcessSteps *process = steps->processes.items[thread->process->index];
    process->after_gap |= call->after_gap;
    if (call_computes(call) && steps->calls < MOST_CALLS_IN_STEPS &&
        call->place.number <= UINT32_MAX) {
        steps->calls++;
        steps->paged = &catalog->paged;
        StepCall entry = {catalog_operation(catalog, call), (uint32_t)call->place.number,
                          (uint16_t)thread->index, call_failed(call), process->after_gap};
        VECTOR_PUSH(&process->calls, entry);
        process->after_gap = false;
    }
}

static int by_number(const void *one, const void *other) {
    uint64_t a = ((const StepCall *)one)->number;
    uint64_t b = ((const StepCall *)other)->number;
    return (a > b) - (a < b);
}

// The parts between gaps are looked at one by one.
static void find_positions(const Steps *steps, ProcessSteps *process) {
    StepCall *calls = process->calls.items;
    size_t count = process->calls.count;
    qsort(calls, count, sizeof *calls, by_number);
    process->positions = memory_zeroed(count, sizeof(StepPosition));
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && !calls[end].after_gap) {
            end++;
        }
        step_pattern_place(calls + start, end - start, steps->paged, process->positions + start);
    }
}

bool steps_position(const Steps *steps, const CallPlace *place, StepPosition *position) {
    size_t index = place->thread->process->index;
    ProcessSteps *process = index < steps->processes.count ? steps->processes.items[index] : NULL;
    if (process == NULL || process->calls.count == 0 || place->number > UINT32_MAX) {
        return false;
    }
    if (process->positions == NULL) {
        find_positions(steps, process);
    }
    const StepCall *found =
        bsearch(&(StepCall){.number = (uint32_t)place->number}, process->calls.items,
                process->calls.count, sizeof *found, by_number);
    if (found == NULL) {
        return false;
    }
    paged_memory_note_use(steps->paged);
    *position = process->positions[found - process->calls.items];
    return position->index > 0 || position->is_trial;
}

void steps_free(Steps *steps) {
    for (size_t i = 0; i < steps->processes.count; i++) {
        VECTOR_FREE(&steps->processes.items[i]->calls);
        free(steps->processes.items[i]->positions);
        free(steps->processes.items[i]);
    }
    VECTOR_FREE(&steps->processes);
}

void step_position_format(Text *text, const StepPosition *position) {
    if (position->is_trial) {
        text_add(text, "a trial of autotuning");
        return;
    }
    Slice family = kind_without_direction(position->kind);
    for (size_t i = 0; i < family.size; i++) {
        text_append(text, (Slice){family.data[i] == '_' ? " " : family.data + i, 1});
    }
    text_printf(text, " %" PRIu32, position->index);
    if (position->total > 0) {
        text_printf(text, " of %" PRIu32, position->total);
    }
    if (position->pass != PASS_NONE) {
        text_printf(text, ", %s pass", pass_name(position->pass));
    }
    if (position->step > 0) {
        text_printf(text, ", step %" PRIu32, position->step);
    }
}
