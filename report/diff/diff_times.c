#include "report/diff/diff_times.h"

#include <inttypes.h>
#include <math.h>

#include "model/calls/call_text.h"

enum { SHOWN_OPERATIONS = 8, SHOWN_OBSTACLES = 3, MOST_NOTES = 6 };
static const double SHOWN_SHARE = 0.9;
static const char *const letters[] = {"A", "B"};

static const char *obstacle_of(const TimedCall *call) {
    return call->obstacle != NULL && call->obstacle[0] != '\0' ? call->obstacle
                                                               : "the replay gave no time for it";
}

static bool is_from_this_machine(const Times *times, const Side *side) {
    bool same = side->versions.count > 0 && side->devices.count > 0;
    for (size_t i = 0; i < side->versions.count; i++) {
        same &= side->versions.items[i] == times->version;
    }
    for (size_t i = 0; i < side->devices.count; i++) {
        same &= strcmp(side->devices.items[i]->name, times->device.name) == 0;
    }
    return same;
}

// How far the times hold. Gives the number of notes.
static size_t list_notes(const Comparison *comparison, const char *notes[MOST_NOTES],
                         Arena *arena) {
    const Times *times = comparison->times;
    size_t free_engines = 0;
    size_t unsteady = 0;
    for (size_t i = 0; i < times->timed_count; i++) {
        unsteady += times->operations.items[i].is_unsteady;
        free_engines += timed_engine_is_free(&times->operations.items[i]);
    }
    size_t count = 0;
    if (times->timed_count > 0 && !(is_from_this_machine(times, times->sides[0]) &&
                                    is_from_this_machine(times, times->sides[1]))) {
        notes[count++] = "The times compare the choices and not the machines. A choice that was "
                         "made for another GPU or cuDNN may be faster there.";
    }
    if (unsteady > 0) {
        notes[count++] = arena_printf(arena,
                                      "The times of %zu operation%s varied widely from run to run. "
                                      "Another program may be using this GPU.",
                                      unsteady, plural(unsteady));
    }
    if (free_engines > 0) {
        notes[count++] = arena_printf(
            arena,
            "In %zu operation%s the legacy API chose other engines for the same algorithm. Here it "
            "chose again, so the times may not show that difference.",
            free_engines, plural(free_engines));
    }
    if (times->sides[0]->tf32_overrides != times->sides[1]->tf32_overrides &&
        getenv("NVIDIA_TF32_OVERRIDE") != NULL) {
        notes[count++] = "NVIDIA_TF32_OVERRIDE is set here, so both logs ran under that value and "
                         "not under their own.";
    }
    if (times->left_out > 0) {
        notes[count++] = arena_printf(
            arena, "Only the %s operations with the most work were taken, and not %s more.",
            figure_count(MOST_TIMED_OPERATIONS).text, figure_count(times->left_out).text);
    }
    if (comparison->groups.count > 2) {
        notes[count++] = "Only the first two groups were timed.";
    }
    return count;
}

static void write_totals(Page *page, const Comparison *comparison) {
    const Times *times = comparison->times;
    if (times->timed_count == 0) {
        page_line(page, TONE_DOUBT, "TIMED", "No operation could be timed.");
        return;
    }
    size_t slow = times->seconds[1] > times->seconds[0];
    Figure slower = figure_duration(times->seconds[slow]);
    Figure faster = figure_duration(times->seconds[!slow]);
    Text text = {0};
    if (times->seconds[0] == times->seconds[1]) {
        text_printf(&text, "Both logs take %s", slower.text);
    } else if (!times_differ(times)) {
        text_printf(&text, "A takes %s and B %s, which is too close to tell apart,",
                    figure_duration(times->seconds[0]).text,
                    figure_duration(times->seconds[1]).text);
    } else if (times->seconds[!slow] > 0) {
        text_printf(&text, "%s takes %.2f times as long as %s: %s against %s", letters[slow],
                    times->seconds[slow] / times->seconds[!slow], letters[!slow], slower.text,
                    faster.text);
    } else {
        text_printf(&text, "%s takes %s", letters[slow], slower.text);
    }
    uint64_t calls = (uint64_t)llround(times->calls_in_all);
    text_printf(&text, " on this %s with cuDNN %s. That is the GPU's time for %s call%s",
                times->device.name, figure_version(times->version).text, figure_count(calls).text,
                plural(calls));
    size_t in_all = times->operations.count + times->left_out;
    if (times->timed_count < in_all) {
        text_printf(&text, ", of only %zu of the %zu operations", times->timed_count, in_all);
    }
    page_line(page, times_differ(times) ? TONE_DOUBT : TONE_PLAIN, "TIMED", "%s.",
              text_string(&text));
    text_free(&text);
}

static void write_side(Page *page, const TimedOperation *operation, size_t side, bool all) {
    const SideProblem *entry = operation->entries[side];
    if (entry == NULL) {
        page_line(page, TONE_PLAIN, "", "  %s does not run it", letters[side]);
        return;
    }
    Text text = {0};
    text_printf(&text, "%s a call", figure_duration(operation->seconds[side]).text);
    const SideProblem *first = operation->entries[0];
    if (first != NULL && first->problem->key != entry->problem->key) {
        text_add(&text, " as ");
        problem_format(&text, entry->problem);
    }
    for (const TimedCall *call = operation->timed[side]; call != NULL; call = call->next) {
        Text choice = {0};
        choice_format(&choice, &call->use->operation->choice, all);
        text_printf(&text, "%s%s (call %" PRIu64 ")", choice.size > 0 ? "; " : "",
                    text_string(&choice), call->use->first.number);
        text_free(&choice);
    }
    page_line(page, TONE_PLAIN, "", "  %s: %s", letters[side], text_string(&text));
    text_free(&text);
}

