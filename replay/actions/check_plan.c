#include "replay/actions/check_plan.h"

#include "replay/reference/earlier_inputs.h"
#include "replay/reference/forward.h"
#include "replay/reference/lower.h"
#include "replay/reference/rnn.h"

static const char *kept_reason(const Error *error, Arena *arena) {
    return error->message[0] != '\0' ? arena_copy(arena, slice_of(error->message)) : NULL;
}

static void add_check_plan(Recipe *recipe, const Computation *computation, Arena *arena) {
    CheckPlan *plan = ARENA_NEW(arena, CheckPlan, 1);
    Error no_reference = {""};
    Error no_forward = {""};
    recipe_add_earlier_inputs(recipe, arena);
    rnn_release_cell_state(recipe);
    plan->reference = reference_of_call(computation, recipe, arena, &no_reference);
    plan->no_reference = kept_reason(&no_reference, arena);
    plan->forward = forward_of_call(computation, recipe, arena, &no_forward);
    plan->no_forward = kept_reason(&no_forward, arena);
    recipe->checks = plan;
}

static void add_check_plan_if_saved(Recipe *recipe, const Computation *computation, Arena *arena) {
    if (recipe_has_saved_data(recipe)) {
        add_check_plan(recipe, computation, arena);
    }
}

RecipeHook *check_plan_hook(const ReplayOptions *options) {
    return options_need_real_data(options) ? add_check_plan : add_check_plan_if_saved;
}
