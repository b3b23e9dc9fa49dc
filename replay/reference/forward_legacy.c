#include "replay/reference/forward_legacy.h"

#include "replay/reference/activation.h"
#include "replay/reference/ctc.h"
#include "replay/reference/pooling.h"

void forward_legacy(Builder *builder) {
    static const struct {
        const char *kinds; // "one|another"
        void (*restore)(Builder *builder);
    } results[] = {
        {"activation_backward", restore_activation_result},
        {"softmax_backward", restore_softmax_result},
        {"pooling_backward", restore_pooling_result},
        {"lrn_backward", restore_lrn_result},
        {"ctc_loss", restore_ctc_probabilities},
    };
    const char *kind = builder->recipe->function->kind;
    builder->compute_type = REF_FLOAT;
    for (size_t i = 0; kind != NULL && i < COUNT_OF(results); i++) {
        if (slice_is_any(slice_of(kind), results[i].kinds)) {
            results[i].restore(builder);
        }
    }
}
