#include "report/replay/reduce_report.h"

#include <inttypes.h>

#include "report/formats/json.h"
#include "report/formats/page.h"
#include "report/replay/blame_report.h"

enum { SHOWN_TENSORS = 12, SHOWN_TRY_LINES = 8 };

static const struct {
    const char *key, *words;
} outcomes[] = {
    [TRY_FAILS_ALIKE] = {"fails_alike", "fails too"},
    [TRY_FAILS_OTHERWISE] = {"fails_otherwise", "fails in another way"},
    [TRY_PASSES] = {"passes", "succeeds"},
    [TRY_IMPOSSIBLE] = {"impossible", "cannot be made"},
};

// The options that the smaller log needs to fail, each with a space before it.
static void add_replay_options(Text *text, const Reduction *reduction) {
    const ReplayOptions *options = &reduction->options;
    text_printf(text, "%s%s", options->strict ? " --strict" : "", options->check ? " --check" : "");
    if (options->cudnn != NULL) {
        text_printf(text, " --cudnn %s", options->cudnn);
    }
    if (options->limits_memory) {
        text_printf(text, " --free-memory %" PRIu64, options->free_memory);
    }
    if (options->limits_memory && reduction->limit_from_call > 1) {
        text_printf(text, " --free-memory-from %" PRIu64, reduction->limit_from_call);
    }
    if (options->values.distribution != VALUES_DEFAULT) {
        text_printf(text, " --fill %s", distribution_name(options->values.distribution));
    }
    if (options->data != DATA_MILD) {
        text_printf(text, " --fill %s", data_set_name(options->data));
    }
    if (options->values.scale != 1) {
        text_printf(text, " --scale %.15g", options->values.scale);
    }
    if (options->values.seed != 0) {
        text_printf(text, " --seed %" PRIu64, options->values.seed);
    }
    if (options->repeat > 1) {
        text_printf(text, " --repeat %" PRIu64, options->repeat);
    }
}

static uint64_t elements_of(Integers dims) {
    uint64_t count = 0;
    return tensor_elements(&(Tensor){.dims = dims}, &count) ? count : 0;
}

static void write_tensor(Page *page, const char *label, const ShrunkTensor *tensor) {
    Text text = {0};
    integers_format(&text, tensor->shrunk, "x");
    uint64_t elements = elements_of(tensor->shrunk);
    text_printf(&text, " (%s element%s", figure_count(elements).text, plural(elements));
    if (elements > UINT16_MAX && (elements & (elements - 1)) == 0) {
        text_printf(&text, ", 2^%d", __builtin_ctzll(elements));
    }
    text_add(&text, integers_same(tensor->logged, tensor->shrunk) ? "), as logged" : "), from ");
    if (!integers_same(tensor->logged, tensor->shrunk)) {
        integers_format(&text, tensor->logged, "x");
    }
    page_line(page, TONE_PLAIN, label, "%s %s", tensor->name, text_string(&text));
    text_free(&text);
}

static bool differ_in_one_size_only(const TriedSizes *one, const TriedSizes *other) {
    bool same = one->changed == other->changed;
    for (size_t i = 0; i < one->sizes.count; i++) {
        same &= i == one->changed || one->sizes.items[i] == other->sizes.items[i];
    }
    return same;
}

// Adds the sizes with this outcome among the tries that are like `first`, from the smallest up.
static void add_sizes_with(Text *text, const Reduction *reduction, const TriedSizes *first,
                           TryOutcome outcome) {
    const TriedSizes *end = reduction->tried.items + reduction->tried.count;
    for (int64_t last = 0, next = 0; next < INT64_MAX; last = next) {
        next = INT64_MAX;
        for (const TriedSizes *tried = first; tried < end; tried++) {
            int64_t size = tried->sizes.items[first->changed];
            if (tried->outcome == outcome && differ_in_one_size_only(first, tried) && size > last &&
                size < next) {
                next = size;
            }
        }
        if (next < INT64_MAX && last == 0) {
            text_separate(text, "; ");
            text_printf(text, "%s at ", outcomes[outcome].words);
        }
        if (next < INT64_MAX) {
            text_printf(text, "%s%" PRId64, last > 0 ? ", " : "", next);
        }
    }
}

