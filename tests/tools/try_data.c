// usage: try_data LOG MOST_ELEMENTS
//
// Gives each distinct computing call each data set that suits it, in host memory, and prints a line
// of JSON with what the reference makes of that. A call is first made smaller, as far as its sizes
// can be changed, until no tensor has more than MOST_ELEMENTS. If that is 0, the sizes stay
// as logged, and only the lengths, offsets and other integers are made and printed.
#include <math.h>
#include <stdio.h>

#include "base/json.h"
#include "kernels/reference/host.h"
#include "model/job/job.h"
#include "replay/actions/check_plan.h"
#include "replay/plan/call_recipe.h"
#include "replay/plan/recipe_data.h"
#include "replay/search/reshape.h"
#include "replay/search/shape_rules.h"
#include "tests/tools/host_fill.h"

enum { SCRATCH_BYTES = 1 << 29, SHOWN_INTEGERS = 4096 };

static uint64_t most_elements;

// 0 for a fill of other numbers.
static unsigned integer_width(Fill fill) {
    if (fill.kind == FILL_PATTERN) {
        return fill.pattern->kind != PATTERN_NUMBERS ? fill.pattern->width : 0;
    }
    return fill.kind == FILL_LIST ? sizeof *fill.list : fill.width;
}

static void add_integers(cJSON *object, const Buffer *buffer, Fill fill, const char *bytes) {
    unsigned width = integer_width(fill);
    cJSON *list = width > 0 ? cJSON_AddArrayToObject(object, buffer->name) : NULL;
    for (uint64_t i = 0; list != NULL && i < buffer->bytes / width && i < SHOWN_INTEGERS; i++) {
        int64_t integer = 0;
        memcpy(&integer, bytes + i * width, width);
        cJSON_AddItemToArray(list, cJSON_CreateNumber((double)integer));
    }
}

// Elements that the reference did not store are still NaN, and fmin and fmax pass over those.
static void add_output(cJSON *object, const RefTensor *tensor, const char *bytes,
                       const RefComparison *result) {
    double lowest = INFINITY;
    double highest = -INFINITY;
    for (int64_t i = 0; i < tensor->capacity; i++) {
        double number = ref_decode(bytes, i, tensor->type);
        lowest = fmin(lowest, number);
        highest = fmax(highest, number);
    }
    cJSON_AddNumberToObject(object, "lowest", lowest);
    cJSON_AddNumberToObject(object, "highest", highest);
    cJSON_AddNumberToObject(object, "compared", (double)result->compared);
    cJSON_AddNumberToObject(object, "undefined", (double)result->undefined);
    cJSON_AddNumberToObject(object, "unbounded", (double)result->unbounded);
    cJSON_AddNumberToObject(object, "vague", (double)result->vague);
}

static void add_outputs(cJSON *object, const Recipe *recipe, char **before, char **after) {
    const RefProgram *program = &recipe->checks->reference->program;
    RefRun run = {&ref_host, .before = before, .after = before,
                  .scratch = memory_zeroed(SCRATCH_BYTES, 1), .scratch_bytes = SCRATCH_BYTES};
    RefComparison *results = memory_zeroed((size_t)program->output_count, sizeof *results);
    // No two buffers overlap here, so the forward results can be stored in place.
    bool went_well = recipe->checks->forward == NULL ||
                     ref_store(&recipe->checks->forward->program, &run) == REF_DONE;
    run.after = after;
    if (!went_well || ref_store(program, &run) != REF_DONE ||
        ref_compare(program, &run, results) != REF_DONE) {
        exit(1);
    }
    for (int i = 0; i < program->output_count; i++) {
        const RefTensor *tensor = &program->tensors[program->outputs[i].tensor];
        add_output(cJSON_AddObjectToObject(object, recipe->buffers[tensor->buffer].name), tensor,
                   after[tensor->buffer], &results[i]);
    }
    free(results);
    free(run.scratch);
}

