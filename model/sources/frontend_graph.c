#include "model/sources/frontend_graph.h"

#include "model/sources/frontend_attention.h"
#include "model/sources/frontend_shapes.h"

#define NEEDS_BACKEND_LOG "; cuDNN's own log (the backend log, CUDNN_LOGLEVEL_DBG=3) is needed"

typedef struct {
    GraphBuilder builder;
    FrontendTensors tensors;
    const LoggedJson *object; // of the node that is being read
    GraphNode *node;
    const LoggedJson *attention;
    const GraphTensor *bias; // of the attention; cuDNN's operation has no port for it
    const char *obstacle;    // to a replay
} Reader;

static int64_t compute_type_of(const Reader *reader) {
    Slice own = frontend_text(reader->object, "compute_data_type");
    return frontend_constant("CUDNN_DATA_",
                             own.size > 0 && !slice_is(own, "NOT_SET")
                                 ? own
                                 : frontend_text(reader->tensors.context, "compute_data_type"));
}

static void read_convolution(Reader *reader) {
    Arena *arena = reader->builder.arena;
    const LoggedJson *object = reader->object;
    // The first versions have one padding for both sides.
    const LoggedJson *both = frontend_member(object, "padding");
    node_set_convolution(
        reader->node,
        &(ConvolutionSettings){
            frontend_integers(both != NULL ? both : frontend_member(object, "pre_padding"), arena),
            frontend_integers(both != NULL ? both : frontend_member(object, "post_padding"), arena),
            frontend_integers(frontend_member(object, "stride"), arena),
            frontend_integers(frontend_member(object, "dilation"), arena),
            slice_is(frontend_text(object, "math_mode"), "CONVOLUTION") ? API_CONVOLUTION
                                                                        : API_CROSS_CORRELATION,
            compute_type_of(reader)});
}

static void copy_real(const Reader *reader, const char *own_name, const char *name) {
    GraphValue value = {0};
    if (frontend_real(frontend_member(reader->object, own_name), &value.real)) {
        node_set(reader->node, name, value);
    }
}

static void read_matmul(Reader *reader) {
    node_set(reader->node, "mathPrec", (GraphValue){.integer = compute_type_of(reader)});
    copy_real(reader, "padding_value", "paddingValue");
}

static int64_t mode_of(Reader *reader, const char *prefix) {
    int64_t mode = frontend_constant(prefix, frontend_text(reader->object, "mode"));
    if (mode < 0) {
        reader->obstacle = "cudnnlog does not know the mode of one of its operations";
    }
    return mode;
}

static void read_pointwise(Reader *reader) {
    node_set_pointwise(reader->node, mode_of(reader, "CUDNN_POINTWISE_"), compute_type_of(reader));
    copy_real(reader, "relu_lower_clip", "lowerClip");
    copy_real(reader, "relu_upper_clip", "upperClip");
    copy_real(reader, "relu_lower_clip_slope", "lowerClipSlope");
    copy_real(reader, "elu_alpha", "alpha");
    copy_real(reader, "swish_beta", "beta");
    copy_real(reader, "softplus_beta", "beta");
    GraphValue axis = {0};
    if (logged_json_integer(frontend_member(reader->object, "axis"), &axis.integer)) {
        node_set(reader->node, "axis", axis);
    }
}

static void read_reduction(Reader *reader) {
    node_set(reader->node, "mathPrec", (GraphValue){.integer = compute_type_of(reader)});
    node_set(reader->node, "reductionOp",
             (GraphValue){.integer = mode_of(reader, "CUDNN_REDUCE_TENSOR_")});
    if (slice_is(frontend_text(reader->object, "is_deterministic"), "true")) {
        node_set(reader->node, "isDeterministic", (GraphValue){.integer = 1});
    }
}

static void read_norm(Reader *reader) {
    Slice tag = frontend_text(reader->object, "tag");
    int64_t mode = frontend_constant("CUDNN_", slice_without_suffix(tag, "_BPROP"));
    node_set(reader->node, "mode", (GraphValue){.integer = mode >= 0 ? mode : API_BATCH_NORM});
    int64_t phase =
        frontend_constant("CUDNN_NORM_FWD_", frontend_text(reader->object, "forward_phase"));
    node_set(reader->node, "fmode",
             (GraphValue){.integer = phase >= 0                          ? phase
                                     : slice_ends_with(tag, "INFERENCE") ? API_NORM_FWD_INFERENCE
                                                                         : API_NORM_FWD_TRAINING});
}

static void note_attention(Reader *reader) {
    reader->attention = reader->object;
}

#define CONVOLUTION_KEYS "padding|pre_padding|post_padding|stride|dilation|math_mode"
#define ATTENTION_PORTS                                                                            \
    "Stats=stats Attn_scale=scale SEQ_LEN_Q=seqLenQ SEQ_LEN_KV=seqLenKV Page_table_K=pageTableK "  \
    "Page_table_V=pageTableV Block_mask=blockMask Seed=dropoutSeed Offset=dropoutOffset "          \
    "dO=dODesc dQ=dQDesc dK=dKDesc dV=dVDesc dBias=dBiasDesc"
