// The call graph. Few operations are drawn with their descriptors and nested calls as nodes; many
// would be unreadable that way, and have those in their labels.
#include <inttypes.h>

#include "report/calls/dot.h"

enum { MOST_DETAILED_OPERATIONS = 8, OPERANDS_IN_LABEL = 3, MOST_DRAWN_OPERATIONS = 2000 };

typedef struct {
    FILE *out;
    bool detailed;
    Map failure_by_node, drawn, descriptors;
    Text label;
} Drawing;

static const Failure *failure_of(const Drawing *drawing, const CallNode *node) {
    return map_get(&drawing->failure_by_node, node->index);
}

static void write_descriptors(Drawing *drawing, const CallNode *node) {
    const Problem *problem = &node->operation->problem;
    for (size_t i = 0; i < problem->operand_count; i++) {
        const Operand *operand = &problem->operands[i];
        uint64_t key = tensor_hash(0, &operand->shape);
        if (map_get(&drawing->descriptors, key) == NULL) {
            map_put(&drawing->descriptors, key, drawing);
            dot_add_tensor(&drawing->label, &operand->shape);
            dot_node(drawing->out, 'd', key, &drawing->label, "shape=note, color=gray50");
        }
        dot_add_line(&drawing->label, " %s", operand->name);
        fprintf(drawing->out, "  d%zu -> c%zu [label=\"%s\", color=gray50, arrowhead=none];\n",
                (size_t)key, node->index, text_string(&drawing->label));
        text_clear(&drawing->label);
    }
}

static void write_nested(Drawing *drawing, const CallNode *node) {
    for (size_t i = 0; i < node->nested_count; i++) {
        size_t index = node->index * MOST_NESTED_FUNCTIONS + i;
        dot_add_line(&drawing->label, "%" PRIu64 " x %s", node->nested[i].count,
                     node->nested[i].function->logged_name);
        dot_node(drawing->out, 'n', index, &drawing->label, "color=gray50, fontsize=9");
        fprintf(drawing->out, "  c%zu -> n%zu [style=dashed, arrowhead=odiamond];\n", node->index,
                index);
    }
}

static void describe_operation(Drawing *drawing, const CallNode *node) {
    const Problem *problem = &node->operation->problem;
    Text text = {0};
    for (size_t i = 0; !drawing->detailed && i < problem->operand_count && i < OPERANDS_IN_LABEL;
         i++) {
        text_separate(&text, ", ");
        text_printf(&text, "%s ", problem->operands[i].name);
        integers_format(&text, problem->operands[i].shape.dims, "x");
    }
    if (text.size > 0) {
        dot_add_line(&drawing->label, "%s", text_string(&text));
    }
    if (drawing->detailed && problem->parameters[0] != '\0') {
        dot_add_line(&drawing->label, "%s", problem->parameters);
    }
    text_clear(&text);
    choice_format(&text, &node->operation->choice, false);
    if (text.size > 0) {
        dot_add_line(&drawing->label, "%s", text_string(&text));
    }
    text_free(&text);
}

static void write_node(Drawing *drawing, CallNode *node) {
    const Failure *failure = failure_of(drawing, node);
    dot_add_line(&drawing->label, "%" PRIu64 " x %s (call %" PRIu64 ")", node->count,
                 node->operation != NULL ? node->operation->problem.kind
                                         : node->first.function->name,
                 node->first.number);
    if (node->operation != NULL) {
        describe_operation(drawing, node);
    }
    if (failure != NULL) {
        dot_add_line(&drawing->label, "call %" PRIu64 ": %s", failure->place.number,
                     failure->status);
    }
    dot_node(drawing->out, 'c', node->index, &drawing->label,
             failure != NULL           ? "style=filled, fillcolor=\"#f9c9c9\""
             : node->operation != NULL ? "style=filled, fillcolor=\"#dce9fa\""
                                       : "color=gray50");
    map_put(&drawing->drawn, node->index, node);
    if (drawing->detailed) {
        write_nested(drawing, node);
    }
    if (drawing->detailed && node->operation != NULL) {
        write_descriptors(drawing, node);
    }
}

