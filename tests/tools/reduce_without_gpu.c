// usage: reduce_without_gpu LOG SMALL
//
// reduce --shapes --json with the real cuDNN and no GPU, which serves for calls without a handle.
#include <unistd.h>

#include "replay/cudnn/invoke.h"
#include "replay/search/reducer.h"
#include "report/replay/reduce_report.h"

static void worker(Plan *plan, const ReplayOptions *options, const Channel *channel) {
    Library library = {.log = {channel->own_log, options->relog, &channel->progress->own_log_read}};
    Error error;
    own_log_connect(&library.log, options->relog >= 0);
    if (!library_open(&library, NULL, &error)) {
        channel_send_text(channel, MESSAGE_UNAVAILABLE, error.message);
        return;
    }
    channel_send(channel, MESSAGE_READY, &(Machine){.version = library.version}, sizeof(Machine));
    PlanCursor cursor = {.next = channel->start};
    while (plan_next(plan, &cursor)) {
        const Recipe *recipe = cursor.step.recipe;
        if (recipe->call.function == NULL || recipe_takes_handle(recipe)) {
            continue;
        }
        channel->progress->step = cursor.offset;
        Attempt attempt = {0};
        int status = prepared_call(prepared_new(&library, &recipe->call, &(Bindings){0}, &attempt),
                                   &(Bindings){0});
        if (status != 0) {
            library_explain_status(&library, status, &(Text){0}, &attempt);
            channel_send(channel, MESSAGE_ATTEMPT, &attempt, sizeof attempt);
        }
    }
    channel_send(channel, MESSAGE_DONE, NULL, 0);
}

static bool keep(Reduction *reduction, FILE *log) {
    FILE *out = fopen(reduction->context, "w");
    for (int byte; out != NULL && (byte = getc(log)) != EOF;) {
        putc(byte, out);
    }
    return out != NULL && fclose(out) == 0;
}

static bool add_call(void *context, const Call *call) {
    Reduction *reduction = context;
    excerpt_add(reduction->excerpt, call);
    return plan_add_call(reduction->whole->plan, call);
}

int main(int count, char **words) {
    static Job job;
    static Plan plan = {.job = &job};
    static Results whole = {.plan = &plan};
    static Excerpt excerpt = {&job, .wanted = plan_takes_call};
    static Reduction reduction = {&excerpt, &whole, .worker = worker, .keep = keep};
    excerpt.selection = selection_new();
    if (count != 3 ||
        !job_read(&job, (const char *const *)words + 1, 1, excerpt.selection,
                  (JobVisitor){&reduction, add_call, .keeps_raw = true}, &reduction.error) ||
        !excerpt_finish(&excerpt)) {
        return 2;
    }
    ReplayOptions options = {.time_limit = 600, .relog = -1, .values.scale = 1};
    if (supervisor_run(&whole, &options, worker, NULL, &reduction.error) != REPLAY_RAN) {
        return 3;
    }
    reduction.context = words[2];
    reduction.failure = reduction_choose_failure(&whole);
    reduction_run(&reduction, true);
    reduce_write_json(stdout, &reduction, words[2]);
    return 0;
}
