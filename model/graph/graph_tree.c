#include "model/graph/graph_tree.h"

#include <stdio.h>

#include "model/graph/graph_builder.h"

typedef struct {
    GraphBuilder builder;
    TreeDetail detail;
} TreeReader;

static void format_value(Text *text, const Field *field) {
    if (field->kind == FIELD_ADDRESS || field->kind == FIELD_STREAM) {
        text_add(text, field_is_null(field) ? "null" : "an address"); // which differs between runs
    } else if (field->kind != FIELD_BLOCK) {
        text_append(text, field->value);
    } else {
        text_add(text, "{");
        FOR_EACH_FIELD (child, field) {
            text_printf(text, "%s%.*s: ", child != field->first ? ", " : "",
                        SLICE_ARGS(child->name));
            format_value(text, child);
        }
        text_add(text, "}");
    }
}

// A line without a name is an item of a list, or damage, which is reported elsewhere.
static bool is_loose_text(const Field *field) {
    return field != NULL && field->kind == FIELD_TEXT && field->name.size == 0;
}

static void add_unknown(Arena *arena, const UnknownAttribute **list, const Field *field) {
    if (is_loose_text(field)) {
        return;
    }
    Text value = {0};
    format_value(&value, field);
    for (const Field *item = field->next; is_loose_text(item); item = item->next) {
        text_append(&value, item->value);
    }
    unknown_attribute_add(list, arena, field->name.size > 0 ? field->name : field->type,
                          text_slice(&value), false);
    text_free(&value);
}

static bool is_true(const Field *field) {
    int64_t flag = 0;
    return field_integer(field, &flag) && flag != 0;
}

enum {
    TENSOR_TYPE,
    TENSOR_RANK,
    TENSOR_DIMS,
    TENSOR_STRIDES,
    TENSOR_UID,
    TENSOR_ALIGNMENT,
    TENSOR_IS_VIRTUAL,
    TENSOR_IS_BY_VALUE,
    TENSOR_IS_RAGGED,
    TENSOR_RAGGED_MULTIPLIER,
    TENSOR_RAGGED_OFFSETS,
    TENSOR_VALUE,
    TENSOR_VECTOR_COUNT,
    TENSOR_VECTOR_DIMENSION,
    TENSOR_DATA_TYPE,
    TENSOR_UNKNOWN,
};

static const Slice tensor_names[] = {
    [TENSOR_TYPE] = NAME("type"),
    [TENSOR_RANK] = NAME("nbDims"),
    [TENSOR_DIMS] = NAME("dimA"),
    [TENSOR_STRIDES] = NAME("strideA"),
    [TENSOR_UID] = NAME("uid"),
    [TENSOR_ALIGNMENT] = NAME("alignmentInBytes"),
    [TENSOR_IS_VIRTUAL] = NAME("isVirtual"),
    [TENSOR_IS_BY_VALUE] = NAME("isByVal"),
    [TENSOR_IS_RAGGED] = NAME("isRagged"),
    [TENSOR_RAGGED_MULTIPLIER] = NAME("raggedOffsetMultiplier"),
    [TENSOR_RAGGED_OFFSETS] = NAME("raggedOffsetDesc"),
    [TENSOR_VALUE] = NAME("value"),
    [TENSOR_VECTOR_COUNT] = NAME("vectCount"),
    [TENSOR_VECTOR_DIMENSION] = NAME("vectDim"),
    [TENSOR_DATA_TYPE] = NAME("dataType"),
};

// The first field of a tensor's block with each name, found in one pass.
typedef struct {
    const Field *named[TENSOR_UNKNOWN + 1];
} TensorFields;

static TensorFields find_tensor_fields(const Field *block) {
    TensorFields fields = {0};
    FOR_EACH_FIELD (field, block) {
        const Field **place = &fields.named[name_index(field->name, tensor_names, TENSOR_UNKNOWN)];
        *place = *place != NULL ? *place : field;
    }
    return fields;
}

// An optional tensor that was not given prints as null, or as a tensor without dimensions.
static bool is_unset_tensor(const Field *block, const TensorFields *fields) {
    if (block->kind != FIELD_BLOCK) {
        return field_is_null(block);
    }
    const Field *rank = fields->named[TENSOR_RANK];
    return rank != NULL && (slice_is(rank->value, "0") || slice_starts_with(rank->value, "-"));
}

