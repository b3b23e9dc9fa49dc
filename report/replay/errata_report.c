#include "report/replay/errata_report.h"

#include <inttypes.h>

#include "analysis/findings/advice.h"
#include "model/calls/call_text.h"
#include "report/replay/measurements_report.h"

enum { SHOWN_ITEMS = 10 };

static const char without_cudnn[] = "In PyTorch, run that layer " PYTORCH_WITHOUT_CUDNN
                                    ". Otherwise try another version of cuDNN, with --cudnn.";

static const struct {
    const char *name, *reason, *advice;
} obstacles[] = {
    [OBSTACLE_ATTENTION] = {"attention", "The frameworks do not read the file for attention.",
                            "In PyTorch, call " PYTORCH_OTHER_ATTENTION
                            ". In JAX, set " JAX_OTHER_ATTENTION
                            ". With TransformerEngine, set NVTE_FUSED_ATTN=0."},
    [OBSTACLE_LEGACY_CONVOLUTION] =
        {"legacy_convolution",
         "The file applies only to the graph API, and this convolution uses the legacy API.",
         "Choose an algorithm that works in the sweep. In PyTorch 2, unset "
         "TORCH_CUDNN_V8_API_DISABLED."},
    [OBSTACLE_OTHER_CALL] = {"other_call",
                             "The frameworks read the file only for convolutions with at most a "
                             "bias and an activation.",
                             without_cudnn},
    [OBSTACLE_NO_ENGINE_KNOWN] =
        {"no_engine_known", "The engine that failed is not known, or cannot be run here.",
         "Replay it on the sender's model of GPU, and give the sender's cuDNN with --cudnn."},
    [OBSTACLE_NO_ENGINE_WORKS] = {"no_engine_works",
                                  "No other engine that a framework would take passes the checks.",
                                  without_cudnn},
    [OBSTACLE_ENGINE_NEEDED] = {"engine_needed",
                                "Blocking its engine would leave another convolution with no "
                                "engine that passes the checks.",
                                without_cudnn},
};

static Figure time_of(const Measured *choice) {
    return choice->measurement.seconds > 0 ? figure_seconds(choice->measurement.seconds)
                                           : (Figure){"not timed"};
}

// The rules of PyTorch's come last.
static void write_rules(Page *page, const ErrataRules *rules) {
    const char *label = "BLOCKS";
    for (int built_in = 0; built_in <= 1; built_in++) {
        for (const ErrataRule *rule = rules->items; rule < rules->items + rules->count; rule++) {
            if ((rule->cause == NULL) != built_in) {
                continue;
            }
            Text reason = {0};
            errata_rule_explain(&reason, rule);
            page_line(page, TONE_PLAIN, label, "%s engine %" PRId64 ": %s.", rule->tag.text,
                      rule->engine, text_string(&reason));
            text_free(&reason);
            label = "";
        }
    }
}

static void write_changes(Page *page, const Errata *errata, bool all) {
    size_t shown = page_limit(errata->changes.count, SHOWN_ITEMS, all);
    for (size_t i = 0; i < shown; i++) {
        const Measured *before = errata->changes.items[i].before;
        const Measured *after = errata->changes.items[i].after;
        Text text = {0};
        problem_format(&text, &before->recipe->operation->problem);
        text_printf(&text, " (%s): engine %" PRId64 " (%s) is replaced by ",
                    page_place(page, &before->place), before->measurement.engine,
                    time_of(before).text);
        if (after != NULL) {
            text_printf(&text, "engine %" PRId64 " (%s), which passes the checks.",
                        after->measurement.engine, time_of(after).text);
        } else {
            text_add(&text, "an engine that could not be checked here.");
        }
        const Measured *strict = errata->changes.items[i].after_if_strict;
        if (strict != NULL) {
            text_printf(
                &text,
                " If the program forbids TF32 or non-deterministic engines, it gets engine %" PRId64
                " (%s), which also passes.",
                strict->measurement.engine, time_of(strict).text);
        }
        page_line(page, after != NULL ? TONE_PLAIN : TONE_DOUBT, i == 0 ? "INSTEAD" : "", "%s x %s",
                  figure_count(before->count).text, text_string(&text));
        text_free(&text);
    }
    page_more(page, errata->changes.count - shown);
}

static void write_cost(Page *page, const Errata *errata) {
    Text text = {0};
    text_printf(&text, "The file changes the engine of %zu distinct convolution%s out of %zu.",
                errata->changes.count, plural(errata->changes.count), errata->convolution_count);
    if (errata->seconds_before > 0) {
        text_printf(
            &text,
            " All logged calls of convolutions then take %s on the GPU instead of %s (%+.1f%%).",
            figure_seconds(errata->seconds_after).text, figure_seconds(errata->seconds_before).text,
            100 * (errata->seconds_after / errata->seconds_before - 1));
    }
    if (errata->untimed > 0) {
        text_printf(
            &text,
            " The time of %zu convolution%s cannot be compared, because an engine did not run.",
            errata->untimed, plural(errata->untimed));
    }
    page_line(page, TONE_PLAIN, "COST", "%s", text_string(&text));
    text_free(&text);
}

