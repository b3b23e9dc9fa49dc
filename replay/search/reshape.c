#include "replay/search/reshape.h"

// `array` names the argument that holds all of the numbers, and `singly` those that hold one each.
static void set_integers(Argument *block, const char *array, const char *const *singly,
                         Integers integers) {
    Argument *whole = (Argument *)argument_child(block, array);
    if (whole != NULL && whole->form == FORM_INTEGERS) {
        whole->integers = integers;
    }
    for (size_t d = 0; whole == NULL && integers.count == TENSOR_SINGLE_RANK && d < integers.count;
         d++) {
        Argument *one = (Argument *)argument_child(block, singly[d]);
        if (one != NULL) {
            one->integer = integers.items[d];
        }
    }
}

// `copy` is a copy of `logged`, so the two can be walked together.
static void resize_descriptors(const Shapes *shapes, const Argument *logged, Argument *copy,
                               Arena *arena) {
    for (size_t t = 0; t < shapes->tensors.count; t++) {
        if (shapes->tensors.items[t].descriptor == logged) {
            Tensor resized = shapes_resize(shapes, &shapes->tensors.items[t], arena);
            set_integers(copy, "dimA|filterDimA", tensor_single_dims, resized.dims);
            set_integers(copy, "strideA", tensor_single_strides, resized.strides);
        }
    }
    Argument *copied_child = (Argument *)copy->first;
    FOR_EACH_ARGUMENT (child, logged) {
        resize_descriptors(shapes, child, copied_child, arena);
        copied_child = (Argument *)copied_child->next;
    }
}

static const Argument *resize_arguments(const Shapes *shapes, Arena *arena) {
    Argument *arguments = argument_copy(shapes->values.arguments, arena);
    resize_descriptors(shapes, shapes->values.arguments, arguments, arena);
    Argument *groups = (Argument *)argument_at(arguments, "convDesc.groupCount");
    if (shapes->groups > 0 && groups != NULL) {
        groups->integer = shapes_size(shapes, shapes->groups - 1);
    }
    return arguments;
}

static const Graph *resize_graph(const Shapes *shapes, Arena *arena) {
    Graph *graph = graph_copy(shapes->values.graph, arena);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        GraphTensor *tensor = graph->tensors[t];
        tensor->shape = shapes_resize(shapes, &shapes->tensors.items[t], arena);
        size_t length = shapes_length_in(shapes, tensor);
        if (length > 0) {
            tensor->constant_integer = shapes_size(shapes, length - 1);
            tensor->value = (double)tensor->constant_integer;
        }
    }
    return graph;
}

const GivenValues *reshape_values(const Shapes *shapes, const AddressList *addresses,
                                  Arena *arena) {
    CallValues *values = ARENA_NEW(arena, CallValues, 1);
    *values = shapes->values;
    if (values->graph != NULL) {
        values->graph = resize_graph(shapes, arena);
        values->recorded = (RecordedExecution){.knows_shapes = values->recorded.knows_shapes};
    } else {
        values->arguments = resize_arguments(shapes, arena);
    }
    GivenValues *given = ARENA_NEW(arena, GivenValues, 1);
    *given = (GivenValues){values->arguments, values, shapes_key(shapes), addresses->items,
                           addresses->count};
    return given;
}
