#include "report/page/call_drawing.h"

#include "model/computation/node_kind.h"
#include "model/patterns/wiring.h"
#include "report/page/drawing.h"

typedef struct {
    const CallValues *values;
    Drawing drawing;
    Wiring wiring;
    Text text; // of the next box
    Arena arena;
} Sketch;

static void add_shape(Text *text, const Tensor *tensor) {
    text_add(text, "\n");
    integers_format(text, tensor->dims, "x");
    if (tensor->type != NULL) {
        text_printf(text, " %s", tensor->type->name);
    }
}

static size_t add_box(Sketch *sketch, const char *kind) {
    size_t box = drawing_add_box(&sketch->drawing, kind,
                                 arena_copy(&sketch->arena, text_slice(&sketch->text)));
    text_clear(&sketch->text);
    return box;
}

static size_t add_tensor_box(Sketch *sketch, const GraphTensor *tensor, const char *kind) {
    text_add(&sketch->text, call_values_tensor_name(sketch->values, tensor->uid, &sketch->arena));
    if (tensor->has_value) {
        text_printf(&sketch->text, " = %g", tensor->value);
    } else {
        add_shape(&sketch->text, &tensor->shape);
    }
    return add_box(sketch, tensor->is_virtual ? "virtual" : kind);
}

static size_t node_with_number(const Graph *graph, int number) {
    size_t index = 0;
    while (index < graph->node_count && graph->nodes[index].number != number) {
        index++;
    }
    return index;
}

static void add_reduction_operator(Sketch *sketch, const GraphNode *node) {
    if (!node_is(node, API_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)) {
        return;
    }
    const GraphValue *value = graph_value(node, API_ATTR_REDUCTION_OPERATOR);
    const char *name =
        value != NULL ? api_enumerator(slice_of("cudnnReduceTensorOp_t"), value->integer) : NULL;
    if (name != NULL) {
        text_printf(&sketch->text, " (%s)",
                    arena_lowercase(&sketch->arena,
                                    slice_without_prefix(slice_of(name), "CUDNN_REDUCE_TENSOR_")));
    }
}

// A virtual tensor between two operations is only an arrow, so its maker shows its shape.
static void add_operation_box(Sketch *sketch, const GraphNode *node) {
    const Graph *graph = sketch->values->graph;
    const Wire *output = wiring_output(&sketch->wiring, node);
    size_t parent = node_with_number(graph, node->nesting.parent);
    text_add(&sketch->text, graph_node_kind(node, &sketch->arena));
    add_reduction_operator(sketch, node);
    if (node->nesting.parent != 0 && parent < graph->node_count) {
        text_printf(&sketch->text, "\ninside %s",
                    graph_node_kind(&graph->nodes[parent], &sketch->arena));
    }
    if (output != NULL && output->tensor->is_virtual && output->readers != NULL) {
        add_shape(&sketch->text, &output->tensor->shape);
    }
    add_box(sketch, "operation");
}

// `boxes` has the box from which each tensor comes, or SIZE_MAX while it has none.
static void add_arrows(Sketch *sketch, size_t index, bool of_outputs, size_t *boxes) {
    const GraphNode *node = &sketch->values->graph->nodes[index];
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        if (!attribute_holds_tensors(attribute) || role_writes(attribute->role) != of_outputs) {
            continue;
        }
        const char *names = attribute->json != NULL ? attribute->json : "";
        const char *label = arena_copy(&sketch->arena, (Slice){names, strcspn(names, "|")});
        for (size_t k = 0; k < node->values[i].integers.count; k++) {
            const Wire *wire = wiring_find(&sketch->wiring, node->values[i].integers.items[k]);
            if (wire == NULL) {
                continue;
            }
            size_t *box = &boxes[wire - sketch->wiring.wires];
            if (!of_outputs) {
                *box = *box != SIZE_MAX ? *box : add_tensor_box(sketch, wire->tensor, "input");
                drawing_add_arrow(&sketch->drawing, *box, index, label);
            } else if (wire->tensor->is_virtual && wire->readers != NULL) {
                *box = index;
            } else {
                *box = add_tensor_box(sketch, wire->tensor, "output");
                drawing_add_arrow(&sketch->drawing, index, *box, label);
            }
        }
    }
}

// The operations are the first boxes, in the graph's order.
static void sketch_graph(Sketch *sketch, const Graph *graph) {
    sketch->wiring = wiring_of(graph);
    size_t *boxes = ARENA_NEW(&sketch->arena, size_t, graph->tensor_count);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        boxes[t] = SIZE_MAX;
    }
    for (size_t n = 0; n < graph->node_count; n++) {
        add_operation_box(sketch, &graph->nodes[n]);
    }
    for (size_t n = 0; n < graph->node_count; n++) {
        add_arrows(sketch, n, true, boxes);
    }
    for (size_t n = 0; n < graph->node_count; n++) {
        add_arrows(sketch, n, false, boxes);
    }
    wiring_free(&sketch->wiring);
}

// The argument that gives the buffer its size, which need not be a descriptor; or NULL.
static const Argument *extent_of(const CallValues *values, const CallBuffer *buffer) {
    const ApiFunction *row = values->function->row;
    for (size_t i = 0; i < row->argument_count; i++) {
        if (row->arguments[i].kind == ARGUMENT_BUFFER &&
            slice_is_any(slice_of(buffer->name), row->arguments[i].name)) {
            return argument_at(values->arguments, row->arguments[i].extent);
        }
    }
    return NULL;
}

static size_t add_buffer_box(Sketch *sketch, const CallBuffer *buffer, const char *kind) {
    const Argument *descriptor = extent_of(sketch->values, buffer);
    Tensor tensor;
    text_add(&sketch->text, buffer->name);
    if (descriptor != NULL && tensor_of_descriptor(descriptor, &sketch->arena, &tensor)) {
        add_shape(&sketch->text, &tensor);
    } else if (buffer->bytes > 0) {
        text_printf(&sketch->text, "\n%s", figure_bytes(buffer->bytes).text);
    }
    return add_box(sketch, kind);
}

static void sketch_buffers(Sketch *sketch, BufferList buffers) {
    enum { MOST_BUFFERS = 64 };
    size_t call = drawing_add_box(&sketch->drawing, "operation", sketch->values->function->name);
    for (size_t i = 0; i < buffers.count && i < MOST_BUFFERS; i++) {
        const CallBuffer *buffer = &buffers.items[i];
        if (buffer->is_null || buffer->role == ROLE_WORKSPACE) {
            continue;
        }
        if (role_reads(buffer->role)) {
            drawing_add_arrow(&sketch->drawing, add_buffer_box(sketch, buffer, "input"), call, "");
        }
        if (role_writes(buffer->role)) {
            drawing_add_arrow(&sketch->drawing, call, add_buffer_box(sketch, buffer, "output"), "");
        }
    }
}

void call_drawing_write(Html *html, const Computation *computation) {
    const CallValues *values = &computation->values;
    Sketch sketch = {.values = values};
    if (values->graph != NULL) {
        sketch_graph(&sketch, values->graph);
    } else {
        sketch_buffers(&sketch, computation->buffers);
    }
    if (sketch.drawing.boxes.count > (values->graph != NULL ? 0 : 1)) {
        html_element(html, "h3", "Graph");
        if (values->graph != NULL && !values->graph_is_whole) {
            html_element(html, "p", "This cuDNN may have left a part of the graph out of its log.");
        }
        drawing_write(html, &sketch.drawing, "The call's inputs, operations and outputs");
    }
    drawing_free(&sketch.drawing);
    text_free(&sketch.text);
    arena_free(&sketch.arena);
}
