#include "replay/data/library.h"

#include "replay/data/attention.h"
#include "replay/data/layers.h"
#include "replay/data/lengths.h"
#include "replay/data/products.h"
#include "replay/data/sequences.h"
#include "replay/data/structured.h"

void data_choose(DataRequest *request) {
    const Computation *computation = request->computation;
    choose_structured_data(request);
    if (computation->values.attention != NULL) {
        choose_attention_data(request);
        choose_attention_lengths(request);
    } else if (computation->operation.problem.multiplies) {
        choose_product_data(request);
    } else {
        choose_layer_data(request);
        choose_sequence_data(request);
    }
}
