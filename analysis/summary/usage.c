// Autotuning computes one problem with one choice after another. PyTorch uses the winner at once,
// so the winner is the last call of that run. XLA uses the winner much later, in a run of its own.
#include "analysis/summary/usage.h"

static OperationUse *use_of(Usage *usage, const Call *call, const Operation *operation) {
    OperationUse *use = map_get(&usage->by_operation, (uintptr_t)operation);
    if (use == NULL) {
        use = ARENA_NEW(&usage->arena, OperationUse, 1);
        *use = (OperationUse){.operation = operation, .first = call->place};
        map_put(&usage->by_operation, (uintptr_t)operation, use);
        VECTOR_PUSH(&usage->operations, use);
    }
    return use;
}

static ThreadUsage *thread_of(Usage *usage, const Call *call) {
    ThreadUsage *thread = map_get(&usage->by_thread, call->place.thread->index);
    if (thread == NULL) {
        thread = ARENA_NEW(&usage->arena, ThreadUsage, 1);
        map_put(&usage->by_thread, call->place.thread->index, thread);
        VECTOR_PUSH(&usage->threads, thread);
    }
    if (thread->last_call_count == LAST_CALLS_OF_THREAD) {
        thread->last_call_count--;
        memmove(thread->last_calls, thread->last_calls + 1,
                thread->last_call_count * sizeof(CallPlace));
    }
    thread->last_calls[thread->last_call_count++] = call->place;
    return thread;
}

// Two choices are weak evidence, since a program may simply change its choice. They count as
// autotuning only if the run starts with a new choice, and both had a warm-up call and a timed one.
static bool is_autotuning(const Run *run) {
    return run->has_third_choice ||
           (run->first_is_new && run->first_calls >= 2 && run->second_calls >= run->first_calls);
}

static void end_run(Run *run) {
    if (is_autotuning(run)) {
        run->latest->ended_tuning = run->last_call;
    } else if (run->second != NULL) {
        run->first->ran_in_pair = run->second->ran_in_pair = run->last_call;
    } else if (run->first != NULL) {
        run->first->ran_alone = run->last_call;
    }
    *run = (Run){0};
}

static void extend_run(Run *run, OperationUse *use) {
    if (run->first == NULL) {
        run->first = use;
        run->first_is_new = use->count == 1;
    }
    if (use == run->first) {
        run->first_calls += run->second == NULL;
    } else if (run->second == NULL || use == run->second) {
        run->second = use;
        run->second_calls++;
    } else {
        run->has_third_choice = true;
    }
    run->latest = use;
}

const OperationUse *usage_add(Usage *usage, const Call *call, Catalog *catalog) {
    usage->arena.overflow = &catalog->paged;
    ThreadUsage *thread = thread_of(usage, call);
    OperationUse *use = use_of(usage, call, catalog_operation(catalog, call));
    use->count++;
    usage->calls++;
    // Only usage_finish can tell whether a call that failed was just a trial.
    if (call_failed(call)) {
        return use;
    }
    Run *run = &thread->run;
    if (run->latest != NULL && run->latest->operation->problem.key != use->operation->problem.key) {
        end_run(run);
    }
    extend_run(run, use);
    run->last_call = usage->calls;
    return use;
}

bool usage_is_autotuning(const Usage *usage, const LogThread *thread) {
    const ThreadUsage *found = map_get(&usage->by_thread, thread->index);
    return found != NULL && is_autotuning(&found->run);
}

// A later run replaces the winner of autotuning. Later autotuning shows that a pair of choices was
// only tried, as XLA does before it starts timing.
static void mark_used(Usage *usage) {
    typedef struct {
        uint64_t alone, tuning;
    } LastRuns;
    Map by_problem = {0};
    for (size_t i = 0; i < usage->operations.count; i++) {
        const OperationUse *use = usage_operation(usage, i);
        LastRuns *last = map_get(&by_problem, use->operation->problem.key);
        if (last == NULL) {
            last = ARENA_NEW(&usage->arena, LastRuns, 1);
            map_put(&by_problem, use->operation->problem.key, last);
        }
        last->alone = use->ran_alone > last->alone ? use->ran_alone : last->alone;
        last->tuning = use->ended_tuning > last->tuning ? use->ended_tuning : last->tuning;
    }
    for (size_t i = 0; i < usage->operations.count; i++) {
        OperationUse *use = usage_operation(usage, i);
        const LastRuns *last = map_get(&by_problem, use->operation->problem.key);
        use->used = use->ran_alone > 0 || use->ran_in_pair > last->tuning ||
                    use->ended_tuning > last->alone;
    }
    map_free(&by_problem);
}

void usage_finish(Usage *usage, const Failures *failures) {
    for (size_t t = 0; t < usage->threads.count; t++) {
        end_run(&usage->threads.items[t]->run);
    }
    mark_used(usage);
    for (size_t i = 0; i < failures->failures.count; i++) {
        OperationUse *use =
            map_get(&usage->by_operation, (uintptr_t)failures->failures.items[i].operation);
        if (use != NULL) {
            use->used = true;
        }
    }
}

void usage_free(Usage *usage) {
    VECTOR_FREE(&usage->operations);
    VECTOR_FREE(&usage->threads);
    map_free(&usage->by_operation);
    map_free(&usage->by_thread);
    arena_free(&usage->arena);
}