static void write_tries_like(Page *page, const char *label, const Reduction *reduction,
                             const TriedSizes *first) {
    Text others = {0};
    Text results = {0};
    for (size_t i = 0; i < first->sizes.count; i++) {
        if (i != first->changed && first->sizes.items[i] != reduction->sizes.items[i].logged) {
            text_printf(&others, "%s%s %" PRId64, others.size == 0 ? ", with " : ", ",
                        reduction->sizes.items[i].name, first->sizes.items[i]);
        }
    }
    for (TryOutcome outcome = 0; outcome < TRY_OUTCOMES; outcome++) {
        add_sizes_with(&results, reduction, first, outcome);
    }
    const FreeSize *size = &reduction->sizes.items[first->changed];
    page_line(page, TONE_PLAIN, label, "%s (logged: %" PRId64 ")%s: the call %s", size->name,
              size->logged, text_string(&others), text_string(&results));
    text_free(&others);
    text_free(&results);
}

// A line holds the tries that changed one size while the other sizes were the same.
static void write_tries(Page *page, const Reduction *reduction) {
    const TriedSizes *tried = reduction->tried.items;
    size_t lines = 0;
    for (size_t i = 0; i < reduction->tried.count; i++) {
        size_t first = 0;
        while (!differ_in_one_size_only(&tried[first], &tried[i])) {
            first++;
        }
        if (first == i && ++lines <= SHOWN_TRY_LINES) {
            write_tries_like(page, i == 0 ? "TRIED" : "", reduction, &tried[i]);
        }
    }
    if (lines > SHOWN_TRY_LINES) {
        page_line(page, TONE_PLAIN, "", "and %zu more (--json)", lines - SHOWN_TRY_LINES);
    }
}

static void write_shapes(Page *page, const Reduction *reduction) {
    size_t shown = page_limit(reduction->tensors.count, SHOWN_TENSORS, false);
    for (size_t i = 0; i < shown; i++) {
        write_tensor(page, i == 0 ? "SHAPES" : "", &reduction->tensors.items[i]);
    }
    if (shown < reduction->tensors.count) {
        page_line(page, TONE_PLAIN, "", "and %zu more (--json)", reduction->tensors.count - shown);
    }
    write_tries(page, reduction);
    if (reduction->shapes_problem != NULL) {
        page_line(page, TONE_DOUBT, "NOT SHRUNK", "%s", reduction->shapes_problem);
        return;
    }
    for (size_t i = 0; i < reduction->boundaries.count; i++) {
        const Boundary *boundary = &reduction->boundaries.items[i];
        page_line(page, TONE_PLAIN, i == 0 ? "BOUNDARY" : "",
                  "dimension %zu of %s is %" PRId64 "; one step smaller, the call %s",
                  boundary->dimension, boundary->tensor, boundary->size,
                  outcomes[boundary->below].words);
    }
    if (shown > 0 && reduction->boundaries.count == 0) {
        page_line(page, TONE_PLAIN, "BOUNDARY", "none: it fails with every size at its smallest");
    }
}

static bool is_from_message(const Reduction *reduction) {
    return reduction->excerpt->job->environment.remade == REMADE_FROM_MESSAGE;
}

// A log that was made here from a message repeats its own failure, which shows nothing.
static Outcome outcome_of(const Reduction *reduction) {
    return is_from_message(reduction) ? OUTCOME_FAILED : reduction->failure->outcome;
}

void reduce_write_text(FILE *out, const Reduction *reduction, const char *path) {
    Page page = page_open(out, reduction->excerpt->job);
    const Result *failure = reduction->failure;
    page_line(&page, TONE_GOOD, "REDUCED", "%s calls to %s (%s computing) in %s replay%s: %s",
              figure_count(results_call_count(reduction->whole)).text,
              figure_count(reduction->calls).text, figure_count(reduction->computing_calls).text,
              figure_count(reduction->tries).text, plural(reduction->tries), path);
    page_line(&page, TONE_BAD,
              outcome_of(reduction) == OUTCOME_REPRODUCED ? "REPRODUCED" : "FAILED", "%s (%s) %s",
              failure->place.function->name, page_place(&page, &failure->place), failure->message);
    page_blame(&page, failure->blame);
    for (size_t i = 0; i < reduction->saved_files.count; i++) {
        page_line(&page, TONE_PLAIN, i == 0 ? "VALUES" : "",
                  "%s holds values of the sender's, and has to stay beside the log",
                  reduction->saved_files.items[i]->name);
    }
    DataSet data = DATA_MILD;
    if (data_set_find(failure->attempt->data, &data)) {
        page_line(&page, TONE_DOUBT, "DATA",
                  "In \"%s\", %s. This shows a bug that such data triggers, and not that the "
                  "sender had such data.",
                  data_set_name(data), data_set_description(data));
    } else if (is_from_message(reduction)) {
        page_line(&page, TONE_DOUBT, "",
                  "This is cuDNN's own log of a replay of the message. A replay of the message "
                  "itself says whether that is the sender's failure.");
    } else if (failure->outcome != OUTCOME_REPRODUCED) {
        page_line(&page, TONE_DOUBT, "",
                  "It fails here, but the log does not show that it failed so for the sender.");
    } else if (reduction->whole->options.limits_memory) {
        page_line(&page, TONE_DOUBT, "",
                  "The device was filled for it. That shows a possible cause, not the cause.");
    }
    if (reduction->needs_earlier_calls) {
        page_line(&page, TONE_PLAIN, "", "It does not fail without the calls before it.");
    }
    write_shapes(&page, reduction);
    Text options = {0};
    add_replay_options(&options, reduction);
    page_line(&page, TONE_PLAIN, "NEXT", "cudnnlog replay%s %s", text_string(&options), path);
    text_free(&options);
    page_close(&page);
}

