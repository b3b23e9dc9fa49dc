#include "replay/sweep/errata.h"

#include "replay/sweep/framework_choice.h"

typedef struct {
    Errata *errata;
    SweptConvolutions all;
    const Machine *machine;
    size_t built_in; // how many of the first rules are PyTorch's
} Planner;

static bool passed(const Measured *choice) {
    return choice != NULL && choice->measurement.outcome == ATTEMPT_SUCCEEDED;
}

static bool logged_choice_failed(const SweptConvolution *convolution) {
    return convolution->logged != NULL && (convolution->failed || !passed(convolution->logged));
}

static bool has_working_choice(const SweptConvolution *convolution) {
    return sweep_fastest(&convolution->sweep, UINT64_MAX) != NULL;
}

// Another version of cuDNN has other heuristics, so the framework would not keep to the log.
static const Measured *choice_without_file(const Planner *planner,
                                           const SweptConvolution *convolution) {
    const Measured *logged = convolution->logged;
    const Measured *offered =
        framework_choice(convolution, &(ErrataRules){0}, planner->machine->version, 0);
    uint64_t logged_version = convolution->sweep.trials[0].version;
    bool same_version =
        logged_version == 0 || logged_version / 100 == planner->machine->version / 100;
    return logged != NULL && (same_version || offered == NULL || logged_choice_failed(convolution))
               ? logged
               : offered;
}

static const Measured *choice_with_file(const Planner *planner, const SweptConvolution *convolution,
                                        uint64_t also_avoided) {
    const ErrataRules *rules = &planner->errata->rules;
    uint64_t version = planner->machine->version;
    const Measured *before = choice_without_file(planner, convolution);
    return before != NULL && rules_block(rules, convolution, before, version)
               ? framework_choice(convolution, rules, version, also_avoided)
               : before;
}

// A replacement that has not passed the checks, under any settings that the program may have; or
// NULL.
static const Measured *bad_replacement(const Planner *planner,
                                       const SweptConvolution *convolution) {
    for (uint64_t notes = 0; notes <= convolution->doubtful_notes; notes++) {
        const Measured *after = (notes & ~convolution->doubtful_notes) == 0
                                    ? choice_with_file(planner, convolution, notes)
                                    : NULL;
        if (after != NULL && !passed(after)) {
            return after;
        }
    }
    return NULL;
}

// Blocks each bad replacement, which may move other convolutions in turn. Gives a convolution that
// is left with no engine, or NULL.
static const SweptConvolution *block_bad_replacements(const Planner *planner) {
    for (size_t i = 0; i < planner->all.count;) {
        const SweptConvolution *one = &planner->all.items[i++];
        const Measured *after = choice_with_file(planner, one, 0);
        if (one->is_only_tried || !has_working_choice(one) ||
            after == choice_without_file(planner, one)) {
            continue;
        }
        if (after == NULL) {
            return one;
        }
        const Measured *bad = bad_replacement(planner, one);
        if (bad != NULL) {
            errata_add_rule(&planner->errata->rules, one->tag, bad, planner->machine->version);
            i = 0;
        }
    }
    return NULL;
}

static void add_obstacle(Errata *errata, ObstacleKind kind, const CallPlace *place,
                         const CallPlace *other) {
    for (size_t i = 0; i < errata->obstacles.count; i++) {
        if (place_key(&errata->obstacles.items[i].place) == place_key(place)) {
            return;
        }
    }
    VECTOR_PUSH(&errata->obstacles,
                ((ErrataObstacle){kind, *place, other != NULL ? *other : *place}));
}

// A rule of PyTorch's does not count, because it may not hold for the sender's version.
static bool has_own_rule(const Planner *planner, const SweptConvolution *convolution,
                         const Measured *choice) {
    const ErrataRules *all = &planner->errata->rules;
    ErrataRules own = {.items = all->items + planner->built_in,
                       .count = all->count - planner->built_in};
    return rules_block(&own, convolution, choice, planner->machine->version);
}

