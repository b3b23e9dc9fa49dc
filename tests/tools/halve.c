// usage: halve LOG
//
// Writes each distinct computing call of a log with all its free sizes halved, as --shapes would.
#include <stdio.h>

#include "model/job/job.h"
#include "replay/search/reshape.h"

static bool write_halved(void *context, const Call *call) {
    static Map seen;
    Job *job = context;
    const Operation *operation =
        call_computes(call) ? catalog_operation(&job->catalog, call) : NULL;
    if (operation == NULL || map_get(&seen, operation->problem.key) != NULL) {
        return true;
    }
    map_put(&seen, operation->problem.key, job);
    Shapes shapes = {0};
    Text text = {0};
    Error error;
    if (shapes_read(call, &shapes, &error)) {
        for (size_t i = 0; i < shapes.free.count; i++) {
            Axis *axis = &shapes.axes.items[shapes.free.items[i]];
            axis->size /= 2;
            axis->size = shapes_are_consistent(&shapes) ? axis->size : axis->logged;
        }
        reshape_call(call, &shapes, &text);
        fputs(text_string(&text), stdout);
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    text_free(&text);
    shapes_free(&shapes);
    return true;
}

int main(int count, char **words) {
    static Job job;
    Selection *everything = selection_new();
    Error error;
    bool read = count == 2 && job_read(&job, (const char *const *)words + 1, 1, everything,
                                       (JobVisitor){&job, write_halved, .keeps_raw = true}, &error);
    selection_free(everything);
    return read ? 0 : 2;
}
