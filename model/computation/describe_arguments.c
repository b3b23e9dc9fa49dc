#include "model/computation/describe_arguments.h"

#include "model/computation/argument_properties.h"
#include "model/computation/describe_attention.h"
#include "model/computation/describe_rnn.h"

static bool is_usual_scalar(const Argument *argument) {
    return argument->is_number &&
           ((slice_starts_with(argument->name, "alpha") && argument->real == 1) ||
            (slice_starts_with(argument->name, "beta") && argument->real == 0));
}

static void add_value(Description *description, const Argument *argument) {
    Slice symbol = argument->symbol;
    if (slice_take(&symbol, "CUDNN_") && !slice_starts_with(symbol, "DATA_")) {
        description_add(description, "%s", arena_lowercase(description->arena, symbol));
    } else if (argument->is_number && (slice_starts_with(argument->type, "CUDNN_DATA_") ||
                                       slice_is_any(argument->type, "float|double"))) {
        description_add(description, "%.*s %g", SLICE_ARGS(argument->name), argument->real);
    } else {
        description_add(description, "%.*s %s", SLICE_ARGS(argument->name),
                        arena_lowercase(description->arena, slice_without_prefix(symbol, "DATA_")));
    }
}

static void add_block(Description *description, const Argument *block, bool with_values) {
    FOR_EACH_ARGUMENT (argument, block) {
        Tensor shape;
        if (!argument_is_in_problem(argument)) {
            continue;
        }
        if (argument->form != FORM_BLOCK) {
            if (with_values && !is_usual_scalar(argument)) {
                add_value(description, argument);
            }
        } else if (tensor_of_descriptor(argument, description->arena, &shape)) {
            Slice name = slice_without_suffix(slice_without_suffix(argument->name, "Desc"), "desc");
            description_add_operand(description, name, shape);
        } else {
            add_block(description, argument, with_values);
        }
    }
}

Problem describe_arguments(const CallValues *values, const Convolution *convolution, Arena *arena) {
    Description description = {.arena = arena};
    if (convolution != NULL) {
        description_add_convolution(&description, convolution);
    } else {
        bool is_described =
            describe_rnn(&description, values) || describe_legacy_attention(&description, values);
        add_block(&description, values->arguments, !is_described);
    }
    const ApiFunction *row = values->function->row;
    return description_finish(
        &description, row != NULL && row->kind != NULL ? row->kind : values->function->name);
}