static void write_file(Page *page, const Results *results, bool all) {
    const Errata *errata = results->errata;
    const char *name = page->html ? basename(errata->path) : errata->path;
    page_line(page, TONE_GOOD, "ERRATA",
              "Wrote %s. Run the program with CUDNN_ERRATA_JSON_FILE set to the full path of that "
              "file. PyTorch, JAX and TensorFlow read it.",
              name);
    page_line(page, TONE_PLAIN, "",
              "Its engine numbers are those of cuDNN %s. A rule blocks its engine for every shape, "
              "and only the shapes that were replayed are checked.",
              figure_version(results->machine.version).text);
    if (errata->other_machine) {
        page_line(page, TONE_DOUBT, "",
                  "The log is not known to come from this cuDNN and this model of GPU, so the "
                  "sender may get other engines than these.");
    }
    write_rules(page, &errata->rules);
    write_changes(page, errata, all);
    write_cost(page, errata);
}

static void write_obstacles(Page *page, const Errata *errata, bool all) {
    size_t shown = page_limit(errata->obstacles.count, SHOWN_ITEMS, all);
    for (size_t i = 0; i < shown; i++) {
        const ErrataObstacle *obstacle = &errata->obstacles.items[i];
        Text other = {0};
        if (obstacle->kind == OBSTACLE_ENGINE_NEEDED) {
            text_printf(&other, " That convolution is %s.", page_place(page, &obstacle->other));
        }
        page_line(page, TONE_BAD, "NO RULE", "No errata file can avoid the failure of %s. %s%s",
                  page_place(page, &obstacle->place), obstacles[obstacle->kind].reason,
                  text_string(&other));
        text_free(&other);
        if (i + 1 == shown || obstacle[1].kind != obstacle->kind) {
            page_line(page, TONE_PLAIN, "TRY", "%s", obstacles[obstacle->kind].advice);
        }
    }
    page_more(page, errata->obstacles.count - shown);
}

void errata_write_text(Page *page, const Results *results, bool all) {
    const Errata *errata = results->errata;
    if (errata == NULL) {
        return;
    }
    if (errata->rules.count > 0) {
        write_file(page, results, all);
    } else {
        page_line(page, TONE_DOUBT, "ERRATA", "No file was written, because %s.",
                  errata->obstacles.count > 0 ? "none can help"
                                              : "no engine that the program uses has failed here");
    }
    write_obstacles(page, errata, all);
}

static void add_choice(cJSON *parent, const char *key, const Measured *choice) {
    if (choice == NULL) {
        cJSON_AddNullToObject(parent, key);
    } else {
        measurement_add_json(json_add_object(parent, key), &choice->measurement);
    }
}

static void add_rule(cJSON *object, const ErrataRule *rule) {
    Text reason = {0};
    errata_rule_explain(&reason, rule);
    json_add_text(object, "operation", rule->tag.text);
    json_add_integer(object, "engine", rule->engine);
    cJSON_AddBoolToObject(object, "built_in", rule->cause == NULL);
    json_add_text(object, "reason", text_string(&reason));
    text_free(&reason);
}

void errata_add_json(cJSON *document, const Results *results) {
    const Errata *errata = results->errata;
    if (errata == NULL) {
        return;
    }
    cJSON *object = json_add_object(document, "errata");
    json_add_text(object, "file", errata->rules.count > 0 ? errata->path : NULL);
    cJSON *list = json_add_array(object, "rules");
    for (size_t i = 0; i < errata->rules.count; i++) {
        add_rule(json_add_object(list, NULL), &errata->rules.items[i]);
    }
    list = json_add_array(object, "changes");
    for (size_t i = 0; i < errata->changes.count; i++) {
        const ErrataChange *change = &errata->changes.items[i];
        const Measured *before = change->before;
        cJSON *item =
            json_add_operation(list, before->recipe->operation, &before->place, before->count);
        add_choice(item, "before", before);
        add_choice(item, "after", change->after);
        add_choice(item, "after_if_strict", change->after_if_strict);
    }
    cJSON_AddNumberToObject(object, "seconds_before", errata->seconds_before);
    cJSON_AddNumberToObject(object, "seconds_after", errata->seconds_after);
    json_add_count(object, "untimed", errata->untimed);
    list = json_add_array(object, "not_helped");
    for (size_t i = 0; i < errata->obstacles.count; i++) {
        const ErrataObstacle *obstacle = &errata->obstacles.items[i];
        cJSON *item = json_add_object(list, NULL);
        json_add_place(item, &obstacle->place);
        json_add_text(item, "cause", obstacles[obstacle->kind].name);
        json_add_text(item, "message", obstacles[obstacle->kind].reason);
        json_add_text(item, "advice", obstacles[obstacle->kind].advice);
    }
}
