#include "replay/data/formats.h"

#include <math.h>

NumberFormat number_format(const DataType *type) {
    switch (type != NULL ? type->lane : -1) {
    case API_DATA_DOUBLE:
        return (NumberFormat){11, 52, 0x7ff0000000000000};
    case API_DATA_FLOAT:
        return (NumberFormat){8, 23, 0x7f800000};
    case API_DATA_BFLOAT16:
        return (NumberFormat){8, 7, 0x7f80};
    case API_DATA_HALF:
        return (NumberFormat){5, 10, 0x7c00};
    case API_DATA_FP8_E5M2:
        return (NumberFormat){5, 2, 0x7b};
    case API_DATA_FP8_E4M3:
        return (NumberFormat){4, 3, 0x7e};
    default:
        return (NumberFormat){0};
    }
}

double format_limit(NumberFormat format) {
    uint64_t unit = (uint64_t)1 << format.fraction_bits;
    uint64_t bits = format.overflow - (format.overflow % unit == 0);
    int exponent = (int)(bits / unit) - ((1 << format.exponent_bits) / 2 - 1);
    return ldexp((double)(unit + bits % unit), exponent - (int)format.fraction_bits);
}

double power_of_two_below(double number) {
    return ldexp(1, ilogb(number));
}
