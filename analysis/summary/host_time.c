#include "analysis/summary/host_time.h"

#include <math.h>

#include "model/computation/layer.h"

enum { MOST_LAYERS = 50000, MOST_TRIALS = 50000 };

typedef struct ProcessClock {
    TimeSpent spent;
    char first_time[TIME_SIZE], last_time[TIME_SIZE];
    double first_computed;
    double counted_until; // threads may plan at once, and that time counts once

    uint64_t first_layer;                     // of its first operation that is not a backward one
    uint64_t step_calls, previous_step_calls; // that compute
    double step_start, steps[STEPS_KEPT];
    bool is_past_first_step, step_has_others, step_has_backward, step_has_trials;
} ProcessClock;

typedef struct ThreadClock {
    // A call without a status record lasts until its thread's next call.
    double *open_sum, open_start;
    // Since its last computing call.
    double planning;
    uint64_t plans;
    const Operation *last_operation;
    uint64_t last_problem;
    double last_computed;
    double same_choice_seconds; // since the first of a series of calls with that operation
} ThreadClock;

typedef struct {
    ProcessClock *process;
    double seconds;
} Trials;

static void count_span(ProcessClock *process, ThreadClock *thread, double *sum, double start,
                       double end) {
    double seconds = fmax(end - fmax(start, process->counted_until), 0);
    process->counted_until = fmax(process->counted_until, end);
    *sum += seconds;
    thread->planning += sum == &process->spent.planning ? seconds : 0;
}

// The other descriptors take no time, but for the first, which loads cuDNN's libraries.
static bool searches_for_engines(const Call *call) {
    const Function *function = call->place.function;
    Slice body = call_part_body(call, &call->parts.items[0]);
    return function->finalizes
               ? record_opens_with(body, "_ENGINE")
               : function->only_assembles && record_opens_with(body, "_ENGINEHEUR_");
}

static void end_step(ProcessClock *process, double now) {
    if (process->is_past_first_step && !process->step_has_trials) {
        process->steps[process->spent.steps++ % STEPS_KEPT] = now - process->step_start;
    }
    process->is_past_first_step = true;
    process->step_start = now;
    process->previous_step_calls = process->step_calls;
    process->step_calls = 0;
    process->step_has_others = process->step_has_backward = process->step_has_trials = false;
}

static void follow_steps(ProcessClock *process, const Problem *problem, uint64_t layer,
                         double now) {
    if (strstr(problem->kind, "backward") != NULL) {
        // What looked like steps so far were the layers of one forward pass.
        if (!process->spent.trains) {
            process->spent.steps = 0;
            process->is_past_first_step = false;
        }
        process->spent.trains = process->step_has_backward = true;
    } else if (process->first_layer == 0) {
        process->first_layer = layer;
    } else if (layer != process->first_layer) {
        process->step_has_others = true;
    } else if (process->spent.trains ? process->step_has_backward : process->step_has_others) {
        end_step(process, now);
    }
    process->step_calls++;
}

static void add_trial(HostTime *time, ProcessClock *process, const Operation *operation,
                      double seconds) {
    Trials *trials = map_get(&time->trials, (uintptr_t)operation);
    if (trials == NULL && time->trials.count < MOST_TRIALS) {
        trials = ARENA_NEW(&time->arena, Trials, 1);
        trials->process = process;
        map_put(&time->trials, (uintptr_t)operation, trials);
    }
    if (trials != NULL && trials->process == process) {
        trials->seconds += fmax(seconds, 0);
    }
}

static void add_computation(HostTime *time, ProcessClock *process, ThreadClock *thread,
                            const Call *call, const Operation *operation, double now) {
    TimeSpent *spent = &process->spent;
    bool same_problem =
        thread->last_operation != NULL && thread->last_problem == operation->problem.key;
    bool is_other_try = same_problem && thread->last_operation != operation;
    thread->same_choice_seconds +=
        same_problem ? now - thread->last_computed - thread->planning : 0;
    if (is_other_try) {
        add_trial(time, process, thread->last_operation, thread->same_choice_seconds);
        process->step_has_trials = true;
    }
    thread->same_choice_seconds =
        thread->last_operation == operation ? thread->same_choice_seconds : 0;

    uint64_t layer = problem_layer_key(&operation->problem);
    uint64_t key = hash_number(layer, spent->process->index);
    if (map_get(&time->layers, key) == NULL) {
        if (time->layers.count < MOST_LAYERS) {
            map_put(&time->layers, key, time);
        }
    } else if (thread->plans > 0 && !is_other_try) {
        if (spent->replans++ == 0) {
            spent->first_replanned = call->place;
            spent->replans_attention = operation->problem.attention != NULL;
        }
        spent->replanning += thread->planning;
    }
    process->first_computed = process->first_computed > 0 ? process->first_computed : now;
    spent->running = now - process->first_computed;
    follow_steps(process, &operation->problem, layer, now);
    thread->planning = 0;
    thread->plans = 0;
    thread->last_operation = operation;
    thread->last_problem = operation->problem.key;
    thread->last_computed = now;
}

