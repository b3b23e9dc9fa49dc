#include "model/sources/source_graph.h"

#include <float.h>
#include <inttypes.h>

#include "base/pattern.h"
#include "model/values/edit.h"

GraphBuilder source_graph_begin(Arena *arena, Error *error) {
    Graph *graph = ARENA_NEW(arena, Graph, 1);
    graph->from_json = true; // nothing is left out, as it may be from a text tree
    return (GraphBuilder){.graph = graph, .arena = arena, .error = error};
}

GraphNode *source_add_node(GraphBuilder *builder, const char *name) {
    const char *type = arena_printf(builder->arena, "CUDNN_BACKEND_OPERATION_%s_DESCRIPTOR", name);
    return graph_add_node(builder, slice_of(type), (Nesting){0});
}

bool node_set(const GraphNode *node, const char *name, GraphValue value) {
    AttributeSet named = api_attributes_named(node->row, FORM_JSON, slice_of(name));
    value.present = true;
    for (AttributeSet rest = named; rest != 0; rest &= rest - 1) {
        node->values[attribute_set_first(rest)] = value;
    }
    return named != 0;
}

bool node_set_tensor(const GraphNode *node, const char *name, const GraphTensor *tensor) {
    AttributeSet named = api_attributes_named(node->row, FORM_JSON, slice_of(name));
    return named != 0 &&
           attribute_holds_tensors(&node->row->attributes[attribute_set_first(named)]) &&
           node_set(node, name, (GraphValue){.integers = {&tensor->uid, 1}});
}

void node_set_convolution(const GraphNode *node, const ConvolutionSettings *settings) {
    node_set(node, "mathPrec", (GraphValue){.integer = settings->compute_type});
    node_set(node, "mode", (GraphValue){.integer = settings->mode});
    node_set(node, "pad_lower", (GraphValue){.integers = settings->lower_pad});
    node_set(node, "pad_upper", (GraphValue){.integers = settings->upper_pad});
    node_set(node, "stride", (GraphValue){.integers = settings->stride});
    node_set(node, "dilation", (GraphValue){.integers = settings->dilation});
    node_set(node, "alpha", (GraphValue){.real = 1});
    node_set(node, "beta", (GraphValue){.real = 0});
}

void node_set_pointwise(const GraphNode *node, int64_t mode, int64_t compute_type) {
    node_set(node, "pointwiseMode", (GraphValue){.integer = mode});
    node_set(node, "mathPrec", (GraphValue){.integer = compute_type});
    node_set(node, "alpha1", (GraphValue){.real = 1});
    node_set(node, "alpha2", (GraphValue){.real = 1});
    switch (mode) {
    case API_POINTWISE_RELU_FWD:
    case API_POINTWISE_RELU_BWD:
        node_set(node, "lowerClip", (GraphValue){.real = 0});
        node_set(node, "lowerClipSlope", (GraphValue){.real = 0});
        node_set(node, "upperClip",
                 (GraphValue){.real = compute_type == API_DATA_FLOAT ? FLT_MAX : DBL_MAX});
        break;
    case API_POINTWISE_ELU_FWD:
    case API_POINTWISE_ELU_BWD:
        node_set(node, "alpha", (GraphValue){.real = 1});
        break;
    case API_POINTWISE_SOFTPLUS_FWD:
    case API_POINTWISE_SOFTPLUS_BWD:
    case API_POINTWISE_SWISH_FWD:
    case API_POINTWISE_SWISH_BWD:
        node_set(node, "beta", (GraphValue){.real = 1});
        break;
    default:
        break;
    }
}

Integers packed_strides(Integers dims, bool channels_last, Arena *arena) {
    int64_t *strides = ARENA_NEW(arena, int64_t, dims.count);
    int64_t next = 1;
    for (size_t i = 0; i < dims.count; i++) {
        size_t axis = dims.count - 1 - i;
        if (channels_last && axis > 0) {
            axis = i == 0 ? 1 : axis + 1;
        }
        strides[axis] = next;
        next = __builtin_mul_overflow(next, dims.items[axis], &next) ? -1 : next;
    }
    return (Integers){strides, dims.count};
}

