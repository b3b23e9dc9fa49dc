// What --sweep tries for a call.
#pragma once

#include "replay/plan/plan.h"
#include "replay/protocol/engine_config.h"
#include "replay/protocol/measurement.h"

typedef enum { SWEEP_NOTHING, SWEEP_ALGORITHMS, SWEEP_ENGINES } SweepKind;

SweepKind sweep_kind_of(const Plan *plan, const Step *step);
// The number of steps that have something to sweep.
size_t sweep_count_steps(Plan *plan);

typedef struct {
    EngineConfig config;
    bool is_logged; // then the recipe describes it
    bool is_left_out;
} EngineChoice;

typedef VECTOR(EngineChoice) EngineChoices;

// The logged configuration, then those that the heuristics offer in their order, and then each of
// the graph's `engine_count` engines without knobs. No configuration stands twice.
EngineChoices engine_choices_list(const Recipe *recipe, const EngineConfigs *offered,
                                  int64_t engine_count);
// Whether the choice is left out if its engine is compiled at run time. With no knobs that can take
// 20 seconds for one convolution, and no framework takes an engine that the heuristics do not
// offer.
bool engine_choice_may_be_left_out(const EngineChoice *choice, const Recipe *recipe,
                                   size_t steps_to_sweep);
// Choices with the same key give the same result, so it is measured once. That spares an autotuned
// log a whole sweep for each engine that it has tried. 0 if the choice has to be run in any case.
uint64_t engine_choice_key(const EngineChoice *choice, const Step *step);
// The row of a choice that is not tried yet.
Measurement engine_choice_row(const EngineChoice *choice, const Recipe *recipe);