static bool read_optional_tensor(TreeReader *reader, const Field *block, GraphTensor **tensor);

static bool read_shape(const Field *descriptor, Arena *arena, Tensor *tensor) {
    int64_t type = 0;
    if (!field_integer(field_child(descriptor, "dataType|type"), &type) ||
        !field_integers(field_child(descriptor, "dimA"), arena, &tensor->dims) ||
        !field_integers(field_child(descriptor, "strideA"), arena, &tensor->strides)) {
        return false;
    }
    tensor->type = api_data_type(type);
    return tensor->dims.count <= TENSOR_RANK_LIMIT && tensor->strides.count == tensor->dims.count;
}

static bool read_layout(TreeReader *reader, const Field *block, const TensorFields *fields,
                        GraphTensor *tensor) {
    tensor->is_virtual = is_true(fields->named[TENSOR_IS_VIRTUAL]);
    tensor->by_value = is_true(fields->named[TENSOR_IS_BY_VALUE]);
    field_integer(fields->named[TENSOR_VECTOR_COUNT], &tensor->vector_count);
    field_integer(fields->named[TENSOR_VECTOR_DIMENSION], &tensor->vector_dimension);
    field_integer(fields->named[TENSOR_RAGGED_MULTIPLIER], &tensor->ragged_multiplier);
    return read_shape(block, reader->builder.arena, &tensor->shape) &&
           field_integer(fields->named[TENSOR_ALIGNMENT], &tensor->alignment);
}

// The tree repeats a tensor wherever it is used. Returns the graph's tensor with that uid, or NULL.
static GraphTensor *read_tensor(TreeReader *reader, const Field *block,
                                const TensorFields *fields) {
    GraphBuilder *builder = &reader->builder;
    GraphTensor read = GRAPH_TENSOR_DEFAULTS;
    bool has_uid = field_integer(fields->named[TENSOR_UID], &read.uid);
    GraphTensor *tensor = has_uid ? graph_tensor(builder->graph, read.uid) : NULL;
    if (tensor == NULL) {
        GraphTensor *offsets = NULL;
        if (!has_uid ||
            (reader->detail == TREE_WHOLE && !read_layout(reader, block, fields, &read))) {
            error_format(builder->error, "the tensor %.*s of its graph cannot be read",
                         SLICE_ARGS(block->name));
            return NULL;
        }
        read.has_value = field_real(fields->named[TENSOR_VALUE], &read.value);
        tensor = graph_add_tensor(builder, &read);
        if (tensor == NULL ||
            !read_optional_tensor(reader, fields->named[TENSOR_RAGGED_OFFSETS], &offsets)) {
            return NULL;
        }
        tensor->ragged_offsets = offsets;
    }
    for (const Field *field = fields->named[TENSOR_UNKNOWN]; field != NULL; field = field->next) {
        if (name_index(field->name, tensor_names, TENSOR_UNKNOWN) == TENSOR_UNKNOWN) {
            add_unknown(builder->arena, &tensor->unknown, field);
        }
    }
    return tensor;
}

// Leaves `tensor` alone if the block is absent or unset.
static bool read_optional_tensor(TreeReader *reader, const Field *block, GraphTensor **tensor) {
    TensorFields fields = find_tensor_fields(block);
    if (block == NULL || is_unset_tensor(block, &fields)) {
        return true;
    }
    *tensor = read_tensor(reader, block, &fields);
    return *tensor != NULL;
}

// Reads `first` and, for a list, the later fields with the same name.
static bool read_tensors(TreeReader *reader, const Field *first, bool is_list, GraphValue *value) {
    size_t most = 0;
    for (const Field *field = first; field != NULL; field = is_list ? field->next : NULL) {
        most++;
    }
    int64_t *uids = ARENA_NEW(reader->builder.arena, int64_t, most);
    size_t count = 0;
    for (const Field *field = first; field != NULL; field = is_list ? field->next : NULL) {
        GraphTensor *tensor = NULL;
        if (slice_same(field->name, first->name) && !read_optional_tensor(reader, field, &tensor)) {
            return false;
        }
        if (tensor != NULL) {
            uids[count++] = tensor->uid;
        }
    }
    *value = (GraphValue){.present = count > 0, .integers = {uids, count}};
    return true;
}