static GraphTensor *add_tensor(GraphBuilder *builder, int64_t uid, Tensor shape, bool is_virtual) {
    enum { FRAMEWORK_ALIGNMENT = 32 };
    GraphTensor tensor = GRAPH_TENSOR_DEFAULTS;
    tensor.uid = uid;
    tensor.shape = shape;
    tensor.is_virtual = is_virtual;
    tensor.alignment = FRAMEWORK_ALIGNMENT;
    return graph_add_tensor(builder, &tensor);
}

static const GraphNode *add_pointwise(GraphBuilder *builder, int64_t mode, const GraphTensor *x,
                                      const GraphTensor *b, const GraphTensor *y) {
    const GraphNode *node = source_add_node(builder, "POINTWISE");
    node_set_pointwise(node, mode, x->shape.type->id);
    node_set_tensor(node, "X", x);
    node_set_tensor(node, "Y", y);
    if (b != NULL) {
        node_set_tensor(node, "B", b);
    }
    return node;
}

// Adds what follows the convolution, whose result is `sums`.
static void add_fusion(GraphBuilder *builder, const FrameworkConvolution *convolution,
                       const GraphTensor *sums, const GraphTensor *y) {
    Slice activation = convolution->activation;
    bool activates = activation.size > 0 && !slice_is(activation, "None");
    int64_t *sizes = ARENA_NEW(builder->arena, int64_t, y->shape.dims.count);
    for (size_t i = 0; i < y->shape.dims.count; i++) {
        sizes[i] = i == 1 ? y->shape.dims.items[1] : 1;
    }
    Integers dims = {sizes, y->shape.dims.count};
    Tensor bias = {convolution->bias_type, dims,
                   packed_strides(dims, y->shape.strides.items[1] == 1, builder->arena)};
    const GraphTensor *with_z = add_tensor(builder, 'A', sums->shape, true);
    const GraphNode *node = add_pointwise(builder, API_POINTWISE_ADD, sums,
                                          add_tensor(builder, 'z', y->shape, false), with_z);
    node_set(node, "alpha1", (GraphValue){.real = convolution->scale});
    node_set(node, "alpha2", (GraphValue){.real = convolution->side_scale});
    const GraphTensor *with_bias = activates ? add_tensor(builder, 'B', sums->shape, true) : y;
    add_pointwise(builder, API_POINTWISE_ADD, with_z, add_tensor(builder, 'b', bias, false),
                  with_bias);
    if (!activates) {
        return;
    }
    node = add_pointwise(
        builder, slice_is(activation, "Elu") ? API_POINTWISE_ELU_FWD : API_POINTWISE_RELU_FWD,
        with_bias, NULL, y);
    if (slice_is(activation, "Relu6")) {
        node_set(node, "upperClip", (GraphValue){.real = 6});
    } else if (slice_is(activation, "LeakyRelu")) {
        node_set(node, "lowerClipSlope", (GraphValue){.real = convolution->leak});
    }
}

const Graph *framework_convolution_graph(const FrameworkConvolution *convolution, Arena *arena,
                                         Error *error) {
    static const struct {
        const char *operation, *x, *w, *y;
    } directions[] = {{"CONVOLUTION_FORWARD", "X", "W", "Y"},
                      {"CONVOLUTION_BACKWARD_DATA", "dX", "W", "dY"},
                      {"CONVOLUTION_BACKWARD_FILTER", "X", "dW", "dY"}};
    bool is_fused = convolution->bias_type != NULL;
    if (is_fused && convolution->activation.size > 0 &&
        !slice_is_any(convolution->activation, "None|Relu|Relu6|LeakyRelu|Elu")) {
        error_format(error, "cudnnlog does not know its activation");
        return NULL;
    }
    int type = convolution->x.type->id;
    int real_type = type == API_DATA_DOUBLE ? API_DATA_DOUBLE : API_DATA_FLOAT;
    ConvolutionSettings settings = convolution->settings;
    settings.compute_type = type == API_DATA_INT8 ? API_DATA_INT32 : real_type;

    GraphBuilder builder = source_graph_begin(arena, error);
    const GraphNode *node = source_add_node(&builder, directions[convolution->direction].operation);
    node_set_convolution(node, &settings);
    node_set_tensor(node, directions[convolution->direction].x,
                    add_tensor(&builder, 'x', convolution->x, false));
    node_set_tensor(node, directions[convolution->direction].w,
                    add_tensor(&builder, 'w', convolution->w, false));
    const GraphTensor *y = add_tensor(&builder, 'y', convolution->y, false);
    Tensor unrounded = {api_data_type(real_type), y->shape.dims, y->shape.strides};
    const GraphTensor *sums = is_fused ? add_tensor(&builder, 'C', unrounded, true) : y;
    node_set_tensor(node, directions[convolution->direction].y, sums);
    if (is_fused) {
        add_fusion(&builder, convolution, sums, y);
    }
    return builder.graph;
}

