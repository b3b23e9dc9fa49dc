#include "replay/search/reshape.h"

#include <cjson/cJSON.h>
#include <inttypes.h>

enum { LOOSE_RANK = 4 };

// The setters for four dimensions take each number as an argument of its own.
static const char *const loose_dims[LOOSE_RANK] = {"n|k", "c", "h", "w"};
static const char *const loose_strides[LOOSE_RANK] = {"nStride", "cStride", "hStride", "wStride"};

typedef struct {
    size_t start, size; // in the call's raw text
    const char *text;
} Replacement;

typedef struct {
    const Call *call;
    const Shapes *shapes;
    VECTOR(Replacement) replacements;
    Arena arena;
    bool failed;
} Rewriting;

static bool read_loose(const Field *block, const char *const *names, Arena *arena,
                       Integers *integers) {
    int64_t *items = ARENA_NEW(arena, int64_t, LOOSE_RANK);
    for (size_t d = 0; d < LOOSE_RANK; d++) {
        if (!field_integer(field_child(block, names[d]), &items[d])) {
            return false;
        }
    }
    *integers = (Integers){items, LOOSE_RANK};
    return true;
}

bool reshape_read_descriptor(const Field *descriptor, Arena *arena, Tensor *tensor) {
    *tensor = (Tensor){0};
    if (!field_integers(field_child(descriptor, "dimA|filterDimA"), arena, &tensor->dims) &&
        !read_loose(descriptor, loose_dims, arena, &tensor->dims)) {
        return false;
    }
    if (!field_integers(field_child(descriptor, "strideA"), arena, &tensor->strides) &&
        !read_loose(descriptor, loose_strides, arena, &tensor->strides)) {
        tensor->strides =
            (Integers){ARENA_NEW(arena, int64_t, tensor->dims.count), tensor->dims.count};
    }
    return tensor->dims.count == tensor->strides.count && tensor->dims.count <= TENSOR_RANK_LIMIT;
}

// `old` lies in the body of `part`.
static void replace(Rewriting *rewriting, const CallPart *part, Slice old, const char *text) {
    const Call *call = rewriting->call;
    Slice body = call_part_body(call, part);
    // A damaged record may have a block, which has no value, where a number should be.
    const char *copy = old.size > 0 ? slice_find_slice(text_slice(&call->raw), body) : NULL;
    rewriting->failed |= copy == NULL;
    if (copy != NULL) {
        size_t start = (size_t)(copy - call->raw.data) + (size_t)(old.data - body.data);
        VECTOR_PUSH(&rewriting->replacements, ((Replacement){start, old.size, text}));
    }
}

static void replace_number(Rewriting *rewriting, const Field *field, int64_t number) {
    if (field != NULL) {
        replace(rewriting, &rewriting->call->parts.items[0], field->value,
                arena_printf(&rewriting->arena, "%" PRId64, number));
    }
}

static void replace_integers(Rewriting *rewriting, const Field *block, const char *name,
                             const char *const *loose_names, Integers integers) {
    const Field *array = field_child(block, name);
    for (size_t d = 0; array == NULL && integers.count == LOOSE_RANK && d < LOOSE_RANK; d++) {
        replace_number(rewriting, field_child(block, loose_names[d]), integers.items[d]);
    }
    if (array != NULL) {
        Text text = {0};
        integers_format(&text, integers, ",");
        replace(rewriting, &rewriting->call->parts.items[0], array->value,
                arena_printf(&rewriting->arena, "[%s]", text_string(&text)));
        text_free(&text);
    }
}

static void resize_block(Rewriting *rewriting, const Field *block, const ShapedTensor *tensor) {
    Tensor resized = shapes_resize(rewriting->shapes, tensor, &rewriting->arena);
    replace_integers(rewriting, block, "dimA|filterDimA", loose_dims, resized.dims);
    replace_integers(rewriting, block, "strideA", loose_strides, resized.strides);
}