static ProcessClock *process_of(HostTime *time, const Call *call) {
    const LogProcess *logged = call->place.thread->process;
    while (time->processes.count <= logged->index) {
        VECTOR_PUSH(&time->processes, NULL);
    }
    ProcessClock *process = time->processes.items[logged->index];
    if (process == NULL) {
        process = time->processes.items[logged->index] = ARENA_NEW(&time->arena, ProcessClock, 1);
        process->spent.process = logged;
    }
    if (process->first_time[0] == '\0' || strcmp(call->time, process->first_time) < 0) {
        memcpy(process->first_time, call->time, TIME_SIZE);
    }
    if (strcmp(call->end_time, process->last_time) > 0) {
        memcpy(process->last_time, call->end_time, TIME_SIZE);
    }
    return process;
}

void host_time_add(HostTime *time, const Call *call, Catalog *catalog) {
    if (call->time[0] == '\0' || !call_is_counted(call)) {
        return;
    }
    ProcessClock *process = process_of(time, call);
    while (time->threads.count <= call->place.thread->index) {
        VECTOR_PUSH(&time->threads, (ThreadClock){0});
    }
    ThreadClock *thread = &time->threads.items[call->place.thread->index];
    const Function *function = call->place.function;
    bool is_plan =
        function->finalizes &&
        record_opens_with(call_part_body(call, &call->parts.items[0]), "_EXECUTION_PLAN_");
    bool is_search = function->class == CALL_SEARCH;
    bool is_timed = is_search || is_plan || searches_for_engines(call);
    double *sum = is_search ? &process->spent.autotuning : &process->spent.planning;
    double now = 0;
    if ((!is_timed && thread->open_sum == NULL && !call_computes(call)) ||
        !time_in_seconds(call->time, &now)) {
        return;
    }
    if (thread->open_sum != NULL) {
        count_span(process, thread, thread->open_sum, thread->open_start, now);
        thread->open_sum = NULL;
    }
    double end = 0;
    if (call_computes(call)) {
        add_computation(time, process, thread, call, catalog_operation(catalog, call), now);
    } else if (is_timed && call->status_source >= STATUS_FROM_RECORD &&
               time_in_seconds(call->end_time, &end)) {
        count_span(process, thread, sum, now, end);
    } else {
        thread->open_sum = is_timed ? sum : NULL;
        thread->open_start = now;
    }
    process->step_has_trials |= is_search;
    process->spent.plans += is_plan && !call_failed(call);
    thread->plans += is_plan;
}

static int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_step(const ProcessClock *process) {
    size_t count = process->spent.steps < STEPS_KEPT ? process->spent.steps : STEPS_KEPT;
    double sorted[STEPS_KEPT];
    memcpy(sorted, process->steps, sizeof sorted);
    qsort(sorted, count, sizeof *sorted, compare_seconds);
    return count > 0 ? sorted[(count - 1) / 2] : 0;
}

TimeSpent host_time_spent(const HostTime *time, const Usage *usage) {
    double *in_trials = memory_zeroed(time->processes.count + 1, sizeof *in_trials);
    for (size_t i = 0; time->trials.count > 0 && i < usage->operations.count; i++) {
        const OperationUse *use = usage_operation(usage, i);
        const Trials *trials = use->used ? NULL : map_get(&time->trials, (uintptr_t)use->operation);
        if (trials != NULL) {
            in_trials[trials->process->spent.process->index] += trials->seconds;
        }
    }
    TimeSpent longest = {0};
    for (size_t i = 0; i < time->processes.count; i++) {
        const ProcessClock *process = time->processes.items[i];
        double first = 0;
        double last = 0;
        if (process == NULL || !time_in_seconds(process->first_time, &first) ||
            !time_in_seconds(process->last_time, &last)) {
            continue;
        }
        TimeSpent spent = process->spent;
        spent.span = fmax(last - first, 0);
        // One thread's trials may run while another builds plans.
        spent.autotuning =
            fmin(spent.autotuning + in_trials[i], fmax(spent.span - spent.planning, 0));
        spent.step = median_step(process);
        // In a run of two steps, the second ends with its last call, if none of its calls is
        // missing.
        if (spent.steps == 0 && spent.trains && process->is_past_first_step &&
            !process->step_has_trials && process->step_calls == process->previous_step_calls) {
            spent.step = process->first_computed + spent.running - process->step_start;
            spent.steps = 1;
        }
        if (longest.process == NULL ||
            spent.planning + spent.autotuning > longest.planning + longest.autotuning) {
            longest = spent;
        }
    }
    free(in_trials);
    return longest;
}

void host_time_free(HostTime *time) {
    VECTOR_FREE(&time->processes);
    VECTOR_FREE(&time->threads);
    map_free(&time->layers);
    map_free(&time->trials);
    arena_free(&time->arena);
}