static void avoid_failure(const Planner *planner, const SweptConvolution *convolution) {
    Errata *errata = planner->errata;
    const CallPlace *place = &convolution->sweep.trials[0].place;
    const Measured *choice = choice_without_file(planner, convolution);
    bool fails_here =
        choice != NULL && !passed(choice) && choice->measurement.outcome != ATTEMPT_NOT_MADE;
    if (!fails_here && !logged_choice_failed(convolution)) {
        if (convolution->failed) {
            add_obstacle(errata, OBSTACLE_NO_ENGINE_KNOWN, place, NULL);
        }
        return;
    }
    if (!has_working_choice(convolution)) {
        add_obstacle(errata, OBSTACLE_NO_ENGINE_WORKS, place, NULL);
        return;
    }
    size_t rule_count = errata->rules.count;
    if (!has_own_rule(planner, convolution, choice)) {
        errata_add_rule(&errata->rules, convolution->tag, choice, planner->machine->version);
    }
    const SweptConvolution *stranded = block_bad_replacements(planner);
    if (stranded != NULL) {
        errata->rules.count = rule_count;
        add_obstacle(errata,
                     stranded == convolution ? OBSTACLE_NO_ENGINE_WORKS : OBSTACLE_ENGINE_NEEDED,
                     place, &stranded->sweep.trials[0].place);
    }
}

static void add_changes(const Planner *planner) {
    Errata *errata = planner->errata;
    for (size_t i = 0; i < planner->all.count; i++) {
        const SweptConvolution *one = &planner->all.items[i];
        if (one->is_only_tried) {
            continue;
        }
        const Measured *before = choice_without_file(planner, one);
        const Measured *after = choice_with_file(planner, one, 0);
        if (after != before) {
            after = passed(after) ? after : NULL;
            const Measured *strict = choice_with_file(planner, one, one->doubtful_notes);
            VECTOR_PUSH(
                &errata->changes,
                ((ErrataChange){before, after, strict != after && passed(strict) ? strict : NULL}));
        }
        const Measured *first = &one->sweep.trials[0];
        errata->other_machine |= !machine_matches(planner->machine, first->version,
                                                  first->place.thread->process->device);
        errata->convolution_count++;
        if (after != NULL && before->measurement.seconds > 0) {
            errata->seconds_before += measured_total_seconds(before);
            errata->seconds_after += measured_total_seconds(after);
        } else {
            errata->untimed++;
        }
    }
}

static ObstacleKind obstacle_of_call(const Recipe *recipe) {
    if (recipe->operation != NULL && recipe->operation->problem.attention != NULL) {
        return OBSTACLE_ATTENTION;
    }
    return recipe->function->convolves != DIRECTION_NONE  ? OBSTACLE_LEGACY_CONVOLUTION
           : errata_tag(&recipe->backend).text[0] != '\0' ? OBSTACLE_NO_ENGINE_KNOWN
                                                          : OBSTACLE_OTHER_CALL;
}

static void add_other_failures(const Planner *planner, const Results *results) {
    for (size_t i = 0; i < results->results.count; i++) {
        const Result *result = &results->results.items[i];
        if (result->outcome != OUTCOME_SKIPPED &&
            swept_convolution_of(&planner->all, result->recipe->operation) == NULL) {
            add_obstacle(planner->errata, obstacle_of_call(result->recipe), &result->place, NULL);
        }
    }
}

Errata errata_of_results(const Results *results) {
    Errata errata = {0};
    errata_add_pytorch_rules(&errata.rules);
    Planner planner = {&errata, swept_convolutions(results), &results->machine, errata.rules.count};
    for (size_t i = 0; i < planner.all.count; i++) {
        avoid_failure(&planner, &planner.all.items[i]);
    }
    if (errata.rules.count > planner.built_in) {
        add_changes(&planner);
    } else {
        errata.rules.count = 0;
    }
    add_other_failures(&planner, results);
    VECTOR_FREE(&planner.all);
    return errata;
}

void errata_free(Errata *errata) {
    VECTOR_FREE(&errata->rules);
    VECTOR_FREE(&errata->changes);
    VECTOR_FREE(&errata->obstacles);
}
