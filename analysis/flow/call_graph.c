#include "analysis/flow/call_graph.h"

#include <stdio.h>

// Past the first limit, the table of which call wrote each buffer is emptied. Past the second, no
// more flows are added.
enum { MOST_WRITERS = 200000, MOST_FLOWS = 100000 };

typedef struct {
    const CallNode *node;
    char name[32];
    uint64_t bytes;
} Writer;

static uint64_t node_key(const Operation *operation, const Function *function) {
    return operation != NULL ? (uintptr_t)operation : (uintptr_t)function;
}

static void count_nested(CallNode *node, const Function *function) {
    size_t i = 0;
    while (i < node->nested_count && node->nested[i].function != function) {
        i++;
    }
    if (i < MOST_NESTED_FUNCTIONS) {
        node->nested_count += i == node->nested_count;
        node->nested[i].function = function;
        node->nested[i].count++;
    }
}

static void add_flow(CallGraph *graph, const Writer *writer, const CallNode *reader,
                     const char *name) {
    uint64_t key = hash_slice(hash_number(writer->node->index, reader->index), slice_of(name));
    if (map_get(&graph->flow_by_key, key) != NULL || graph->flows.count >= MOST_FLOWS) {
        return;
    }
    Flow *flow = ARENA_NEW(&graph->arena, Flow, 1);
    *flow = (Flow){writer->node, reader, arena_copy(&graph->arena, slice_of(writer->name)),
                   arena_copy(&graph->arena, slice_of(name))};
    map_put(&graph->flow_by_key, key, flow);
    VECTOR_PUSH(&graph->flows, flow);
}

static uint64_t writer_key(const Catalog *catalog, const Call *call, const CallBuffer *buffer) {
    uint64_t address = buffer_address(buffer, &catalog->addresses);
    return address != 0 ? hash_number(call->place.thread->process->index, address) : 0;
}

static void follow_buffers(CallGraph *graph, const Call *call, const CallNode *node,
                           Catalog *catalog) {
    if (graph->writers.count >= MOST_WRITERS) {
        map_free(&graph->writers);
        arena_reset(&graph->writer_arena);
    }
    BufferList list = catalog_entry(catalog, call)->buffers;
    for (size_t i = 0; i < list.count; i++) {
        const CallBuffer *buffer = &list.items[i];
        const Writer *writer = map_get(&graph->writers, writer_key(catalog, call, buffer));
        // A buffer that a call both reads and writes, such as a running mean, would only give an
        // edge from the call to itself.
        if (writer != NULL && writer->node != NULL && role_reads(buffer->role) &&
            writer->bytes == buffer->bytes &&
            !(role_writes(buffer->role) && writer->node == node)) {
            add_flow(graph, writer, node, buffer->name);
        }
    }
    for (size_t i = 0; i < list.count; i++) {
        const CallBuffer *buffer = &list.items[i];
        uint64_t key = writer_key(catalog, call, buffer);
        if (key == 0 || !role_writes(buffer->role)) {
            continue;
        }
        Writer *writer = map_get(&graph->writers, key);
        writer = writer != NULL ? writer : ARENA_NEW(&graph->writer_arena, Writer, 1);
        *writer = (Writer){buffer->role != ROLE_WORKSPACE ? node : NULL, .bytes = buffer->bytes};
        snprintf(writer->name, sizeof writer->name, "%s", buffer->name);
        map_put(&graph->writers, key, writer);
    }
}

void call_graph_add(CallGraph *graph, const Call *call, Catalog *catalog) {
    if (!call_is_counted(call) && !call_failed(call)) {
        return;
    }
    const Operation *operation = call_computes(call) ? catalog_operation(catalog, call) : NULL;
    uint64_t key = node_key(operation, call->place.function);
    CallNode *node = map_get(&graph->node_by_key, key);
    if (node == NULL) {
        node = ARENA_NEW(&graph->arena, CallNode, 1);
        *node = (CallNode){graph->nodes.count, operation, .first = call->place};
        map_put(&graph->node_by_key, key, node);
        VECTOR_PUSH(&graph->nodes, node);
    }
    node->count++;
    for (size_t i = 0; i < call->parts.count; i++) {
        if (call->parts.items[i].kind == PART_NESTED) {
            count_nested(node, call->parts.items[i].function);
        }
    }
    if (operation != NULL) {
        if (graph->computing_calls++ == 0) {
            call_copy(&graph->first_computing, call);
        }
        follow_buffers(graph, call, node, catalog);
    }
}

const CallNode *call_graph_node_of(const CallGraph *graph, const Failure *failure) {
    return map_get(&graph->node_by_key, node_key(failure->operation, failure->place.function));
}

void call_graph_free(CallGraph *graph) {
    VECTOR_FREE(&graph->nodes);
    VECTOR_FREE(&graph->flows);
    call_free(&graph->first_computing);
    map_free(&graph->node_by_key);
    map_free(&graph->flow_by_key);
    map_free(&graph->writers);
    arena_free(&graph->arena);
    arena_free(&graph->writer_arena);
}