static void resize_tree(Rewriting *rewriting, const Field *block) {
    int64_t uid = 0;
    const ShapedTensor *tensor = field_integer(field_child(block, "uid"), &uid)
                                     ? shapes_find_uid(rewriting->shapes, uid)
                                     : NULL;
    if (tensor != NULL) {
        resize_block(rewriting, block, tensor);
    }
    FOR_EACH_FIELD (child, block) {
        resize_tree(rewriting, child);
    }
}

static void set_numbers(cJSON *array, Integers integers) {
    size_t index = 0;
    for (cJSON *item = array != NULL ? array->child : NULL; item != NULL && index < integers.count;
         item = item->next) {
        cJSON_SetNumberHelper(item, (double)integers.items[index++]);
    }
}

static void resize_json_tensor(Rewriting *rewriting, const cJSON *object) {
    const cJSON *name =
        cJSON_GetObjectItem(object, cJSON_HasObjectItem(object, "name") ? "name" : "uid");
    Slice digits = slice_of(cJSON_IsString(name) ? name->valuestring : "");
    int64_t uid = cJSON_IsNumber(name) ? name->valueint : 0;
    slice_take_signed(&digits, &uid);
    const ShapedTensor *tensor = shapes_find_uid(rewriting->shapes, uid);
    rewriting->failed |= tensor == NULL;
    if (tensor != NULL) {
        Tensor resized = shapes_resize(rewriting->shapes, tensor, &rewriting->arena);
        set_numbers(cJSON_GetObjectItem(object, "dim"), resized.dims);
        set_numbers(cJSON_GetObjectItem(object, "stride"), resized.strides);
    }
}

static void resize_json(Rewriting *rewriting) {
    Slice json = call_graph_json(rewriting->call, &rewriting->arena);
    cJSON *document = json.size > 0 ? cJSON_ParseWithLength(json.data, json.size) : NULL;
    if (document == NULL) {
        return;
    }
    const cJSON *tensor = NULL;
    cJSON_ArrayForEach (
        tensor, cJSON_GetObjectItem(cJSON_GetObjectItem(document, "operationGraph"), "tensors")) {
        resize_json_tensor(rewriting, tensor);
    }
    char *printed = cJSON_PrintUnformatted(document);
    replace(rewriting, call_last_part(rewriting->call, PART_NESTED, "GraphVisualize"), json,
            arena_copy(&rewriting->arena, slice_of(printed)));
    cJSON_free(printed);
    cJSON_Delete(document);
}

static int by_start(const void *one, const void *other) {
    size_t a = ((const Replacement *)one)->start;
    size_t b = ((const Replacement *)other)->start;
    return (a > b) - (a < b);
}

bool reshape_call(const Call *call, const Shapes *shapes, Text *text) {
    Rewriting rewriting = {call, .shapes = shapes};
    if (shapes->of_graph) {
        resize_tree(&rewriting, shapes->arguments);
        resize_json(&rewriting);
    }
    for (size_t t = 0; !shapes->of_graph && t < shapes->tensors.count; t++) {
        resize_block(&rewriting, shapes->tensors.items[t].descriptor, &shapes->tensors.items[t]);
    }
    if (!shapes->of_graph && shapes->groups > 0) {
        replace_number(&rewriting, field_at(shapes->arguments, "convDesc.groupCount"),
                       shapes_size(shapes, shapes->groups - 1));
    }
    bool rewritten = !rewriting.failed && rewriting.replacements.count > 0;
    if (rewritten) {
        qsort(rewriting.replacements.items, rewriting.replacements.count, sizeof(Replacement),
              by_start);
        size_t done = 0;
        for (size_t i = 0; i < rewriting.replacements.count; i++) {
            const Replacement *replacement = &rewriting.replacements.items[i];

            text_append(text, (Slice){call->raw.data + done, replacement->start - done});
            text_add(text, replacement->text);
            done = replacement->start + replacement->size;
        }
        text_append(text, slice_skip(text_slice(&call->raw), done));
    }
    VECTOR_FREE(&rewriting.replacements);
    arena_free(&rewriting.arena);
    return rewritten;
}
