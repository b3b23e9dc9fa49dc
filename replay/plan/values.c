#include "replay/plan/values.h"

#include <math.h>

#include "base/memory.h"
#include "replay/data/formats.h"

// `set` fixes the high bits of the exponent and `keep` frees its two lowest.
static const struct {
    int lane;
    unsigned bits;
    uint64_t sign, keep, set;
} patterns[] = {
    {API_DATA_DOUBLE, 64, 1ULL << 63, 0x003fffffffffffff, 0x3fc0000000000000},
    {API_DATA_FLOAT, 32, 0x80000000, 0x01ffffff, 0x3e000000},
    {API_DATA_BFLOAT16, 16, 0x8000, 0x01ff, 0x3e00},
    {API_DATA_HALF, 16, 0x8000, 0x0fff, 0x3000},
    {API_DATA_FP8_E5M2, 8, 0x80, 0x0f, 0x30},
    {API_DATA_FP8_E4M3, 8, 0x80, 0x1f, 0x20},
    {API_DATA_FP8_E5M3, 8, 0, 0x1f, 0x60},
    {API_DATA_FP8_E8M0, 8, 0, 0x03, 0x7c},
    {API_DATA_FP4_E2M1, 4, 0x8, 0x2, 0x1},
    {API_DATA_INT4, 4, 0, 0x3, 0},
    {API_DATA_UINT4, 4, 0, 0x3, 0},
    {API_DATA_INT8, 8, 0, 0x03, 0},
    {API_DATA_UINT8, 8, 0, 0x03, 0},
    {API_DATA_BOOLEAN, 8, 0, 0x01, 0},
    {API_DATA_INT32, 32, 0, 0x01, 0},
    {API_DATA_UINT32, 32, 0, 0x01, 0},
    {API_DATA_INT64, 64, 0, 0x01, 0},
};

Fill fill_for(const DataType *type, Content content) {
    Fill fill = {.kind = FILL_RANDOM, .data = content == CONTENT_ANY ? type : NULL};
    if (content == CONTENT_PEER_SUMS) {
        // Each sum is followed by a flag, and the kernel waits for ever unless that is 1.
        return (Fill){FILL_RANDOM, .keep = 0x01ffffff, .set = 0x000000013e000000};
    }
    for (size_t i = 0; type != NULL && content != CONTENT_ZERO && i < COUNT_OF(patterns); i++) {
        if (patterns[i].lane != type->lane) {
            continue;
        }
        uint64_t keep = patterns[i].keep | (content == CONTENT_POSITIVE ? 0 : patterns[i].sign);
        for (unsigned shift = 0; shift < 64; shift += patterns[i].bits) {
            fill.keep |= keep << shift;
            fill.set |= patterns[i].set << shift;
        }
    }
    return fill;
}

Fill fill_with_number(const DataType *type, double number) {
    Fill fill = {.kind = FILL_RANDOM};
    for (unsigned shift = 0; shift < 64; shift += type->bits) {
        fill.set |= round_to_format(number, number_format(type)) << shift;
    }
    return fill;
}

Fill fill_with_ramp(const DataType *type, uint64_t first, uint64_t step, uint64_t modulus) {
    return (Fill){
        .kind = FILL_RAMP,
        .first = first,
        .step = step,
        .modulus = modulus > 0 ? modulus : UINT64_MAX,
        .width = type->bits >= 64 ? 8 : (type->bits + 7) / 8,
    };
}

int fill_round(const Fill *fill) {
    if (fill->kind == FILL_PATTERN && fill->pattern->kind == PATTERN_NUMBERS) {
        return 1;
    }
    if (fill->kind != FILL_RANDOM) {
        return fill->kind == FILL_NOTHING ? -1 : 2;
    }
    return fill->keep >> 63 == 0;
}

Generator fill_generator(const Fill *fill) {
    if (fill->kind == FILL_PATTERN) {
        return (Generator){GENERATE_PATTERN, .pattern = fill->pattern};
    }
    if (fill->kind == FILL_RAMP) {
        return (Generator){GENERATE_RAMP, fill->width, .first = fill->first, .step = fill->step,
                           .modulus = fill->modulus};
    }
    NumberFormat format = number_format(fill->data);
    return (Generator){format.exponent_bits > 0 ? GENERATE_NUMBERS : GENERATE_BITS,
                       (1 + format.exponent_bits + format.fraction_bits) / 8,
                       fill->keep,
                       fill->set,
                       .format = format,
                       .factor = fill->factor};
}

static uint64_t encode_integer(double value) {
    if (!(fabs(value) < 0x1p63)) {
        return value > 0 ? INT64_MAX : (uint64_t)INT64_MIN;
    }
    return (uint64_t)(int64_t)value;
}

bool scalar_encode(const DataType *type, double value, Scalar *scalar) {
    *scalar = (Scalar){0};
    uint64_t bits = 0;
    switch (type != NULL ? type->lane : -1) {
    case API_DATA_DOUBLE:
    case API_DATA_FLOAT:
    case API_DATA_BFLOAT16:
    case API_DATA_HALF:
        bits = round_to_format(value, number_format(type));
        break;
    case API_DATA_FP8_E5M2:
        bits = round_to_format(value, (NumberFormat){5, 2, 0x7c}); // a logged infinity stays one
        break;
    case API_DATA_INT8:
    case API_DATA_UINT8:
    case API_DATA_BOOLEAN:
    case API_DATA_INT32:
    case API_DATA_UINT32:
    case API_DATA_INT64:
        bits = encode_integer(value);
        break;
    default:
        return false;
    }
    scalar->type = type->lane;
    memcpy(scalar->bytes, &bits, sizeof bits); // Every host that CUDA runs on is little-endian.
    return true;
}
