// usage: made_up_replay LOG LIBRARY...
//
// Writes the page of a replay without a GPU, from an outcome that is made up. The n-th operation of
// the log takes n * 10 microseconds. Under the first library, the first operation fails a check.
#include "report/page/ticket.h"

static const char fault[] = "y differs from the reference at <b>[0,1]</b>";

static void make_up_sweep(Results *results, const Step *step, double seconds, bool fails) {
    Measurement logged = {"engine 1", .is_logged = true, .seconds = 2 * seconds, .error = 1e-4};
    if (fails) {
        logged.outcome = ATTEMPT_UNSOUND;
        snprintf(logged.detail, sizeof logged.detail, "y is wrong");
    }
    results_measure(results, &results->trials, step, &logged);
    results_measure(results, &results->trials, step,
                    &(Measurement){"engine 2", .seconds = (fails ? 40 : 4) * seconds, .error = -1,
                                   .is_rough = true, .knobs = "TILE_SIZE=3"});
    results_measure(results, &results->trials, step,
                    &(Measurement){"engine 3", .outcome = ATTEMPT_REFUSED,
                                   .status = "CUDNN_STATUS_NOT_SUPPORTED",
                                   .detail = "no such layout"});
    results_measure(results, &results->trials, step,
                    &(Measurement){"engine 4", .workspace = 1 << 20, .seconds = seconds,
                                   .error = 2e-4, .repeated = true});
}

static void make_up(Results *results, bool has_fault) {
    PlanCursor cursor = {0};
    Map seen = {0};
    while (plan_next(results->plan, &cursor)) {
        const Step *step = &cursor.step;
        uintptr_t operation = (uintptr_t)step->recipe->operation;
        Attempt attempt = {0};
        if (operation != 0 && map_get(&seen, operation) == NULL) {
            map_put(&seen, operation, results);
            double seconds = 1e-5 * (double)seen.count;
            bool fails = has_fault && seen.count == 1;
            CheckRecord check = {.counts = {.elements = 2000, .compared = 1500}, .ratio = 0.25};
            if (fails) {
                attempt_end(&attempt, ATTEMPT_UNSOUND, "%s", fault);
                blame_set(&attempt.blame, BLAME_CUDNN, "the reference is finite on these inputs");
                snprintf(check.fault, sizeof check.fault, "%s", fault);
                check.ratio = 80;
            }
            results_add_check(results, step, &check);
            results_measure(results, &results->timings, step, &(Measurement){.seconds = seconds});
            make_up_sweep(results, step, seconds, fails);
        }
        results_add(results, step, &attempt);
    }
    map_free(&seen);
    VECTOR_FREE(&cursor.addresses);
}

int main(int count, char **words) {
    Job job = {0};
    Plan plan = {.job = &job};
    Ticket *ticket = ticket_new(&job, &(JobVisitor){&plan, .on_call = plan_add_call}, NULL);
    Selection *everything = selection_new();
    Error error;
    if (count < 3 ||
        !job_read(&job, (const char *const *)words + 1, 1, everything, ticket_visitor(ticket),
                  &error) ||
        plan.failed) {
        exit(2);
    }
    plan_finish(&plan);
    size_t libraries = (size_t)count - 2;
    Results *results = memory_zeroed(libraries, sizeof *results);
    for (size_t i = 0; i < libraries; i++) {
        results[i] = (Results){&plan, .machine = {91400 + 100 * i, .device.name = "a made-up GPU"},
                               .options = {.check = true, .bench = true, .sweep = true}};
        snprintf(results[i].machine.library, sizeof results[i].machine.library, "%s", words[i + 2]);
        make_up(&results[i], i == 0);
    }
    ticket_write(stdout, ticket, results, libraries, false);
    for (size_t i = 0; i < libraries; i++) {
        results_free(&results[i]);
    }
    free(results);
    selection_free(everything);
    ticket_free(ticket);
    plan_free(&plan);
    job_free(&job);
    return 0;
}
