// What stands in for the functions that newer versions of cuDNN dropped.
#include "replay/plan/derive.h"

static void ask_for_best_algorithm(const Edit *call) {
    // 7.x logs the input's descriptor under the filter's name, and before it.
    if (edit_get(call, "srcDesc|diffDesc") == NULL) {
        edit_rename(call, "srcDesc=filterDesc");
    }
    edit_set_integer(call, "requestedAlgoCount", 1);
}

#define GET_ALGORITHM(direction)                                                                   \
    {                                                                                              \
        "cudnnGetConvolution" direction "Algorithm",                                               \
            "cudnnGetConvolution" direction "Algorithm_v7", ask_for_best_algorithm,                \
            "it takes no preference or memory limit"                                               \
    }

static const Derivation translations[] = {
    GET_ALGORITHM("Forward"),
    GET_ALGORITHM("BackwardData"),
    GET_ALGORITHM("BackwardFilter"),
};

const Derivation *derive_translation_of(const char *function) {
    return derivation_find(translations, COUNT_OF(translations), function);
}
