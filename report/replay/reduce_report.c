#include "report/replay/reduce_report.h"

#include <inttypes.h>

#include "report/formats/json.h"
#include "report/formats/page.h"

enum { SHOWN_TENSORS = 12 };

static const struct {
    const char *key, *words;
} belows[] = {
    [TRY_FAILS_ALIKE] = {"fails_alike", "fails too"},
    [TRY_FAILS_OTHERWISE] = {"fails_otherwise", "fails in another way"},
    [TRY_PASSES] = {"passes", "succeeds"},
    [TRY_IMPOSSIBLE] = {"impossible", "cannot be made"},
};

// The options that the smaller log needs to fail, each with a space before it.
static void add_replay_options(Text *text, const Reduction *reduction) {
    const ReplayOptions *options = &reduction->whole->options;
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

static void write_shapes(Page *page, const Reduction *reduction) {
    size_t shown = page_limit(reduction->tensors.count, SHOWN_TENSORS, false);
    for (size_t i = 0; i < shown; i++) {
        write_tensor(page, i == 0 ? "SHAPES" : "", &reduction->tensors.items[i]);
    }
    if (shown < reduction->tensors.count) {
        page_line(page, TONE_PLAIN, "", "and %zu more (--json)", reduction->tensors.count - shown);
    }
    if (reduction->shapes_problem != NULL) {
        page_line(page, TONE_DOUBT, "NOT SHRUNK", "%s", reduction->shapes_problem);
        return;
    }
    for (size_t i = 0; i < reduction->boundaries.count; i++) {
        const Boundary *boundary = &reduction->boundaries.items[i];
        page_line(page, TONE_PLAIN, i == 0 ? "BOUNDARY" : "",
                  "dimension %zu of %s is %" PRId64 "; one step smaller, the call %s",
                  boundary->dimension, boundary->tensor, boundary->size,
                  belows[boundary->below].words);
    }
    if (shown > 0 && reduction->boundaries.count == 0) {
        page_line(page, TONE_PLAIN, "BOUNDARY", "none: it fails with every size at its smallest");
    }
}

void reduce_write_text(FILE *out, const Reduction *reduction, const char *path) {
    Page page = page_open(out, reduction->excerpt->job);
    const Result *failure = reduction->failure;
    page_line(&page, TONE_GOOD, "REDUCED", "%s calls to %s (%s computing) in %s replay%s: %s",
              figure_count(results_call_count(reduction->whole)).text,
              figure_count(reduction->calls).text, figure_count(reduction->computing_calls).text,
              figure_count(reduction->tries).text, plural(reduction->tries), path);
    page_line(&page, TONE_BAD, failure->outcome == OUTCOME_REPRODUCED ? "REPRODUCED" : "FAILED",
              "%s (%s) %s", failure->place.function->name, page_place(&page, &failure->place),
              failure->message);
    if (failure->outcome != OUTCOME_REPRODUCED) {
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
        json_add_text(object, "below", belows[boundary->below].key);
    }
}

void reduce_write_json(FILE *out, const Reduction *reduction, const char *path) {
    cJSON *document = json_document();
    const Result *result = reduction->failure;
    json_add_text(document, "output", path);
    cJSON *failure = json_add_object(document, "failure");
    json_add_place(failure, &result->place);
    json_add_text(failure, "outcome", outcome_name(result->outcome));
    json_add_text(failure, "status", result->status);
    json_add_text(failure, "message", result->message);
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
