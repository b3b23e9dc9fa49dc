#include "replay/plan/extent.h"

bool extent_read(RecipeStore *store, const ApiArgument *argument, const Field *arguments,
                 Buffer *buffer, Error *error) {
    const Field *extent = field_child(arguments, argument->extent);
    // cuDNN does not touch a buffer whose descriptor is null.
    if (field_is_null(extent) || field_unsigned(extent, &buffer->bytes)) {
        buffer->fill = fill_for(NULL, argument->content);
        return true;
    }
    Tensor tensor;
    if (!tensor_read(extent, &store->scratch, &tensor)) {
        return FAIL(error, "the shape of %s cannot be read", buffer->name);
    }
    if (tensor.type == NULL) {
        return FAIL(error, "%s has a data type that cudnnlog does not know", buffer->name);
    }
    if (!tensor_span(&tensor, &buffer->bytes)) {
        return FAIL(error,
                    "%s has a negative dimension or stride, or more bytes than 64 bits count",
                    buffer->name);
    }
    buffer->fill = fill_for(tensor.type, argument->content);
    return true;
}