static void add_tries(cJSON *shapes, const Reduction *reduction) {
    cJSON *sizes = json_add_array(shapes, "sizes");
    for (size_t i = 0; i < reduction->sizes.count; i++) {
        const FreeSize *size = &reduction->sizes.items[i];
        cJSON *object = json_add_object(sizes, NULL);
        json_add_text(object, "name", size->name);
        json_add_text(object, "tensor", size->tensor);
        json_add_count(object, "dimension", size->dimension);
        json_add_count(object, "logged_size", (uint64_t)size->logged);
        json_add_count(object, "size", (uint64_t)size->shrunk);
    }
    cJSON *tries = json_add_array(shapes, "tried");
    for (size_t i = 0; i < reduction->tried.count; i++) {
        cJSON *object = json_add_object(tries, NULL);
        json_add_integers(object, "sizes", reduction->tried.items[i].sizes);
        json_add_text(object, "outcome", outcomes[reduction->tried.items[i].outcome].key);
    }
}

static void add_shapes(cJSON *document, const Reduction *reduction) {
    cJSON *shapes = json_add_object(document, "shapes");
    cJSON_AddBoolToObject(shapes, "shrunk", reduction->shrunk);
    json_add_text(shapes, "message", reduction->shapes_problem);
    cJSON *tensors = json_add_array(shapes, "tensors");
    for (size_t i = 0; i < reduction->tensors.count; i++) {
        const ShrunkTensor *tensor = &reduction->tensors.items[i];
        cJSON *object = json_add_object(tensors, NULL);
        json_add_text(object, "name", tensor->name);
        json_add_integers(object, "dims", tensor->shrunk);
        json_add_integers(object, "logged_dims", tensor->logged);
        json_add_count(object, "elements", elements_of(tensor->shrunk));
    }
    cJSON *boundaries = json_add_array(shapes, "boundaries");
    for (size_t i = 0; reduction->shapes_problem == NULL && i < reduction->boundaries.count; i++) {
        const Boundary *boundary = &reduction->boundaries.items[i];
        cJSON *object = json_add_object(boundaries, NULL);
        json_add_text(object, "tensor", boundary->tensor);
        json_add_count(object, "dimension", boundary->dimension);
        json_add_count(object, "size", (uint64_t)boundary->size);
        json_add_text(object, "below", outcomes[boundary->below].key);
    }
    add_tries(shapes, reduction);
}

void reduce_write_json(FILE *out, const Reduction *reduction, const char *path) {
    cJSON *document = json_document();
    const Result *result = reduction->failure;
    json_add_text(document, "output", path);
    cJSON *failure = json_add_object(document, "failure");
    json_add_place(failure, &result->place);
    json_add_text(failure, "outcome", outcome_name(outcome_of(reduction)));
    json_add_text(failure, "status", result->status);
    json_add_text(failure, "message", result->message);
    json_add_text(failure, "data", result->attempt->data[0] != '\0' ? result->attempt->data : NULL);
    json_add_blame(failure, result->blame);
    cJSON *files = json_add_array(document, "values_files");
    for (size_t i = 0; i < reduction->saved_files.count; i++) {
        json_add_text(files, NULL, reduction->saved_files.items[i]->name);
    }
    json_add_count(document, "logged_calls", results_call_count(reduction->whole));
    json_add_count(document, "calls", reduction->calls);
    json_add_count(document, "computing_calls", reduction->computing_calls);
    json_add_count(document, "replays", reduction->tries);
    Text options = {0};
    add_replay_options(&options, reduction);
    json_add_slice(document, "replay_options", slice_trim(text_slice(&options)));
    text_free(&options);
    add_shapes(document, reduction);
    json_write(out, document, false);
}