static void try_set(const Recipe *recipe, DataSet set) {
    size_t count = recipe->buffer_count;
    char **memory = memory_zeroed(2 * count, sizeof *memory);
    cJSON *line = cJSON_CreateObject();
    cJSON_AddStringToObject(line, "kind", recipe->operation->problem.kind);
    cJSON_AddStringToObject(line, "data", set != DATA_MILD ? data_set_name(set) : "mild");
    cJSON *integers = cJSON_AddObjectToObject(line, "integers");
    for (size_t i = 0; i < count; i++) {
        const Buffer *buffer = &recipe->buffers[i];
        size_t bytes = buffer->role != ROLE_WORKSPACE ? buffer->bytes : 0;
        memory[i] = memory_zeroed(bytes + sizeof(Chunk), 1);
        memory[count + i] =
            memset(memory_zeroed(bytes + 1, 1), 0xFF, role_writes(buffer->role) ? bytes : 0);
        Fill fill = recipe_fill(recipe, i, set);
        if (most_elements > 0 || integer_width(fill) > 0) {
            fill_on_host(buffer, fill, &(Values){.scale = 1}, name_seed(buffer->name), memory[i]);
            add_integers(integers, buffer, fill, memory[i]);
        }
    }
    cJSON *outputs = cJSON_AddObjectToObject(line, "outputs");
    if (recipe->checks->reference != NULL && most_elements > 0) {
        add_outputs(outputs, recipe, memory, memory + count);
    }
    char *text = cJSON_PrintUnformatted(line);
    puts(text);
    free(text);
    cJSON_Delete(line);
    for (size_t i = 0; i < 2 * count; i++) {
        free(memory[i]);
    }
    free(memory);
}

// Halves the largest free size that it can of a tensor that is too large. False if there is none.
static bool halve_a_size(Shapes *shapes) {
    uint64_t largest = 0;
    for (size_t t = 0; t < shapes->tensors.count; t++) {
        Tensor resized = shapes_resize(shapes, &shapes->tensors.items[t], &shapes->arena);
        uint64_t elements = 0;
        tensor_elements(&resized, &elements);
        largest = elements > largest ? elements : largest;
    }
    Axis *chosen = NULL;
    for (size_t i = 0; i < shapes->free.count && largest > most_elements; i++) {
        Axis *axis = &shapes->axes.items[shapes->free.items[i]];
        int64_t size = axis->size;
        axis->size /= 2;
        bool can_halve = size >= 4 && !axis->picks_kernel && shapes_are_consistent(shapes);
        axis->size = size;
        chosen = can_halve && (chosen == NULL || size > chosen->size) ? axis : chosen;
    }
    if (chosen != NULL) {
        chosen->size /= 2;
    }
    return chosen != NULL;
}

static bool try_call(void *context, const Call *call) {
    static Map seen;
    Catalog *catalog = context;
    if (!call_computes(call) || map_get(&seen, catalog_operation(catalog, call)->problem.key)) {
        return true;
    }
    map_put(&seen, catalog_operation(catalog, call)->problem.key, catalog);
    Shapes shapes = {0};
    Call resized = *call;
    bool can_resize =
        shapes_read(&catalog_computation(catalog, call)->values, &shapes, &(Error){""});
    while (can_resize && most_elements > 0 && halve_a_size(&shapes)) {
        resized.given = reshape_values(&shapes, &catalog->addresses, &shapes.arena);
    }
    RecipeStore store = {.on_recipe = check_plan_hook(&(ReplayOptions){.check = true})};
    Catalog own = {0};
    const Recipe *recipe = recipe_of_call(&store, &own, &resized);
    for (DataSet set = DATA_MILD; recipe->checks != NULL && set < DATA_SETS; set++) {
        if (recipe_suits(recipe, set)) {
            try_set(recipe, set);
        }
    }
    recipe_store_free(&store);
    catalog_free(&own);
    shapes_free(&shapes);
    return true;
}

int main(int count, char **words) {
    static Job job;
    Selection *everything = selection_new();
    Error error;
    most_elements = count == 3 ? strtoull(words[2], NULL, 10) : 0;
    bool read = count == 3 && job_read(&job, (const char *const *)words + 1, 1, everything,
                                       (JobVisitor){&job.catalog, .on_call = try_call}, &error);
    selection_free(everything);
    return read ? 0 : 2;
}
