// usage: check_plans LOG
//
// Prints a line of JSON for each distinct operation, with what `replay --stress` plans for it.
#include <stdio.h>

#include "base/json.h"
#include "replay/actions/call_actions.h"

static void add_text(cJSON *object, const char *key, const char *text) {
    cJSON_AddItemToObject(object, key,
                          text != NULL ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static void add_outputs(cJSON *object, const char *key, const Recipe *recipe,
                        const Reference *reference) {
    cJSON *names = cJSON_AddArrayToObject(object, key);
    for (int i = 0; reference != NULL && i < reference->program.output_count; i++) {
        int buffer = reference->program.tensors[reference->program.outputs[i].tensor].buffer;
        cJSON_AddItemToArray(names, cJSON_CreateString(recipe->buffers[buffer].name));
    }
}

static void print_plan(const Step *step) {
    const Recipe *recipe = step->recipe;
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "call", (double)step->place.number);
    add_text(object, "kind", recipe->operation->problem.kind);
    add_outputs(object, "compared", recipe, recipe->checks->reference);
    add_text(object, "no_reference", recipe->checks->no_reference);
    add_outputs(object, "forward", recipe, recipe->checks->forward);
    add_text(object, "no_forward", recipe->checks->no_forward);
    cJSON *sets = cJSON_AddArrayToObject(object, "data");
    for (DataSet data = DATA_MILD + 1; data < DATA_SETS; data++) {
        if (data_suits_call(recipe, data)) {
            cJSON_AddItemToArray(sets, cJSON_CreateString(data_set_name(data)));
        }
    }
    char *line = cJSON_PrintUnformatted(object);
    puts(line);
    free(line);
    cJSON_Delete(object);
}

int main(int count, char **words) {
    Job job = {0};
    Plan plan = {.job = &job,
                 .unique = true,
                 .recipes.on_recipe = check_plan_hook(&(ReplayOptions){.check = true})};
    Selection *everything = selection_new();
    Error error;
    bool read = count == 2 && job_read(&job, (const char *const *)words + 1, 1, everything,
                                       (JobVisitor){&plan, .on_call = plan_add_call}, &error);
    PlanCursor cursor = {0};
    while (read && plan_next(&plan, &cursor)) {
        const Recipe *recipe = cursor.step.recipe;
        if (recipe->checks != NULL && recipe->operation != NULL) {
            print_plan(&cursor.step);
        }
    }
    VECTOR_FREE(&cursor.addresses);
    selection_free(everything);
    plan_free(&plan);
    job_free(&job);
    return read ? 0 : 2;
}
