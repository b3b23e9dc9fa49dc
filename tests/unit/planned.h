// A plan made from a log in the tree, with its results, for tests of what follows planning.
#pragma once

#include "replay/verdict/results.h"
#include "tests/unit/unit.h"

typedef struct {
    Job job;
    Plan plan;
    Results results;
} Planned;

static inline void planned_read_with(Planned *planned, const char *path, RecipeHook *hook) {
    *planned = (Planned){.plan = {&planned->job, .recipes.on_recipe = hook},
                         .results.plan = &planned->plan};
    Selection *everything = selection_new();
    Error error;
    assert_true(job_read(&planned->job, &path, 1, everything,
                         (JobVisitor){&planned->plan, .on_call = plan_add_call}, &error));
    selection_free(everything);
}

static inline void planned_read(Planned *planned, const char *path) {
    planned_read_with(planned, path, NULL);
}

static inline void planned_free(Planned *planned) {
    results_free(&planned->results);
    plan_free(&planned->plan);
    job_free(&planned->job);
}