static void write_flows(Drawing *drawing, const CallGraph *graph) {
    Map joined = {0};
    for (size_t i = 0; i < graph->flows.count; i++) {
        const Flow *flow = graph->flows.items[i];
        size_t from = flow->from->index;
        size_t to = flow->to->index;
        bool repeats = from == to || map_get(&joined, hash_number(from, to)) != NULL;
        if (map_get(&drawing->drawn, from) == NULL || map_get(&drawing->drawn, to) == NULL ||
            (repeats && !drawing->detailed)) {
            continue;
        }
        map_put(&joined, hash_number(from, to), drawing);
        dot_add_line(&drawing->label, " %s to %s", flow->written, flow->read);
        // An edge to an earlier node is drawn reversed, so that the nodes keep their order.
        fprintf(drawing->out, "  c%zu -> c%zu [%s=\"%s\", color=\"#3b7dd8\"%s];\n",
                from < to ? from : to, from < to ? to : from,
                drawing->detailed ? "label" : "tooltip", text_string(&drawing->label),
                from > to ? ", dir=back" : "");
        text_clear(&drawing->label);
    }
    map_free(&joined);
}

// One box for the set-up calls, since a node each would swamp the computing ones.
static void write_set_up(Drawing *drawing, const CallGraph *graph) {
    enum { MOST_LINES = 40 };
    size_t lines = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const CallNode *node = graph->nodes.items[i];
        if (node->operation == NULL && map_get(&drawing->drawn, i) == NULL &&
            lines++ < MOST_LINES) {
            dot_add_line(&drawing->label, "%" PRIu64 " x %s", node->count,
                         node->first.function->name);
        }
    }
    if (lines > MOST_LINES) {
        dot_add_line(&drawing->label, "and %zu more functions", lines - MOST_LINES);
    }
    if (lines > 0) {
        dot_node(drawing->out, 's', 0, &drawing->label, "color=gray50, fontsize=9");
    }
}

static bool is_trial(const Summary *summary, const CallNode *node) {
    const OperationUse *use = map_get(&summary->usage.by_operation, (uintptr_t)node->operation);
    return use != NULL && !use->used;
}

static void write_heading(Drawing *drawing, const CallGraph *graph, const Summary *summary) {
    size_t operations = 0;
    size_t trials = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        bool trial = is_trial(summary, graph->nodes.items[i]);
        trials += trial;
        operations += !trial && graph->nodes.items[i]->operation != NULL;
    }
    drawing->detailed = operations <= MOST_DETAILED_OPERATIONS;
    dot_add_line(&drawing->label,
                 "Blue: data flow, inferred from addresses. Dotted: the order of first calls.%s",
                 drawing->detailed ? " Dashed: nested calls." : "");
    if (trials > 0) {
        dot_add_line(&drawing->label, "Left out: %zu choice%s that autotuning only tried.", trials,
                     plural(trials));
    }
    if (operations > MOST_DRAWN_OPERATIONS) {
        dot_add_line(&drawing->label, "Left out: %zu further operations.",
                     operations - MOST_DRAWN_OPERATIONS);
    }
    dot_begin(drawing->out, &drawing->label);
}

void dot_write(FILE *out, const CallGraph *graph, const Summary *summary) {
    if (graph->computing_calls == 1 &&
        dot_write_operations(out, &graph->first_computing, &summary->job->catalog)) {
        return;
    }
    Drawing drawing = {.out = out};
    const FailureList *failures = &summary->job->failures.failures;
    for (size_t i = failures->count; i-- > 0;) {
        const CallNode *node = call_graph_node_of(graph, &failures->items[i]);
        if (node != NULL) {
            map_put(&drawing.failure_by_node, node->index, &failures->items[i]);
        }
    }
    write_heading(&drawing, graph, summary);
    Map last_of_thread = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CallNode *node = graph->nodes.items[i];
        bool wanted = node->operation != NULL ? !is_trial(summary, node)
                                              : node->nested_count > 0 && drawing.detailed;
        if (failure_of(&drawing, node) == NULL &&
            (!wanted || drawing.drawn.count >= MOST_DRAWN_OPERATIONS)) {
            continue;
        }
        write_node(&drawing, node);
        const CallNode *previous = map_get(&last_of_thread, node->first.thread->index);
        if (previous != NULL) {
            fprintf(out, "  c%zu -> c%zu [style=dotted, color=gray50, weight=10];\n",
                    previous->index, node->index);
        }
        map_put(&last_of_thread, node->first.thread->index, node);
    }
    write_flows(&drawing, graph);
    write_set_up(&drawing, graph);
    fputs("}\n", out);
    map_free(&last_of_thread);
    map_free(&drawing.failure_by_node);
    map_free(&drawing.drawn);
    map_free(&drawing.descriptors);
    text_free(&drawing.label);
}