bool engine_of_tag(Slice text, Arena *arena, Engine *engine) {
    Slice tag;
    *engine = (Engine){0};
    if (!pattern_capture("eng(\\d{1,9}(?:[{,_]k\\d{1,4}=-?\\d{1,9})*)", text, &tag)) {
        return false;
    }
    engine->known = slice_take_signed(&tag, &engine->index);
    while (engine->knob_count < GRAPH_KNOB_LIMIT && slice_take_until(&tag, "k", &(Slice){0})) {
        int64_t type = 0;
        Knob *knob = &engine->knobs[engine->knob_count++];
        slice_take_signed(&tag, &type);
        slice_take(&tag, "=");
        slice_take_signed(&tag, &knob->value);
        knob->name = api_enumerator(slice_of("cudnnBackendKnobType_t"), type);
        knob->name = knob->name != NULL ? knob->name : arena_printf(arena, "k%" PRId64, type);
    }
    return true;
}

static uint64_t hash_engine(uint64_t hash, const Engine *engine) {
    hash = hash_number(hash + engine->known, (uint64_t)engine->index);
    for (const Knob *knob = engine->knobs; knob < engine->knobs + engine->knob_count; knob++) {
        hash = hash_number(hash_slice(hash, slice_of(knob->name)), (uint64_t)knob->value);
    }
    return hash;
}

// These arguments are what `dump` shows of the graph.
static void add_shapes(const Edit *call, const Graph *graph) {
    Edit shapes = edit_add_block(call, "tensors", "");
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const GraphTensor *tensor = graph->tensors[t];
        Edit shape = edit_add_block(&shapes, arena_printf(call->arena, "Uid=%" PRId64, tensor->uid),
                                    "cudnnTensorDescriptor_t");
        if (tensor->shape.type != NULL) {
            edit_set_enum(&shape, "dataType", "cudnnDataType_t", tensor->shape.type->id);
        }
        edit_set_integers(&shape, "dimA", tensor->shape.dims);
        edit_set_integers(&shape, "strideA", tensor->shape.strides);
        edit_finish_in_order(&shape);
    }
    edit_finish_in_order(&shapes);
}

const GivenValues *source_execution(CallValues values, const Engine *engine, uint64_t hash,
                                    Arena *arena) {
    enum { ADDRESS_SHIFT = 40 };
    Graph *graph = ARENA_NEW(arena, Graph, 1);
    *graph = *values.graph;
    int64_t sm_count = graph->engine.sm_count;
    graph->engine = engine != NULL ? *engine : (Engine){0};
    graph->engine.sm_count = sm_count;
    LoggedAddress *addresses = ARENA_NEW(arena, LoggedAddress, graph->tensor_count);
    VariantPack pack = {.tensors = ARENA_NEW(arena, BoundTensor, graph->tensor_count)};
    for (size_t t = 0; t < graph->tensor_count; t++) {
        if (!graph->tensors[t]->is_virtual && !graph->tensors[t]->is_constant) {
            Edit entry = edit_begin(arena, NULL, NULL);
            addresses[pack.count].value = (uint64_t)(pack.count + 1) << ADDRESS_SHIFT;
            edit_set_pointer(&entry, "data", addresses[pack.count].value, (int)pack.count);
            pack.tensors[pack.count++] = (BoundTensor){graph->tensors[t]->uid, entry.block->first};
        }
    }
    Edit call = edit_begin(arena, NULL, NULL);
    add_shapes(&call, graph);
    values.arguments = call.block;
    values.graph = graph;
    values.graph_is_whole = true;
    values.engine = &graph->engine;
    values.pack = pack;
    values.descriptor_type = -1;
    CallValues *kept = ARENA_NEW(arena, CallValues, 1);
    *kept = values;
    GivenValues *given = ARENA_NEW(arena, GivenValues, 1);
    *given =
        (GivenValues){call.block, kept, hash_engine(hash, kept->engine), addresses, pack.count};
    return given;
}
