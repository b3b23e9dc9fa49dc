#include "replay/reference/attention_padding.h"

#include "replay/reference/node.h"

static const GraphTensor *tensor_of(const Builder *builder, AttentionTensor role) {
    const GraphTensor *tensor =
        attention_tensor(builder->values->attention, builder->values->graph, role);
    return tensor != NULL && !tensor->is_virtual ? tensor : NULL;
}

static RefId where_below(Builder *builder, RefId x, RefId position, AttentionTensor lengths) {
    const GraphTensor *tensor = tensor_of(builder, lengths);
    if (tensor == NULL) {
        return x;
    }
    RefId is_inside = build_binary(builder, REF_LESS, position, tensor_value(builder, tensor));
    return build_select(builder, is_inside, x, build_constant(builder, NAN));
}

void leave_padded_rows_undefined(Builder *builder) {
    static const AttentionTensor statistics[] = {ATTENTION_STATS, ATTENTION_ROW_MAX,
                                                 ATTENTION_ROW_SUM};
    builder->compute_type = REF_EXACT;
    for (size_t s = 0; s < COUNT_OF(statistics); s++) {
        const GraphTensor *tensor = tensor_of(builder, statistics[s]);
        for (size_t i = 0; tensor != NULL && i < builder->outputs.count; i++) {
            RefOutput *output = &builder->outputs.items[i];
            RefTensor place = builder->tensors.items[output->tensor];
            if (place.shape.rank == 4 && place.buffer == tensor_in_buffer(builder, tensor).buffer) {
                RefId row = build_position(builder, 2, place.shape.dims[2]);
                RefId value = where_below(builder, output->value, row, ATTENTION_Q_LENGTHS);
                output->value =
                    where_below(builder, value, build_constant(builder, 0), ATTENTION_KV_LENGTHS);
            }
        }
    }
}
