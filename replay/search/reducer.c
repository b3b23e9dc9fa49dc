// The fewest calls. The failing one is tried alone; if that passes, delta debugging drops ever
// smaller runs of the calls before it until no single one can go.
#include "replay/search/reducer.h"

#include "base/files.h"
#include "replay/search/candidate.h"
#include "replay/search/shrink.h"

typedef struct {
    Reduction *reduction;
    size_t target;       // the failing call's index in the excerpt
    uint64_t limit_from; // the order of the first call under --free-memory
    size_t *earlier;     // the calls before it that are still kept
    size_t count;
} Search;

const Result *reduction_choose_failure(const Results *whole) {
    if (whole->met_logged_failure && whole->logged_failure.outcome == OUTCOME_REPRODUCED) {
        return &whole->logged_failure;
    }
    for (size_t i = 0; i < whole->results.count; i++) {
        const Result *result = &whole->results.items[i];
        if (result->outcome == OUTCOME_REPRODUCED || result->outcome == OUTCOME_FAILED) {
            return result;
        }
    }
    return NULL;
}

static size_t index_of_call(const Excerpt *excerpt, const CallPlace *place) {
    size_t index = 0;
    while (index < excerpt->calls.count &&
           place_key(&excerpt->calls.items[index].tag.place) != place_key(place)) {
        index++;
    }
    return index;
}

bool reduction_has_records(const Reduction *reduction) {
    return index_of_call(reduction->excerpt, &reduction->failure->place) <
           reduction->excerpt->calls.count;
}

FILE *reduction_log_replay(Reduction *reduction) {
    FILE *log = reduction_new_file(reduction);
    if (log == NULL) {
        return NULL;
    }
    ReplayOptions options = reduction->whole->options;
    options.relog = fileno(log);
    Results results = {.plan = reduction->whole->plan};
    reduction->end = supervisor_run(&results, &options, reduction->worker, NULL, &reduction->error);
    results_free(&results);
    if (reduction->end == REPLAY_RAN &&
        (fseek(log, 0, SEEK_END) != 0 ||
         fprintf(log, "\n%s\n", remade_marks[REMADE_FROM_MESSAGE]) < 0 || fflush(log) != 0)) {
        reduction->end = REPLAY_BROKEN;
        file_temporary_failed(&reduction->error);
    }
    return log;
}

static uint64_t order_of_limit(const Reduction *reduction) {
    PlanCursor cursor = {.next = reduction->whole->options.limit_from};
    const Excerpt *excerpt = reduction->excerpt;
    size_t index = cursor.next > 0 && plan_next(reduction->whole->plan, &cursor)
                       ? index_of_call(excerpt, &cursor.step.place)
                       : excerpt->calls.count;
    VECTOR_FREE(&cursor.addresses);
    return index < excerpt->calls.count ? excerpt->calls.items[index].tag.order : 0;
}

// Tries the earlier calls from `start` to `end`, or all but those, and goes on with them if the
// failure stays.
static bool narrow(Search *search, size_t start, size_t end, bool inside) {
    Reduction *reduction = search->reduction;
    bool *chosen = memory_zeroed(reduction->excerpt->calls.count, sizeof *chosen);
    chosen[search->target] = true;
    for (size_t i = 0; i < search->count; i++) {
        chosen[search->earlier[i]] = (i >= start && i < end) == inside;
    }
    excerpt_add_needs(reduction->excerpt, chosen);
    Candidate candidate =
        candidate_of_calls(reduction, reduction->excerpt, chosen, search->limit_from);
    candidate.is_as_logged = true;
    bool fails = candidate_try(reduction, &candidate) == TRY_FAILS_ALIKE;
    if (fails) {
        size_t kept = 0;
        for (size_t i = 0; i < search->count; i++) {
            search->earlier[kept] = search->earlier[i];
            kept += (i >= start && i < end) == inside;
        }
        search->count = kept;
        candidate_keep(reduction, &candidate);
    }
    candidate_free(&candidate);
    free(chosen);
    return fails;
}

// The nearest calls are the likeliest culprits, so the last part is kept first and dropped last.
static bool narrow_to_a_part(Search *search, size_t parts, bool inside) {
    for (size_t i = 0; i < parts && search->reduction->end == REPLAY_RAN; i++) {
        size_t part = inside ? parts - 1 - i : i;
        if (narrow(search, search->count * part / parts, search->count * (part + 1) / parts,
                   inside)) {
            return true;
        }
    }
    return false;
}

static void drop_earlier_calls(Search *search) {
    size_t parts = 2;
    while (search->count >= 2 && search->reduction->end == REPLAY_RAN) {
        parts = parts < search->count ? parts : search->count;
        if (narrow_to_a_part(search, parts, true)) {
            parts = 2;
        } else if (parts > 2 && narrow_to_a_part(search, parts, false)) {
            parts--;
        } else if (parts == search->count) {
            return;
        } else {
            parts *= 2;
        }
    }
}

void reduction_run(Reduction *reduction, bool with_shapes) {
    const Excerpt *excerpt = reduction->excerpt;
    reduction->options = reduction->whole->options;
    reduction->options.stress = false;
    data_set_find(reduction->failure->attempt->data, &reduction->options.data);
    Search search = {reduction, index_of_call(excerpt, &reduction->failure->place),
                     .limit_from = order_of_limit(reduction)};
    search.earlier = memory_zeroed(search.target, sizeof *search.earlier);
    for (size_t i = 0; i < search.target; i++) {
        search.earlier[search.count] = i;
        search.count += excerpt->calls.items[i].selected;
    }
    if (!narrow(&search, 0, 0, true) && search.count > 0 && narrow(&search, 0, 0, false)) {
        reduction->needs_earlier_calls = true;
        drop_earlier_calls(&search);
    }
    if (with_shapes && reduction->needs_earlier_calls) {
        reduction->shapes_problem =
            "the call fails only after others, whose shapes go with its own";
    } else if (with_shapes && reduction->calls > 0 && reduction->end == REPLAY_RAN) {
        shrink_shapes(reduction, search.target);
    }
    free(search.earlier);
}

void reduction_free(Reduction *reduction) {
    VECTOR_FREE(&reduction->saved_files);
    VECTOR_FREE(&reduction->tensors);
    VECTOR_FREE(&reduction->boundaries);
    VECTOR_FREE(&reduction->sizes);
    VECTOR_FREE(&reduction->tried);
    arena_free(&reduction->arena);
}