// Transposes and slices print "name: [", and then each item and the "]" on lines of their own.
static bool read_integers(const Field *field, Arena *arena, Integers *integers) {
    if (!slice_is(field->value, "[")) {
        return field_integers(field, arena, integers);
    }
    Text list = {0};
    text_add(&list, "[");
    for (const Field *item = field->next; is_loose_text(item); item = item->next) {
        text_append(&list, item->value);
    }
    bool read = field_integers(&(Field){.value = text_slice(&list)}, arena, integers);
    text_free(&list);
    return read;
}

static bool read_operations(TreeReader *reader, const Field *operation_graph, Nesting nesting);
static bool read_node(TreeReader *reader, const Field *block, Nesting nesting);

// An operation that was not given prints in full, with every tensor unset.
static bool is_unset_operation(const Field *block) {
    FOR_EACH_FIELD (field, block) {
        TensorFields fields = find_tensor_fields(field);
        if (field->kind == FIELD_BLOCK && !is_unset_tensor(field, &fields)) {
            return false;
        }
    }
    return true;
}

static bool read_nested(TreeReader *reader, const Field *field, const ApiAttribute *attribute,
                        int parent, GraphValue *value) {
    size_t before = reader->builder.graph->node_count;
    Nesting nesting = {parent, attribute->id};
    bool read = attribute->nests == NESTS_GRAPH
                    ? read_operations(reader, field, nesting)
                    : is_unset_operation(field) || read_node(reader, field, nesting);
    value->integer = (int64_t)(reader->builder.graph->node_count - before);
    value->present = value->integer > 0;
    return read;
}

static bool read_attribute(TreeReader *reader, const Field *field, const GraphNode *node,
                           size_t index) {
    const ApiAttribute *attribute = &node->row->attributes[index];
    GraphValue *value = &node->values[index];
    if (attribute_holds_tensors(attribute)) {
        return read_tensors(reader, field, attribute->kind == ATTRIBUTE_TENSORS, value);
    }
    if (attribute->nests != NESTS_NOTHING) {
        return read_nested(reader, field, attribute, node->number, value);
    }
    if (reader->detail == TREE_OUTLINE && attribute->json != NULL &&
        attribute->id != API_ATTR_POINTWISE_MODE) {
        return true;
    }
    value->present = attribute->kind == ATTRIBUTE_INTEGER ? field_integer(field, &value->integer)
                     : attribute->kind == ATTRIBUTE_REAL
                         ? field_real(field, &value->real)
                         : read_integers(field, reader->builder.arena, &value->integers);
    return value->present ||
           FAIL(reader->builder.error, "%.*s in its graph cannot be read", SLICE_ARGS(field->name));
}

static AttributeSet attributes_of(const ApiOperation *row, LoggedForm form, const Field *field,
                                  size_t position) {
    if (row == NULL) {
        return 0;
    }
    AttributeSet named = api_attributes_named(row, form, field->name);
    if (named != 0) {
        return named;
    }
    char name[24];
    snprintf(name, sizeof name, "#%zu", position);
    return api_attributes_named(row, form, slice_of(name));
}

// Reads the fields of an operation's block, or of its inner descriptor's.
static bool read_attributes(TreeReader *reader, const Field *block, LoggedForm form,
                            GraphNode *node) {
    const ApiOperation *row = node->row;
    AttributeSet seen = 0;
    size_t position = 0;
    FOR_EACH_FIELD (field, block) {
        bool is_inner = form == FORM_TREE && row != NULL && row->inner_tree != NULL &&
                        slice_is(field->name, row->inner_tree);
        AttributeSet named = is_inner ? 0 : attributes_of(row, form, field, position);
        position++;
        if (is_inner && !read_attributes(reader, field, FORM_INNER_TREE, node)) {
            return false;
        }
        if (!is_inner && named == 0 && !operation_derives(row, field->name)) {
            add_unknown(reader->builder.arena, &node->unknown, field);
        }
        for (AttributeSet left = named & ~seen; left != 0; left &= left - 1) {
            if (!read_attribute(reader, field, node, attribute_set_first(left))) {
                return false;
            }
        }
        seen |= named;
    }
    return true;
}

static bool read_node(TreeReader *reader, const Field *block, Nesting nesting) {
    size_t place = reader->builder.graph->node_count;
    const GraphNode *added = graph_add_node(&reader->builder, block->type, nesting);
    if (added == NULL) {
        return false;
    }
    GraphNode node = *added; // a copy, since nested nodes move the array
    bool read = read_attributes(reader, block, FORM_TREE, &node);
    reader->builder.graph->nodes[place] = node;
    return read;
}

