#include "model/computation/call_values.h"

#include <inttypes.h>

#include "model/graph/graph_reader.h"
#include "model/graph/overridden_shapes.h"
#include "model/patterns/attention_recognise.h"
#include "model/patterns/tensor_names.h"

static const char *keep_message(const Error *error, Arena *arena) {
    return arena_copy(arena, slice_of(error->message));
}

static void decode_legacy_call(const Call *call, const FieldTree *tree, Arena *arena,
                               CallValues *values) {
    Error error;
    if (values->is_cut) {
        values->unreadable = "its record is cut short or damaged";
    } else if (!fields_check(tree, &error)) {
        values->unreadable = keep_message(&error, arena);
    }
    // A call may try several engines in turn. The last one ran.
    const CallPart *internal = call_last_holding(call, HOLDS_EXECUTED_ENGINE);
    internal = internal != NULL ? internal : call_last_holding(call, HOLDS_LEGACY_ENGINE);
    if (internal != NULL) {
        Engine *engine = ARENA_NEW(arena, Engine, 1);
        engine_read(&call_parse_part(call, internal, arena)->root, arena, engine);
        values->engine = engine;
    }
}

static bool read_pack(const Argument *block, Arena *arena, VariantPack *pack, Error *error) {
    if (block == NULL || block->form != FORM_BLOCK) {
        return FAIL(error, "its record does not hold the variant pack");
    }
    size_t count = 0;
    FOR_EACH_ARGUMENT (entry, block) {
        count++;
    }
    if (count > GRAPH_TENSOR_LIMIT) {
        return FAIL(error, "its variant pack has more than %d entries", GRAPH_TENSOR_LIMIT);
    }
    pack->tensors = ARENA_NEW(arena, BoundTensor, count);
    pack->workspace = argument_child(block, "Workspace");
    FOR_EACH_ARGUMENT (entry, block) {
        Slice name = entry->name;
        BoundTensor bound = {.pointer = entry};
        if (slice_take(&name, "Uid=") && slice_take_signed(&name, &bound.uid)) {
            pack->tensors[pack->count++] = bound;
        } else if (!slice_is(entry->name, "Workspace")) {
            return FAIL(error, "cudnnlog does not know \"%.*s\" in its variant pack",
                        SLICE_ARGS(entry->name));
        }
    }
    return true;
}

static bool has_every_tensor(const VariantPack *pack, const Graph *graph) {
    for (size_t t = 0; t < graph->tensor_count; t++) {
        bool found = graph->tensors[t]->is_virtual || graph->tensors[t]->is_constant;
        for (size_t i = 0; i < pack->count; i++) {
            found |= pack->tensors[i].uid == graph->tensors[t]->uid;
        }
        if (!found) {
            return false;
        }
    }
    return true;
}

static bool borrow_pack(const Call *call, const AddressList *addresses, Arena *arena,
                        CallValues *values, Error *error) {
    const CallPart *earlier = call_last_part(call, PART_PACK);
    if (earlier == NULL || earlier->cut) {
        return FAIL(error, "its record is cut before the variant pack, and the pack's own "
                           "record is not in the log");
    }
    const Field *root = &call_parse_part(call, earlier, arena)->root;
    if (!read_pack(argument_decode(root, NULL, addresses, arena)->first, arena, &values->pack,
                   error)) {
        return false;
    }
    if (values->graph != NULL && !has_every_tensor(&values->pack, values->graph)) {
        values->pack.count = 0;
        return FAIL(error, "its record is cut before the variant pack, and the pack that was "
                           "finalized last is not this graph's");
    }
    return true;
}

static void keep_graph(Graph *graph, bool read, const Error *error, Arena *arena,
                       CallValues *values) {
    values->engine = &graph->engine;
    values->graph = read ? graph : NULL;
    values->unreadable = read ? NULL : keep_message(error, arena);
}

static void decode_execution(const Call *call, const Field *root, const AddressList *addresses,
                             Arena *arena, CallValues *values) {
    Error error;
    Graph *graph = ARENA_NEW(arena, Graph, 1);
    const Field *engine = field_at(root, "executionPlan.engcfg.engine");
    bool read = graph_read_from(call, field_child(engine, "opGraph"), engine, arena, graph, &error);
    engine_read_wrapper(field_child(root, "executionPlan"), "engcfg", arena, &graph->engine);
    engine_read_wrapper(field_at(root, "executionPlan.engcfg"), "engine", arena, &graph->engine);
    keep_graph(graph, read, &error, arena, values);
    // Only plain and fused convolutions have this record, and their trees leave nothing out.
    values->graph_is_whole =
        graph->from_json || call_last_holding(call, HOLDS_EXECUTED_ENGINE) != NULL;
    values->arguments =
        argument_decode(root, read ? field_child(root, "executionPlan") : NULL, addresses, arena);

    const Argument *pack = argument_child(values->arguments, "variantPack");
    values->pack.is_borrowed = values->is_cut && argument_child(pack, "Workspace") == NULL;
    if (values->pack.is_borrowed ? !borrow_pack(call, addresses, arena, values, &error)
                                 : !read_pack(pack, arena, &values->pack, &error)) {
        values->pack.unreadable = keep_message(&error, arena);
    }
}

