// Data whose values depend on an element's coordinates. Like kernels/generator.h, this text is
// shared by cudnnlog's GPU kernels and the C programs that it exports. Every product that is added
// to something has a power of two as a factor, so a fused multiply-add gives the same bits.
#ifndef CUDNNLOG_PATTERN_H
#define CUDNNLOG_PATTERN_H

#include "kernels/generator.h"

enum { PATTERN_RANK = 8, PATTERN_LENGTHS = 8 };

typedef enum {
    NOISE_SIGNED,   // a random sign and a size from 1/8 to 2
    NOISE_POSITIVE, // from 1/8 to 2
    NOISE_UNIFORM,  // from -1 to 1
    NOISE_INTEGERS, // -1, 0 or 1
} Noise;

// The numbers mean + slope * row + spread * noise. `slope` and `spread` are 0 or a power of two.
typedef struct {
    double mean, slope, spread;
    Noise noise;
} Numbers;

// Which elements get the special numbers.
typedef enum {
    SPECIAL_NONE,
    SPECIAL_ROWS,            // those with row % period == phase
    SPECIAL_FIRST_COLUMN,    // column 0 of those rows
    SPECIAL_LEADING_COLUMNS, // the first `period` columns
    SPECIAL_BEFORE_DIAGONAL, // the same, but only where column < row
    SPECIAL_AT_RANDOM,       // one in `period`
    // Those past the end of a sequence. Each row, or else each `step` columns, holds a sequence,
    // and sequence i has the length lengths[i % period].
    SPECIAL_PADDING,
} Special;

typedef enum {
    PATTERN_NUMBERS,
    PATTERN_LENGTH_CYCLE, // integer i is lengths[i % period]
    PATTERN_OFFSETS,      // integer i is `step` times the sum of the first i of those lengths
    PATTERN_SHUFFLE,      // integer i is (phase + i * step) % period
} PatternKind;

typedef struct Pattern {
    PatternKind kind;
    unsigned width; // of an element, in bytes
    NumberFormat format;
    // The fastest axis comes first. Only the elements are written, and not the gaps between them.
    // With a rank of 0 the whole buffer is one row.
    unsigned rank;
    uint64_t dims[PATTERN_RANK], strides[PATTERN_RANK];
    unsigned row_axes, column_axes; // a bit for each axis that counts towards the row or the column

    Numbers usual, special;
    Special where;
    bool constant_rows;  // the elements of a row share their noise
    bool alternate_sign; // negated where the coordinates along the column axes add up to an odd
                         // number
    uint64_t period, phase, step, lengths[PATTERN_LENGTHS];
} Pattern;

typedef struct {
    uint64_t offset; // in bytes
    uint64_t bits;
} PatternElement;

GENERATOR_FUNCTION uint64_t pattern_count(const Pattern *pattern, uint64_t buffer_bytes) {
    uint64_t count = pattern->rank > 0 ? 1 : buffer_bytes / pattern->width;
    for (unsigned axis = 0; axis < pattern->rank; axis++) {
        count *= pattern->dims[axis];
    }
    return count;
}

GENERATOR_FUNCTION uint64_t pattern_integer(const Pattern *pattern, uint64_t index) {
    if (pattern->kind == PATTERN_SHUFFLE) {
        return (pattern->phase + index % pattern->period * pattern->step) % pattern->period;
    }
    uint64_t sum = 0;
    if (pattern->period == 0) {
        return 0;
    }
    for (uint64_t i = 0; i < pattern->period; i++) {
        sum += pattern->lengths[i] * (index / pattern->period + (i < index % pattern->period));
    }
    return pattern->kind == PATTERN_OFFSETS ? sum * pattern->step
                                            : pattern->lengths[index % pattern->period];
}

GENERATOR_FUNCTION bool pattern_is_special(const Pattern *pattern, uint64_t row, uint64_t column,
                                           uint64_t random) {
    switch (pattern->where) {
    case SPECIAL_ROWS:
        return row % pattern->period == pattern->phase;
    case SPECIAL_FIRST_COLUMN:
        return column == 0 && row % pattern->period == pattern->phase;
    case SPECIAL_LEADING_COLUMNS:
        return column < pattern->period;
    case SPECIAL_BEFORE_DIAGONAL:
        return column < pattern->period && column < row;
    case SPECIAL_AT_RANDOM:
        return mix_64_bits(random) % pattern->period == 0;
    case SPECIAL_PADDING:
        return column % pattern->step >=
               pattern->lengths[(row + column / pattern->step) % pattern->period];
    default:
        return false;
    }
}

GENERATOR_FUNCTION double pattern_noise(Noise noise, uint64_t seed, uint64_t index) {
    bool is_uniform = noise == NOISE_UNIFORM || noise == NOISE_INTEGERS;
    double number = draw_number(is_uniform ? VALUES_UNIFORM : VALUES_DEFAULT, seed, index);
    if (noise == NOISE_INTEGERS) {
        return (number > 1.0 / 3) - (number < -1.0 / 3);
    }
    return noise == NOISE_POSITIVE && number < 0 ? -number : number;
}

// Gives element `index` of pattern_count. `seed` is from generator_seed, and `scale` is --scale.
// The caller has to leave out an element that lies beyond the buffer.
GENERATOR_FUNCTION PatternElement pattern_element(const Pattern *pattern, double scale,
                                                  uint64_t seed, uint64_t index) {
    uint64_t offset = pattern->rank > 0 ? 0 : index;
    uint64_t row = 0, rows = 1, column = offset, columns = 1;
    uint64_t rest = index, column_sum = offset;
    for (unsigned axis = 0; axis < pattern->rank; axis++) {
        uint64_t size = pattern->dims[axis];
        uint64_t coordinate = rest % size;
        rest /= size;
        offset += coordinate * pattern->strides[axis];
        if ((pattern->row_axes >> axis & 1) != 0) {
            row += coordinate * rows;
            rows *= size;
        } else if ((pattern->column_axes >> axis & 1) != 0) {
            column += coordinate * columns;
            columns *= size;
            column_sum += coordinate;
        }
    }
    PatternElement element = {offset * pattern->width, 0};
    if (pattern->kind != PATTERN_NUMBERS) {
        element.bits = pattern_integer(pattern, index);
        return element;
    }
    Numbers numbers =
        pattern_is_special(pattern, row, column, seed + index) ? pattern->special : pattern->usual;
    double noise = pattern_noise(numbers.noise, seed, pattern->constant_rows ? row : index);
    double number = numbers.mean + numbers.slope * (double)row + numbers.spread * noise;
    number = pattern->alternate_sign && column_sum % 2 != 0 ? -number : number;
    element.bits = round_to_format(scale * number, pattern->format);
    return element;
}

// Writes the elements from `first` on, `step` apart, into a buffer of any alignment.
GENERATOR_FUNCTION void pattern_write(const Pattern *pattern, double scale, uint64_t seed,
                                      unsigned char *buffer, uint64_t bytes, uint64_t first,
                                      uint64_t step) {
    uint64_t count = pattern_count(pattern, bytes);
    for (uint64_t index = first; index < count; index += step) {
        PatternElement element = pattern_element(pattern, scale, seed, index);
        for (unsigned i = 0; i < pattern->width && element.offset + i < bytes; i++) {
            buffer[element.offset + i] = (unsigned char)(element.bits >> (8 * i));
        }
    }
}

#endif
