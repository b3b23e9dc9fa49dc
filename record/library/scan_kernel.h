// The kernel that makes the digests of a call's buffers, and saves them if the call wrote NaN. It
// is launched before the call for what the call is going to overwrite, and after it for the rest.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define SCAN_FUNCTION __host__ __device__ inline
#else
#define SCAN_FUNCTION static inline __attribute__((unused))
#endif

#define SCAN_KERNEL_NAME "cudnnlog_scan"
enum { SCAN_MOST_BUFFERS = 36, SCAN_RANK = 4, SCAN_THREADS = 256 };

// How far the GPU has got with a call.
enum { CALL_WAITING, CALL_RUNNING, CALL_FINISHED, CALL_SCANNED };

typedef enum {
    FLOATS_NONE, // the elements are only hashed
    FLOATS_HALF,
    FLOATS_BFLOAT16,
    FLOATS_FLOAT,
    FLOATS_DOUBLE,
    FLOATS_E4M3,
    FLOATS_E5M2,
} FloatFormat;

SCAN_FUNCTION unsigned float_fraction_bits(FloatFormat format) {
    const unsigned char bits[] = {0, 10, 7, 23, 52, 3, 2};
    return bits[format];
}

// The least magnitude that is not finite. It is infinity, but for E4M3, which has only NaN.
SCAN_FUNCTION uint64_t float_first_special(FloatFormat format, unsigned width) {
    uint64_t all = (UINT64_C(1) << (8 * width - 1)) - 1;
    return format == FLOATS_E4M3
               ? all
               : all >> float_fraction_bits(format) << float_fraction_bits(format);
}

enum {
    SCAN_DIGEST = 1,      // make its digest in this launch
    SCAN_READ = 2,        // the call reads it
    SCAN_WRITTEN = 4,     // it is a result of the call
    SCAN_COPY = 8,        // before the call: copy it to `copy`
    SCAN_HAS_EARLIER = 16 // after the call: `copy` has what it held before
};

typedef struct {
    uint64_t address, copy;
    uint64_t strides[SCAN_RANK]; // in elements, the largest first
    uint32_t dims[SCAN_RANK];
    // If there is a list, then its sum times `list_unit` is the number of elements in use, which
    // shortens the first dimension.
    uint64_t list;
    uint32_t list_unit, list_count;
    uint16_t first_block;
    uint8_t list_width, width, floats, flags;
} ScanBuffer;

// `most` and `not_least` are 0 without a finite element. Else they are the greatest element and the
// complement of the least, in a form whose order as integers is that of the numbers.
typedef struct {
    unsigned long long nans, infinities, hash, most, not_least;
} Totals;

enum { BEFORE_CALL, AFTER_CALL, MOMENTS };

typedef enum {
    SAVED_NOT,
    SAVED_LATEST,   // the first call to write NaN after one that did not
    SAVED_FROM_NAN, // these three are the first call to write NaN with such inputs
    SAVED_FROM_INFINITY,
    SAVED_ON_REQUEST,
    SAVED_FROM_FINITE,
} SaveReason;

// In host memory, one for each call in flight.
typedef struct {
    Totals totals[SCAN_MOST_BUFFERS][MOMENTS];
    uint64_t bytes[SCAN_MOST_BUFFERS];
    uint64_t saved_at[SCAN_MOST_BUFFERS][MOMENTS]; // offsets in the room for values
    uint64_t saved_bytes;
    uint32_t reason, is_saved; // there can be a reason and no room
} ScanResult;

// In device memory, one for each call in flight. The launch after the call leaves it zeroed.
typedef struct {
    Totals totals[SCAN_MOST_BUFFERS][MOMENTS];
    unsigned finished_blocks;
} ScanSums;

// In device memory, one for each context.
typedef struct {
    unsigned long long claims; // how many saves there were, and above that the room that they use
    unsigned reasons_used, latest_used, last_wrote_nan;
} SaveState;

// In host memory, one for each context. The host writes it.
typedef struct {
    uint32_t saves_collected, latest_allowed;
} SaveControl;

// The pointers are the device's.
typedef struct {
    ScanSums *sums;
    ScanResult *result;
    volatile uint32_t *progress;
    SaveState *state;
    const volatile SaveControl *control;
    char *room;
    uint64_t room_bytes;
    uint8_t buffer_count;
    bool is_after_call, saves_anyway;
    ScanBuffer buffers[SCAN_MOST_BUFFERS];
} ScanLaunch;

// From the first element to the end of the last, with `rows` in the first dimension.
SCAN_FUNCTION uint64_t scan_span_bytes(const ScanBuffer *buffer, uint64_t rows) {
    uint64_t last = (rows - 1) * buffer->strides[0];
    for (int i = 1; i < SCAN_RANK; i++) {
        last += (buffer->dims[i] - 1) * buffer->strides[i];
    }
    return rows > 0 ? (last + 1) * buffer->width : 0;
}