static void write_operation(Page *page, const TimedOperation *operation, bool all) {
    double difference = timed_difference(operation);
    Text problem = {0};
    problem_format(&problem, operation->entries[operation->entries[0] == NULL]->problem);
    page_line(page, TONE_PLAIN, "", "%s more in %s for %.*f x %s",
              figure_duration(fabs(difference)).text, letters[difference > 0],
              operation->calls != round(operation->calls), operation->calls, text_string(&problem));
    text_free(&problem);
    write_side(page, operation, 0, all);
    write_side(page, operation, 1, all);
}

// Lists the largest differences, until they make up most of all differences.
static void write_operations(Page *page, const Times *times, bool all) {
    const TimedOperation *operations = times->operations.items;
    double in_all = 0;
    for (size_t i = 0; i < times->timed_count; i++) {
        in_all +=
            timed_operation_differs(&operations[i]) ? fabs(timed_difference(&operations[i])) : 0;
    }
    double listed = 0;
    size_t shown = 0;
    size_t hidden = 0;
    for (size_t i = 0; i < times->timed_count; i++) {
        if (!timed_operation_differs(&operations[i])) {
            continue;
        }
        if (all || (shown < SHOWN_OPERATIONS && listed < SHOWN_SHARE * in_all)) {
            write_operation(page, &operations[i], all);
            listed += fabs(timed_difference(&operations[i]));
            shown++;
        } else {
            hidden++;
        }
    }
    if (hidden > 0) {
        page_line(page, TONE_PLAIN, "", "and %zu more, with %.0f%% of the differences%s", hidden,
                  100 * (in_all - listed) / in_all, page->html != NULL ? "" : " (--all)");
    }
}

static void write_obstacles(Page *page, const Times *times, bool all) {
    size_t count = times->operations.count - times->timed_count;
    size_t shown = page_limit(count, SHOWN_OBSTACLES, all);
    for (size_t i = 0; i < shown; i++) {
        const TimedOperation *operation = &times->operations.items[times->timed_count + i];
        const OperationUse *use = operation->failed->use;
        page_line(page, TONE_DOUBT, i == 0 ? "NOT TIMED" : "", "%s, call %" PRIu64 " of %s: %s",
                  use->operation->problem.kind, use->first.number, letters[operation->failed_side],
                  obstacle_of(operation->failed));
    }
    page_more(page, count - shown);
}

void diff_write_times(Page *page, const Comparison *comparison, bool all) {
    if (comparison->times == NULL) {
        return;
    }
    write_totals(page, comparison);
    Arena arena = {0};
    const char *notes[MOST_NOTES];
    size_t count = list_notes(comparison, notes, &arena);
    for (size_t i = 0; i < count; i++) {
        page_line(page, TONE_PLAIN, "", "%s", notes[i]);
    }
    arena_free(&arena);
    write_operations(page, comparison->times, all);
    write_obstacles(page, comparison->times, all);
}

static void add_seconds(cJSON *object, const char *key, double seconds, bool known) {
    cJSON_AddItemToObject(object, key, known ? cJSON_CreateNumber(seconds) : cJSON_CreateNull());
}

static void add_side(cJSON *list, const TimedOperation *operation, size_t side) {
    const SideProblem *entry = operation->entries[side];
    if (entry == NULL) {
        cJSON_AddItemToArray(list, cJSON_CreateNull());
        return;
    }
    cJSON *object = json_add_object(list, NULL);
    json_add_place(object, &entry->first);
    json_add_problem(object, entry->problem);
    add_seconds(object, "seconds", operation->seconds[side], operation->failed == NULL);
    cJSON *choices = json_add_array(object, "choices");
    for (const UsedChoice *used = entry->used; used != NULL; used = used->next) {
        json_add_choice(json_add_object(choices, NULL), used->choice);
    }
}

static void add_operation(cJSON *list, const TimedOperation *operation) {
    cJSON *object = json_add_object(list, NULL);
    cJSON_AddNumberToObject(object, "calls", operation->calls);
    add_seconds(object, "difference", timed_difference(operation), operation->failed == NULL);
    cJSON_AddBoolToObject(object, "differs", timed_operation_differs(operation));
    json_add_text(object, "not_timed",
                  operation->failed != NULL ? obstacle_of(operation->failed) : NULL);
    cJSON *logs = json_add_array(object, "logs");
    add_side(logs, operation, 0);
    add_side(logs, operation, 1);
}

void diff_add_times(cJSON *document, const Comparison *comparison) {
    const Times *times = comparison->times;
    if (times == NULL) {
        return;
    }
    cJSON *object = json_add_object(document, "bench");
    bool has_run = times->version != 0;
    json_add_text(object, "gpu", has_run ? times->device.name : NULL);
    Figure version = figure_version(times->version);
    json_add_text(object, "cudnn_version", has_run ? version.text : NULL);
    cJSON *logs = json_add_array(object, "logs");
    for (size_t side = 0; side < 2; side++) {
        json_add_text(logs, NULL, times->sides[side]->name);
    }
    cJSON_AddItemToObject(object, "seconds", cJSON_CreateDoubleArray(times->seconds, 2));
    cJSON_AddBoolToObject(object, "differs", times_differ(times));
    json_add_count(object, "operations_not_listed", times->left_out);
    cJSON *operations = json_add_array(object, "operations");
    for (size_t i = 0; i < times->operations.count; i++) {
        add_operation(operations, &times->operations.items[i]);
    }
    Arena arena = {0};
    const char *notes[MOST_NOTES];
    int count = (int)list_notes(comparison, notes, &arena);
    cJSON_AddItemToObject(object, "notes", cJSON_CreateStringArray(notes, count));
    arena_free(&arena);
}