#define NORM_PORTS "SCALE=Scale BIAS=Bias MEAN=Mean INV_VARIANCE=InvVariance EPSILON=epsilonDesc"

typedef struct {
    const char *tags, *operation;
    void (*read)(Reader *reader);
    // Where the frontend's name of a port is not that of cuDNN's JSON: "frontend=cuDNN ...".
    const char *ports;
    // All of its settings, for a node that is one operation of cuDNN's and can be replayed.
    const char *keys;
} NodeKind;

static const NodeKind kinds[] = {
    {"CONV_FPROP", "CONVOLUTION_FORWARD", read_convolution, "", CONVOLUTION_KEYS},
    {"CONV_DGRAD", "CONVOLUTION_BACKWARD_DATA", read_convolution, "DY=dY DX=dX", CONVOLUTION_KEYS},
    {"CONV_WGRAD", "CONVOLUTION_BACKWARD_FILTER", read_convolution, "DY=dY DW=dW",
     CONVOLUTION_KEYS},
    {"MATMUL", "MATMUL", read_matmul,
     "A=matA B=matB C=matC M_override=mOverride N_override=nOverride K_override=kOverride",
     "padding_value"},
    {"POINTWISE", "POINTWISE", read_pointwise, "IN_0=X IN_1=B IN_2=T OUT_0=Y",
     "mode|axis|relu_lower_clip|relu_upper_clip|relu_lower_clip_slope|elu_alpha|swish_beta|"
     "softplus_beta"},
    {"REDUCTION", "REDUCTION", read_reduction, "", "mode|is_deterministic"},
    {"SDPA|SDPA_FWD|SDPA_FP8_FWD|SDPA_MXFP8_FWD", "SDPA_FWD", note_attention, ATTENTION_PORTS,
     NULL},
    {"SDPA_BWD|SDPA_FP8_BWD|SDPA_MXFP8_BWD", "SDPA_BWD", note_attention, ATTENTION_PORTS, NULL},
    {"LAYER_NORM|RMS_NORM|INSTANCE_NORM|ADA_LAYER_NORM|BATCHNORM|BATCHNORM_INFERENCE",
     "NORM_FORWARD", read_norm, NORM_PORTS, NULL},
    {"LAYER_NORM_BPROP|RMS_NORM_BPROP|INSTANCE_NORM_BPROP|ADA_LAYER_NORM_BPROP|DBN",
     "NORM_BACKWARD", read_norm, NORM_PORTS, NULL},
    {"RESAMPLE", "RESAMPLE_FWD", NULL, "", NULL},
};

static const char *attribute_of_port(const char *renamed, Slice port, Arena *arena) {
    Slice cursor = slice_of(renamed);
    for (Slice pair, own; slice_take_piece(&cursor, ' ', &pair);) {
        if (slice_take_until(&pair, "=", &own) && slice_same(own, port)) {
            return arena_copy(arena, pair);
        }
    }
    return arena_copy(arena, port);
}

// A port that cuDNN's operation lacks still has to count when two graphs are compared.
static void keep_as_unknown(Reader *reader, const NodeKind *kind, Slice port, const Tensor *shape) {
    Text text = {0};
    integers_format(&text, shape->dims, "x");
    text_add(&text, " strides ");
    integers_format(&text, shape->strides, "/");
    text_printf(&text, " %s", shape->type != NULL ? shape->type->name : "");
    unknown_attribute_add(&reader->node->unknown, reader->builder.arena, port, text_slice(&text),
                          kind->keys != NULL);
    text_free(&text);
}

static bool read_ports(Reader *reader, const NodeKind *kind, bool are_outputs) {
    Arena *arena = reader->builder.arena;
    bool is_gradient = slice_ends_with(frontend_text(reader->object, "mode"), "_BWD");
    const char *renamed = is_gradient ? "IN_0=dY IN_1=X OUT_0=dX" : kind->ports;
    size_t unnamed = 0;
    FOR_EACH_JSON (port, frontend_member(reader->object, are_outputs ? "outputs" : "inputs")) {
        GraphTensor *tensor = frontend_tensor_at(&reader->tensors, port, are_outputs);
        if (tensor == NULL) {
            return false;
        }
        if (!node_set_tensor(reader->node, attribute_of_port(renamed, port->name, arena), tensor)) {
            keep_as_unknown(reader, kind, port->name, &tensor->shape);
        }
        if (reader->attention == reader->object && slice_is(port->name, "Bias")) {
            reader->bias = tensor;
        }
        if (are_outputs) {
            frontend_infer_shape(reader->builder.graph, reader->node, tensor, arena);
        }
        unnamed += port->text.size == 0;
    }
    return unnamed < 2 || kind->keys == NULL ||
           FAIL(reader->builder.error,
                "its tensors have no names to tell them apart" NEEDS_BACKEND_LOG);
}