static void add_recorded_execution(const Call *call, Arena *arena, CallValues *values) {
    const CallPart *part = call_recorded_part(call);
    Recorded recorded = recorded_decode(call, arena);
    values->recorded = (RecordedExecution){
        .has_workspace = recorded.has_workspace,
        .workspace = recorded.workspace,
        .knows_shapes = part != NULL && !part->cut && recorded.damage == NULL,
    };
    if (values->graph != NULL && recorded.override_count > 0) {
        values->recorded.overrides = recorded.overrides;
        values->recorded.override_count = recorded.override_count;
        values->recorded.declared_graph = values->graph;
        values->graph =
            graph_with_overrides(values->graph, recorded.overrides, recorded.override_count, arena);
    }
}

static bool read_finalized(const Call *call, const Field *descriptor, int64_t type, Arena *arena,
                           Graph *graph, Error *error) {
    const Field *engine = descriptor;
    if (descriptor->kind != FIELD_BLOCK) {
        return FAIL(error, "this cuDNN does not log the contents of its %.*s",
                    SLICE_ARGS(descriptor->type));
    }
    switch (type) {
    case API_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
        engine = field_at(descriptor, "engcfg.engine");
        break;
    case API_BACKEND_ENGINECFG_DESCRIPTOR:
        engine = field_child(descriptor, "engine");
        break;
    case API_BACKEND_ENGINE_DESCRIPTOR:
        break;
    case API_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
        return graph_read_from(call, descriptor, NULL, arena, graph, error);
    default:
        return (!call->parts.items[0].cut || FAIL(error, "its record is cut short")) &&
               graph_read_piece(descriptor, arena, graph, error);
    }
    return graph_read_from(call, field_child(engine, "opGraph"), engine, arena, graph, error);
}

static void decode_finalize(const Call *call, const Field *descriptor, Arena *arena,
                            CallValues *values) {
    if (descriptor == NULL || !api_constant(descriptor->type, &values->descriptor_type)) {
        values->unreadable = "the log does not hold its descriptor";
        return;
    }
    Error error;
    Graph *graph = ARENA_NEW(arena, Graph, 1);
    bool read = read_finalized(call, descriptor, values->descriptor_type, arena, graph, &error);
    keep_graph(graph, read, &error, arena, values);
}

// 7.3 prints maxSeqLength items of an array that has batchSize items, so the rest are junk.
static void drop_junk_lengths(Argument *block) {
    Integers dims = integers_at(block, "dimA");
    int64_t batch = integer_at(block, "batchSize", dims.count == 3 ? dims.items[1] : 0);
    FOR_EACH_ARGUMENT (child, block) {
        Argument *own = (Argument *)child;
        if (slice_is(own->name, "seqLengthArray") && batch > 0 &&
            own->integers.count > (size_t)batch) {
            own->integers.count = (size_t)batch;
        }
        drop_junk_lengths(own);
    }
}

static CallValues decode_records(const Call *call, const AddressList *addresses, Arena *arena) {
    static const Engine unknown_engine;
    CallValues values = {
        .function = call->place.function,
        .origin = call->origin,
        .is_cut = call->parts.items[0].cut,
        .engine = &unknown_engine,
        .descriptor_type = -1,
    };
    if (call->given != NULL) {
        values = call->given->values != NULL ? *call->given->values : values;
        values.function = call->place.function;
        values.origin = call->origin;
        values.arguments = call->given->arguments;
        return values;
    }
    const FieldTree *tree = call_parse_arguments(call, arena);
    if (function_is_reissued_as(values.function, REISSUE_GRAPH)) {
        decode_execution(call, &tree->root, addresses, arena, &values);
        add_recorded_execution(call, arena, &values);
        return values;
    }
    values.arguments = argument_decode(&tree->root, NULL, addresses, arena);
    if (call->version < 8000) {
        Argument *copy = argument_copy(values.arguments, arena);
        drop_junk_lengths(copy);
        values.arguments = copy;
    }
    if (values.function->finalizes) {
        decode_finalize(call, field_first(&tree->root), arena, &values);
    } else {
        decode_legacy_call(call, tree, arena, &values);
    }
    return values;
}

CallValues call_values_decode(const Call *call, const AddressList *addresses, Arena *arena) {
    CallValues values = decode_records(call, addresses, arena);
    // Given values are recognised again too, since their graph may have been resized. But the
    // frontend states the settings of its attention, which its graph does not show.
    if (values.graph != NULL && (values.origin != ORIGIN_FRONTEND || values.attention == NULL)) {
        Wiring wiring = wiring_of(values.graph);
        values.attention = attention_recognise(&wiring, arena);
        values.tensor_names = tensor_names_of(&wiring, values.attention, arena);
        wiring_free(&wiring);
    }
    return values;
}

const char *call_values_tensor_name(const CallValues *values, int64_t uid, Arena *arena) {
    for (size_t t = 0; values->tensor_names != NULL && t < values->graph->tensor_count; t++) {
        if (values->graph->tensors[t]->uid == uid && values->tensor_names[t] != NULL) {
            return arena_copy(arena, slice_of(values->tensor_names[t]));
        }
    }
    return arena_printf(arena, "tensor %" PRId64, uid);
}
