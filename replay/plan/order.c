// Puts the steps of each process together, so that the GPU holds the state of only one at a time.
#include "replay/plan/plan.h"

// Steps of one process that stand side by side.
typedef struct {
    uint64_t rank, start, end;
} Run;

static int by_rank(const void *one, const void *other) {
    const Run *a = one;
    const Run *b = other;
    if (a->rank != b->rank) {
        return a->rank < b->rank ? -1 : 1;
    }
    return a->start < b->start ? -1 : 1;
}

static void copy_run(Plan *plan, const Run *run, PlanCursor *cursor, Spool *to) {
    for (cursor->next = run->start; cursor->next < run->end && plan_next(plan, cursor);) {
        text_clear(&plan->entry);
        text_append(&plan->entry, (Slice){(const char *)&cursor->step, sizeof(Step)});
        text_append(&plan->entry, (Slice){(const char *)cursor->addresses.items,
                                          cursor->step.address_count * sizeof(uint64_t)});
        plan->failed = !spool_append(to, plan->entry.data, plan->entry.size, &plan->error);
    }
}

void plan_finish(Plan *plan) {
    if (plan->job->environment.processes.count < 2) {
        return;
    }
    VECTOR(Run) runs = {0};
    Map seen = {0};
    const LogProcess *first_to_fail = NULL;
    PlanCursor cursor = {0};
    while (plan_next(plan, &cursor)) {
        LogProcess *process = cursor.step.place.thread->process;
        if (runs.count == 0 || runs.items[runs.count - 1].rank != process->index + 1) {
            VECTOR_PUSH(&runs, ((Run){process->index + 1, .start = cursor.offset}));
            map_put(&seen, process->index, process);
        }
        runs.items[runs.count - 1].end = cursor.next;
        if (first_to_fail == NULL && step_failed_in_log(plan, &cursor.step)) {
            first_to_fail = process;
        }
    }
    if (runs.count > seen.count) {
        // The verdict is about the log's first failure, so its process is replayed first.
        for (size_t i = 0; first_to_fail != NULL && i < runs.count; i++) {
            runs.items[i].rank *= runs.items[i].rank != first_to_fail->index + 1;
        }
        qsort(runs.items, runs.count, sizeof(Run), by_rank);
        Spool ordered = {0};
        for (size_t i = 0; i < runs.count; i++) {
            copy_run(plan, &runs.items[i], &cursor, &ordered);
        }
        spool_free(&plan->steps);
        plan->steps = ordered;
    }
    VECTOR_FREE(&cursor.addresses);
    VECTOR_FREE(&runs);
    map_free(&seen);
}
