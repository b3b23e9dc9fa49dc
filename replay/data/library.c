#include "replay/data/library.h"

#include "replay/data/attention.h"

void data_choose(DataRequest *request) {
    if (request->computation->values.attention != NULL) {
        choose_attention_data(request);
    }
}