static bool read_node(Reader *reader) {
    Arena *arena = reader->builder.arena;
    Slice tag = frontend_text(reader->object, "tag");
    NodeKind kind = {.operation = arena_printf(arena, "%.60s", arena_copy(arena, tag)),
                     .ports = ""};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        kind = slice_is_any(tag, kinds[i].tags) ? kinds[i] : kind;
    }
    reader->node = source_add_node(&reader->builder, kind.operation);
    if (reader->node == NULL) {
        return false;
    }
    if (kind.read != NULL) {
        kind.read(reader);
    }
    if (kind.keys == NULL) {
        reader->obstacle = arena_printf(
            arena,
            "the frontend's JSON does not show the operations that cuDNN is given for its %.60s",
            arena_copy(arena, tag));
    }
    FOR_EACH_JSON (item, reader->object) {
        if (!slice_is_any(item->name, "tag|name|inputs|outputs") && !slice_is(item->text, "null") &&
            (kind.keys == NULL || (!slice_is(item->name, "compute_data_type") &&
                                   !slice_is_any(item->name, kind.keys)))) {
            unknown_attribute_add(&reader->node->unknown, arena, item->name, item->text,
                                  kind.keys != NULL);
        }
    }
    return read_ports(reader, &kind, false) && read_ports(reader, &kind, true);
}

// "9.19.0" gives 91900, and "8.9.7" gives 8907.
static uint32_t version_of(Slice text) {
    uint64_t parts[3] = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!slice_take_unsigned(&text, &parts[i]) || parts[i] > 99) {
            return 0;
        }
        slice_take(&text, ".");
    }
    return (uint32_t)(parts[0] * (parts[0] >= 9 ? 10000 : 1000) + parts[1] * 100 + parts[2]);
}

static bool finish(Reader *reader, FrontendGraph *result) {
    Arena *arena = reader->builder.arena;
    Graph *graph = reader->builder.graph;
    if (!frontend_tensors_finish(&reader->tensors) && reader->obstacle == NULL) {
        return FAIL(reader->builder.error,
                    "different tensors of it have the same name" NEEDS_BACKEND_LOG);
    }
    result->names = ARENA_NEW(arena, const char *, graph->tensor_count);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const Tensor *shape = &graph->tensors[t]->shape;
        result->names[t] = reader->tensors.names.items[t];
        if ((shape->dims.count == 0 || shape->type == NULL) && reader->obstacle == NULL) {
            reader->obstacle =
                "the frontend's JSON lacks the shape or the type of one of its tensors";
        }
    }
    const LoggedJson *context = reader->tensors.context;
    graph->dynamic_shapes = slice_is(frontend_text(context, "is_dynamic_shape_enabled"), "true");
    graph->override_shapes = slice_is(frontend_text(context, "is_override_shape_enabled"), "true");
    logged_json_integer(frontend_member(context, "sm_count"), &graph->engine.sm_count);
    graph->engine.sm_count = graph->engine.sm_count > 0 ? graph->engine.sm_count : 0;
    graph->version = result->version;
    result->values.graph = graph;
    if (reader->obstacle != NULL) {
        result->values.unreadable = arena_printf(arena, "%s" NEEDS_BACKEND_LOG, reader->obstacle);
    }
    if (reader->tensors.reuses_a_name) {
        result->values.assumption = "several results in the frontend's JSON have one name; each "
                                    "operation was taken to read the latest of them";
    }
    if (reader->attention != NULL) {
        frontend_attention_read(reader->attention, reader->bias, &result->values, arena);
    }
    return true;
}

bool frontend_graph_read(Slice json, CreatedTensors created, Arena *arena, FrontendGraph *graph,
                         Error *error) {
    Arena scratch = {0};
    const LoggedJson *document = logged_json_parse(json, &scratch);
    const LoggedJson *nodes = frontend_member(document, "nodes");
    Reader reader = {.builder = source_graph_begin(arena, error)};
    reader.tensors = (FrontendTensors){&reader.builder, frontend_member(document, "tensors"),
                                       frontend_member(document, "context"), .created = created};
    *graph =
        (FrontendGraph){.version = version_of(frontend_text(document, "cudnn_backend_version"))};
    bool read = (logged_json_first(nodes) != NULL && reader.tensors.listed != NULL) ||
                FAIL(error, document == NULL ? "its JSON is cut short or damaged"
                                             : "its JSON has no operations or no tensors");
    FOR_EACH_JSON (node, nodes) {
        reader.object = node;
        read = read && read_node(&reader);
    }
    read = read && finish(&reader, graph);
    VECTOR_FREE(&reader.tensors.references);
    VECTOR_FREE(&reader.tensors.names);
    arena_free(&scratch);
    return read;
}
