// Reads and writes the elements of tensors in memory. A tensor may lie at any alignment.
#pragma once

#include "kernels/generator.h"
#include "kernels/reference/numbers.h"

// A tensor, a constant or a computed part of a value, as an operation sees it.
typedef struct {
    char *start; // NULL for a constant, and for an absent input
    RefType type;
    RefShape shape; // of the whole value; the rank of an absent input is 0
    // Index i lies at element origin + sum(i * strides). An axis of size 1 has the stride 0, so any
    // index may be used along it.
    int64_t origin, strides[REF_RANK];
    RefNumber constant;
    // See RefTensor.
    int lanes, lane_axis;
    int64_t capacity, ragged_unit, ragged_stride;
    const char *ragged_offsets;
    RefType ragged_type;
} RefView;

REF_FUNCTION uint64_t ref_load_bits(const char *start, int64_t offset, int bits) {
    if (bits < 8) {
        int64_t bit = offset * bits;
        return (uint64_t)((uint8_t)start[bit >> 3] >> (bit & 7)) & ((1U << bits) - 1);
    }
    int width = bits >> 3;
    const char *at = start + offset * width;
#ifdef __CUDA_ARCH__
    if (width > 1 && ((uintptr_t)at & (width - 1)) == 0) {
        return width == 2   ? *(const uint16_t *)at
               : width == 4 ? *(const uint32_t *)at
                            : *(const uint64_t *)at;
    }
#endif
    uint64_t word = 0;
    for (int i = 0; i < width; i++) {
        word |= (uint64_t)(uint8_t)at[i] << (8 * i);
    }
    return word;
}

// Magnitudes above `infinity` are NaN. `scale` is 2 to the power of 1023 minus the exponent's bias.
REF_FUNCTION double ref_decode_float(uint64_t word, int bits, int fraction_bits, uint64_t infinity,
                                     double scale) {
    uint64_t magnitude = word & (((uint64_t)1 << (bits - 1)) - 1);
    uint64_t moved = magnitude << (52 - fraction_bits);
    double number = 0;
    memcpy(&number, &moved, sizeof number);
    number = magnitude < infinity ? number * scale : magnitude == infinity ? INFINITY : NAN;
    return word >> (bits - 1) != 0 ? -number : number;
}

REF_FUNCTION double ref_decode(const char *start, int64_t offset, RefType type) {
    switch (type) {
    case REF_HALF:
        return ref_decode_float(ref_load_bits(start, offset, 16), 16, 10, 0x7C00, 0x1p1008);
    case REF_BFLOAT16:
        return ref_decode_float(ref_load_bits(start, offset, 16), 16, 7, 0x7F80, 0x1p896);
    case REF_FLOAT:
        return ref_decode_float(ref_load_bits(start, offset, 32), 32, 23, 0x7F800000, 0x1p896);
    default:
        break;
    }
    int bits = ref_format(type).bits;
    uint64_t word = ref_load_bits(start, offset, bits);
    switch (type) {
    case REF_DOUBLE:
        return ref_decode_float(word, 64, 52, 0x7FF0000000000000U, 1);
    case REF_E4M3:
        return (word & 0x7F) == 0x7F ? NAN : ref_decode_float(word, 8, 3, 0x80, 0x1p1016);
    case REF_E5M2:
        return ref_decode_float(word, 8, 2, 0x7C, 0x1p1008);
    case REF_E2M1:
        return ref_decode_float(word, 4, 1, 8, 0x1p1022);
    case REF_E8M0:
        return word == 0xFF ? NAN : ldexp(1.0, (int)word - 127);
    case REF_INT64:
    case REF_INT32:
    case REF_INT8:
    case REF_INT4:
        return (double)((int64_t)(word << (64 - bits)) >> (64 - bits));
    default:
        return (double)word;
    }
}

// The bits of the nearest number of the type.
REF_FUNCTION uint64_t ref_encode(double value, RefType type) {
    RefFormat range = ref_format(type);
    if (range.saturates && (type >= REF_E2M1 || !isnan(value))) {
        value = fmin(fmax(value, range.lowest), range.highest);
    }
    if (type >= REF_INT64) {
        return (uint64_t)(int64_t)rint(value);
    }
    if (type == REF_E8M0) {
        return (uint64_t)(ceil(log2(value)) + 127);
    }
    const NumberFormat formats[] = {
        {5, 10, 0x7C00}, {8, 7, 0x7F80}, {4, 3, 0x7E}, {5, 2, 0x7B}, {2, 1, 7}};
    const NumberFormat single = {8, 23, 0x7F800000};
    const NumberFormat wide = {11, 52, 0};
    return round_to_format(value, type == REF_DOUBLE ? wide
                                  : type < REF_HALF  ? single
                                                     : formats[type - REF_HALF]);
}

// Where an element lies, or -1 if a ragged tensor has no such element.
REF_FUNCTION int64_t ref_locate(const RefView *view, const int64_t index[REF_RANK]) {
    int64_t offset = view->origin;
    for (int d = 0; d < REF_RANK; d++) {
        int64_t i = index[d];
        offset += view->lanes > 1 && d == view->lane_axis
                      ? i / view->lanes * view->strides[d] + i % view->lanes
                      : i * view->strides[d];
    }
    if (view->ragged_unit == 0) {
        return offset;
    }
    int64_t at = view->shape.dims[0] > 1 ? index[0] * view->ragged_stride : 0;
    double unit = (double)view->ragged_unit;
    double first = unit * ref_decode(view->ragged_offsets, at, view->ragged_type);
    double end =
        unit * ref_decode(view->ragged_offsets, at + view->ragged_stride, view->ragged_type);
    return first >= 0 && first + (double)offset < fmin(end, (double)view->capacity)
               ? (int64_t)first + offset
               : -1;
}

REF_FUNCTION RefNumber ref_load(const RefView *view, int64_t offset) {
    if (view->start == NULL) {
        return view->constant;
    }
    return view->type == REF_EXACT ? ((const RefNumber *)(const void *)view->start)[offset]
                                   : ref_number(ref_decode(view->start, offset, view->type), 0);
}

// An element that a ragged tensor lacks is read as 0.
REF_FUNCTION RefNumber ref_read(const RefView *view, const int64_t index[REF_RANK]) {
    int64_t offset = ref_locate(view, index);
    return offset >= 0 ? ref_load(view, offset) : ref_number(0, 0);
}

REF_FUNCTION void ref_write(const RefView *view, int64_t offset, double value) {
    int bits = ref_format(view->type).bits;
    uint64_t word = ref_encode(value, view->type);
    char *at = view->start + offset * bits / 8;
    for (int i = 0; i < bits / 8; i++) {
        at[i] = (char)(word >> (8 * i));
    }
    if (bits >= 8) {
        return;
    }
    int shift = (int)(offset * bits % 8);
    unsigned mask = ((1U << bits) - 1) << shift;
    unsigned set = (unsigned)word << shift & mask;
#ifdef __CUDA_ARCH__
    // Other threads write the other elements of this byte.
    unsigned *whole = (unsigned *)((uintptr_t)at & ~(uintptr_t)3);
    atomicAnd(whole, ~(mask << 8 * ((uintptr_t)at & 3)));
    atomicOr(whole, set << 8 * ((uintptr_t)at & 3));
#else
    *at = (char)(((uint8_t)*at & ~mask) | set);
#endif
}
