#include "replay/plan/product.h"

NumberType number_type(const DataType *type) {
    switch (type != NULL ? type->id : -1) {
    case API_DATA_DOUBLE:
        return NUMBER_DOUBLE;
    case API_DATA_FLOAT:
        return NUMBER_FLOAT;
    case API_DATA_HALF:
        return NUMBER_HALF;
    case API_DATA_BFLOAT16:
        return NUMBER_BFLOAT16;
    case API_DATA_FP8_E4M3:
        return NUMBER_E4M3;
    case API_DATA_FP8_E5M2:
        return NUMBER_E5M2;
    default:
        return NUMBER_OTHER;
    }
}
