#include "replay/data/data_sets.h"

#include <string.h>

static const struct {
    const char *name, *description;
} sets[DATA_SETS] = {
#define X(constant, name, description) [DATA_##constant] = {name, description},
    DATA_SET_LIST(X)
#undef X
};

const char *data_set_name(DataSet set) {
    return sets[set].name;
}

const char *data_set_description(DataSet set) {
    return sets[set].description;
}

bool data_set_find(const char *name, DataSet *set) {
    for (DataSet candidate = DATA_MILD + 1; candidate < DATA_SETS; candidate++) {
        if (strcmp(name, sets[candidate].name) == 0) {
            *set = candidate;
            return true;
        }
    }
    return false;
}