static bool read_operations(TreeReader *reader, const Field *operation_graph, Nesting nesting) {
    FOR_EACH_FIELD (field, operation_graph) {
        if (!slice_starts_with(field->type, "CUDNN_BACKEND_OPERATION_") &&
            !slice_is(field->name, "operation")) {
            add_unknown(reader->builder.arena, &reader->builder.graph->unknown, field);
        } else if (field->kind != FIELD_BLOCK) {
            return FAIL(reader->builder.error, "this cuDNN does not log the contents of its %.*s",
                        SLICE_ARGS(field->type));
        } else if (!read_node(reader, field, nesting)) {
            return false;
        }
    }
    return true;
}

bool graph_read_tree(const Field *operation_graph, TreeDetail detail, Arena *arena, Graph *graph,
                     Error *error) {
    TreeReader reader = {{.graph = graph, .arena = arena, .error = error}, detail};
    size_t operations = 0;
    FOR_EACH_FIELD (field, operation_graph) {
        operations++;
    }
    graph_reserve(&reader.builder, operations, 3 * operations);
    return read_operations(&reader, operation_graph, (Nesting){0}) &&
           (graph->node_count > 0 || FAIL(error, "its record does not hold the operation graph"));
}

bool graph_read_piece(const Field *descriptor, Arena *arena, Graph *graph, Error *error) {
    TreeReader reader = {{.graph = graph, .arena = arena, .error = error}, TREE_WHOLE};
    // So that `nodes` is not NULL in a graph of one tensor, where a loop would add 0 to it.
    graph_reserve(&reader.builder, 1, 1);
    if (slice_is(descriptor->type, "CUDNN_BACKEND_TENSOR_DESCRIPTOR")) {
        TensorFields fields = find_tensor_fields(descriptor);
        return read_tensor(&reader, descriptor, &fields) != NULL;
    }
    if (slice_starts_with(descriptor->type, "CUDNN_BACKEND_OPERATION_")) {
        return read_node(&reader, descriptor, (Nesting){0});
    }
    return FAIL(error, "a %.*s is not rebuilt on its own", SLICE_ARGS(descriptor->type));
}

static void read_knobs(const Field *block, Arena *arena, Engine *engine) {
    engine->knob_count = 0;
    FOR_EACH_FIELD (field, block) {
        int64_t value = 0;
        if (field_integer(field, &value) && engine->knob_count < GRAPH_KNOB_LIMIT) {
            engine->knobs[engine->knob_count++] = (Knob){arena_copy(arena, field->name), value};
        } else {
            add_unknown(arena, &engine->unknown, field);
        }
    }
}

void engine_read_wrapper(const Field *block, const char *child, Arena *arena, Engine *engine) {
    FOR_EACH_FIELD (field, block) {
        if (!slice_is(field->name, child)) {
            add_unknown(arena, &engine->unknown, field);
        }
    }
}

void engine_read(const Field *parent, Arena *arena, Engine *engine) {
    // cudnnBackendExecuteInternal has the engine's fields too, among the arguments of the call.
    bool is_engine = parent != NULL && slice_is(parent->type, "CUDNN_BACKEND_ENGINE_DESCRIPTOR");
    FOR_EACH_FIELD (field, is_engine ? parent : NULL) {
        if (!slice_is_any(field->name, "opGraph|engine_id|knobDesc|numericalNotes|behaviorNotes|"
                                       "deviceProp|target_sm_count")) {
            add_unknown(arena, &engine->unknown, field);
        }
    }
    if (!field_integer(field_child(parent, "engine_id"), &engine->index) || engine->index < 0) {
        return;
    }
    engine->known = true;
    field_integer(field_child(parent, "target_sm_count"), &engine->sm_count);
    read_knobs(field_child(parent, "knobDesc"), arena, engine);
    const Field *notes = field_child(parent, "numericalNotes");
    if (notes != NULL) {
        int64_t noted = 0;
        field_integer(field_child(notes, "CUDNN_NUMERICAL_NOTE_TENSOR_CORE"), &noted);
        engine->tensor_cores = noted ? TENSOR_CORES_YES : TENSOR_CORES_NO;
        engine->reduces_precision =
            field_child(notes, "CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION") != NULL;
        engine->nondeterministic =
            field_child(notes, "CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC") != NULL;
    }
}
