#include "replay/plan/recipe_data.h"

#include "replay/data/library.h"
#include "replay/data/scales.h"

static DataInput legacy_input(const Recipe *recipe, size_t index) {
    const Buffer *buffer = &recipe->buffers[index];
    DataInput input = {index, buffer->name,
                       .type = buffer->shape.type != NULL ? buffer->shape.type : buffer->fill.data};
    if (input.type != NULL && input.type->id == input.type->lane) {
        input.shape = buffer->shape;
    }
    return input;
}

static DataInput graph_input(const Recipe *recipe, size_t index, const GraphTensor *tensor,
                             Arena *arena) {
    DataInput input = {index, recipe->buffers[index].name, tensor, .type = tensor->shape.type};
    if (tensor->vector_count <= 1 && tensor->reordering == 0) {
        input.shape = tensor->shape;
    }
    // A ragged tensor has room for full sequences, whatever its first stride says.
    if (tensor->ragged_offsets != NULL && input.shape.dims.count > 0 &&
        input.shape.dims.items[0] > 0) {
        int64_t *strides = ARENA_NEW(arena, int64_t, input.shape.dims.count);
        memcpy(strides, input.shape.strides.items, input.shape.dims.count * sizeof *strides);
        strides[0] = (int64_t)(recipe->buffers[index].bytes / (uint64_t)input.shape.dims.items[0] *
                               8 / input.type->bits);
        input.shape.strides.items = strides;
    }
    return input;
}

static bool is_filled(const Buffer *buffer) {
    return buffer->fill.kind != FILL_NOTHING && !buffer->is_null && buffer->bytes > 0;
}

static size_t list_inputs(const Graph *graph, const Recipe *recipe, Arena *arena,
                          DataInput *inputs) {
    size_t count = 0;
    for (size_t i = 0; graph == NULL && i < recipe->buffer_count; i++) {
        if (is_filled(&recipe->buffers[i])) {
            inputs[count++] = legacy_input(recipe, i);
        }
    }
    for (size_t i = 0; graph != NULL && i < recipe->pack_count; i++) {
        const PackEntry *entry = &recipe->pack[i];
        if (entry->buffer != NO_INDEX && is_filled(&recipe->buffers[entry->buffer])) {
            inputs[count++] =
                graph_input(recipe, (size_t)entry->buffer, graph_tensor(graph, entry->uid), arena);
        }
    }
    return count;
}

static void scale_usual_data(const DataRequest *request, Recipe *recipe) {
    const CallValues *values = &request->computation->values;
    for (size_t i = 0; i < request->input_count; i++) {
        const DataInput *input = &request->inputs[i];
        Fill *fill = &recipe->buffers[input->buffer].fill;
        double number = 0;
        if (attention_device_scalar(values, input->tensor, &number)) {
            *fill = fill_with_number(input->type, number);
        } else if (input->tensor == NULL &&
                   slice_is_any(slice_of(input->name), "weightSpace|w|weights")) {
            fill->factor = weight_factor(values);
        }
    }
}

void recipe_choose_data(RecipeStore *store, const Computation *computation, Recipe *recipe) {
    if (recipe == NULL || recipe->skip_reason != NULL) {
        return;
    }
    const Graph *graph =
        recipe->function->reissue == REISSUE_GRAPH ? computation->values.graph : NULL;
    DataInput *inputs = ARENA_NEW(&store->scratch, DataInput, recipe->buffer_count);
    DataRequest request = {computation, recipe->function, inputs,
                           list_inputs(graph, recipe, &store->scratch, inputs),
                           .arena = &store->lasting};
    scale_usual_data(&request, recipe);
    data_choose(&request);
    recipe->replacements = request.chosen;
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        recipe->buffers[i].fill = recipe_fill(recipe, i, DATA_MILD);
    }
    // The derived recipes are still being built, though their pointers are constant.
    recipe_choose_data(store, computation, (Recipe *)recipe->forward);
    recipe_choose_data(store, computation, (Recipe *)recipe->translation);
}

bool recipe_suits(const Recipe *recipe, DataSet set) {
    const Replacement *replacement = recipe->replacements;
    while (replacement != NULL && replacement->set != set) {
        replacement = replacement->next;
    }
    return replacement != NULL || set == DATA_MILD ||
           (recipe->forward != NULL && recipe_suits(recipe->forward, set));
}

Fill recipe_fill(const Recipe *recipe, size_t buffer, DataSet set) {
    for (const Replacement *replacement = recipe->replacements; replacement != NULL;
         replacement = replacement->next) {
        if (replacement->set == set && replacement->buffer == buffer) {
            return (Fill){FILL_PATTERN, .pattern = &replacement->pattern};
        }
    }
    return recipe->buffers[buffer].fill;
}

uint64_t name_seed(const char *name) {
    return (uint32_t)hash_slice(0, slice_of(name));
}

uint64_t recipe_buffer_seed(const Recipe *recipe, const Buffer *buffer) {
    const char *name = buffer->name;
    for (const Recipe *earlier = recipe->forward;
         earlier != NULL && earlier->skip_reason == NULL && buffer->address != ADDRESS_NOT_LOGGED;
         earlier = earlier->forward) {
        for (size_t i = 0; i < earlier->buffer_count; i++) {
            name = earlier->buffers[i].address == buffer->address ? earlier->buffers[i].name : name;
        }
    }
    return name_seed(name);
}

Fill recipe_shared_fill(const Recipe *recipe, size_t index, DataSet data) {
    const Buffer *buffer = &recipe->buffers[index];
    Fill fill = recipe_fill(recipe, index, data);
    for (const Recipe *earlier = recipe->forward;
         data != DATA_MILD && earlier != NULL && earlier->skip_reason == NULL;
         earlier = earlier->forward) {
        for (size_t i = 0; i < earlier->buffer_count; i++) {
            const Buffer *other = &earlier->buffers[i];
            if (buffer->role == ROLE_INPUT && other->role == ROLE_INPUT && !other->is_null &&
                other->bytes == buffer->bytes && strcmp(other->name, buffer->name) == 0) {
                fill = recipe_fill(earlier, i, data);
            }
        }
    }
    return fill;
}
