#include "cli/diff_bench.h"

#include "cli/replaying.h"

// A second reading of one side's log, which plans only the calls that are to be timed.
typedef struct {
    Times *times;
    size_t side;
    Job job;
    Plan plan;
    Results results;
} Bench;

static bool add_call(void *context, const Call *call) {
    Bench *bench = context;
    return times_call(bench->times, bench->side, &call->place) == NULL ||
           plan_add_call(&bench->plan, call);
}

static void observe_call(void *context, const Call *call) {
    plan_observe_call(&((Bench *)context)->plan, call);
}

static void take_results(const Bench *bench) {
    Times *times = bench->times;
    const Results *results = &bench->results;
    for (size_t i = 0; i < results->timings.count; i++) {
        const Measured *timing = &results->timings.items[i];
        TimedCall *call = times_call(times, bench->side, &timing->place);
        call->is_timed = timing->measurement.is_logged;
        call->seconds = timing->measurement.seconds;
        call->spread = timing->measurement.spread;
        call->obstacle =
            call->is_timed ? NULL : "this cuDNN and GPU cannot run the logged engine and knobs";
    }
    for (size_t i = 0; i < results->results.count; i++) {
        const Result *result = &results->results.items[i];
        TimedCall *call = times_call(times, bench->side, &result->place);
        if (!call->is_timed && call->obstacle == NULL) {
            call->obstacle = arena_copy(&times->arena, slice_of(result->message));
        }
    }
    if (results->machine.version != 0) {
        times->device = results->machine.device;
        times->version = results->machine.version;
    }
}

// Each side has a process of its own, and so its own value of NVIDIA_TF32_OVERRIDE.
static ExitCode time_side(const Arguments *arguments, const char *path, Bench *bench,
                          Error *error) {
    bench->job.on_progress = progress_on_terminal();
    bench->plan = (Plan){.job = &bench->job};
    bench->results = (Results){.plan = &bench->plan};
    JobVisitor visitor = {bench, add_call, .assembly_in_any_order = true, observe_call};
    selection_rewind(arguments->selection);
    ExitCode code = EXIT_BAD_INPUT;
    if (job_read(&bench->job, &path, 1, arguments->selection, visitor, error)) {
        plan_finish(&bench->plan);
        const char *library = arguments->libraries.count > 0 ? arguments->libraries.items[0] : NULL;
        code = plan_has_work(&bench->plan)
                   ? replay_on_gpu(arguments, library, &bench->results, error)
                   : replay_on_paper(&bench->results, error);
    }
    if (code == EXIT_DONE) {
        take_results(bench);
    }
    results_free(&bench->results);
    plan_free(&bench->plan);
    job_free(&bench->job);
    return code;
}

ExitCode diff_bench(const Arguments *arguments, const Sides *sides, const size_t members[2],
                    Times *times, Error *error) {
    times_start(times, sides->list.items[members[0]], sides->list.items[members[1]]);
    ExitCode code = EXIT_DONE;
    for (size_t side = 0; side < 2 && code == EXIT_DONE; side++) {
        if (times->calls[side].count > 0) {
            Bench bench = {times, .side = side};
            code =
                time_side(arguments, arguments->logs.items[sides->by_process ? 0 : members[side]],
                          &bench, error);
        }
    }
    if (code == EXIT_NO_GPU) {
        error_format(error, "%s\nwithout --bench, diff needs no GPU or cuDNN", error->message);
    }
    times_finish(times);
    return code;
}
