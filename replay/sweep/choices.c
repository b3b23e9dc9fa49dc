#include "replay/sweep/choices.h"

#include <inttypes.h>
#include <stdio.h>

#include "replay/sweep/errata_rules.h"

SweepKind sweep_kind_of(const Plan *plan, const Step *step) {
    const ApiFunction *function = step->recipe->function;
    if (step->recipe->skip_reason != NULL || step_is_folded(plan, step)) {
        return SWEEP_NOTHING;
    }
    if (function->class == CALL_COMPUTE && function->convolves != DIRECTION_NONE &&
        function->algorithms != NULL) {
        return SWEEP_ALGORITHMS;
    }
    return function->reissue == REISSUE_GRAPH && (function->flags & FUNCTION_USES_CUDA_GRAPH) == 0
               ? SWEEP_ENGINES
               : SWEEP_NOTHING;
}

size_t sweep_count_steps(Plan *plan) {
    size_t count = 0;
    PlanCursor cursor = {0};
    while (plan_next(plan, &cursor)) {
        count += sweep_kind_of(plan, &cursor.step) != SWEEP_NOTHING;
    }
    VECTOR_FREE(&cursor.addresses);
    return count;
}

static void format_knobs(Text *text, const EngineChoice *choice, const Recipe *recipe) {
    if (choice->is_logged) {
        text_add(text, recipe->operation->choice.knobs);
    } else {
        knobs_format(text, choice->config.knobs, choice->config.knob_count);
    }
}

static uint64_t key_of(const EngineChoice *choice, const Recipe *recipe) {
    Text knobs = {0};
    format_knobs(&knobs, choice, recipe);
    uint64_t key = hash_slice(hash_number(0, (uint64_t)choice->config.engine), text_slice(&knobs));
    text_free(&knobs);
    return key;
}

static void add_choice(EngineChoices *choices, const Recipe *recipe, const EngineConfig *config) {
    const EngineChoice added = {.config = *config};
    for (size_t i = 0; i < choices->count; i++) {
        EngineChoice *listed = &choices->items[i];
        if (listed->config.engine != config->engine ||
            key_of(listed, recipe) != key_of(&added, recipe)) {
            continue;
        }
        if (listed->config.rank == 0) {
            listed->config = *config;
        }
        return;
    }
    VECTOR_PUSH(choices, added);
}

EngineChoices engine_choices_list(const Recipe *recipe, const EngineConfigs *offered,
                                  int64_t engine_count) {
    EngineChoices choices = {0};
    if (recipe->backend.engine_problem == NULL) {
        VECTOR_PUSH(&choices,
                    ((EngineChoice){{.engine = recipe->backend.engine}, .is_logged = true}));
    }
    for (size_t i = 0; i < offered->count; i++) {
        add_choice(&choices, recipe, &offered->items[i]);
    }
    for (int64_t engine = 0; engine < engine_count; engine++) {
        add_choice(&choices, recipe, &(EngineConfig){.engine = engine});
    }
    return choices;
}

bool engine_choice_may_be_left_out(const EngineChoice *choice, const Recipe *recipe,
                                   size_t steps_to_sweep) {
    return steps_to_sweep > 1 && !choice->is_logged && choice->config.rank == 0 &&
           errata_tag(&recipe->backend).text[0] != '\0';
}

uint64_t engine_choice_key(const EngineChoice *choice, const Step *step) {
    const Recipe *recipe = step->recipe;
    if (choice->is_logged || step->logged->failed || recipe->saved != NULL) {
        return 0;
    }
    return hash_number(hash_number(key_of(choice, recipe), recipe->backend.graph_key),
                       recipe->operation->problem.key);
}

Measurement engine_choice_row(const EngineChoice *choice, const Recipe *recipe) {
    const EngineConfig *config = &choice->config;
    Measurement row = {.is_logged = choice->is_logged,
                       .has_engine = true,
                       .engine = config->engine,
                       .rank = config->rank,
                       .notes = config->notes};
    if (choice->is_logged || config->knob_count == 0) {
        snprintf(row.choice, sizeof row.choice, "engine %" PRId64 "%s", config->engine,
                 choice->is_logged ? " with the logged knobs" : "");
    } else {
        snprintf(row.choice, sizeof row.choice, "engine %" PRId64 " as heuristic choice %u",
                 config->engine, config->rank);
    }
    if (choice->is_left_out) {
        row.is_left_out = true;
        row.outcome = ATTEMPT_NOT_MADE;
        row.error = row.ratio = -1;
        snprintf(row.detail, sizeof row.detail,
                 "not tried, because it is compiled at run time and the heuristics do not offer "
                 "it; select only this call to try it");
    }
    Text knobs = {0};
    format_knobs(&knobs, choice, recipe);
    snprintf(row.knobs, sizeof row.knobs, "%s", text_string(&knobs));
    text_free(&knobs);
    return row;
}
