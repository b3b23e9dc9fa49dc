// Evaluates a reference program, in parts that fit a given amount of memory.
#pragma once

#include "kernels/reference/comparison.h"

#ifdef __cplusplus
extern "C" {
#endif

// The results of the functions below. A positive result is a cudaError_t.
enum { REF_DONE = 0, REF_OUT_OF_MEMORY = -1 };

typedef struct RefRun RefRun;

// Where the arithmetic is done: ref_host of host.h, or ref_device of device.h.
typedef struct {
    // Writes the step's box to `result`, with the last axis running fastest.
    int (*compute)(const RefRun *run, const RefStep *step, RefNumber *result);
    int (*compare)(const RefRun *run, const RefTarget *target, RefComparison *result);
    int (*store)(const RefRun *run, const RefTarget *target);
    size_t reserved_bytes; // it uses this many bytes at the start of the scratch memory itself
    double terms_a_second; // roughly
} RefProcessor;

// All memory is the processor's: device memory for ref_device.
struct RefRun {
    const RefProcessor *processor;
    void *stream; // a cudaStream_t, for ref_device
    // The call's buffers by index, as they were before the call and as they are after it. The two
    // may be the same for a buffer that the call does not write.
    char *const *before, *const *after;
    // For intermediate values; aligned to 16 bytes. Any size works that holds what a single element
    // needs, but on a GPU less than 256 MiB is slow, and more than 2 GiB gains little.
    void *scratch;
    size_t scratch_bytes;
    // If ref_compare would take longer than about this, it compares only some tiles. The time is
    // estimated from the shapes, so the choice is the same in every run. 0 means no limit.
    double seconds;
};

// The view of a program's tensor in `buffers`. Its ragged offsets are read from `before`.
RefView ref_view_of_tensor(const RefProgram *program, int index, char *const *buffers,
                           char *const *before);
// The view of a box of a value whose numbers lie together, with the last axis running fastest.
RefView ref_view_of_box(const RefShape *shape, const RefBox *box, RefNumber *numbers);

// Compares each output in `after` with the reference. `results` has one item for each output.
int ref_compare(const RefProgram *program, const RefRun *run, RefComparison *results);
// Writes each output into `after`, rounded to its type. No output may overlap an input in `before`.
// On a GPU the writes are queued on the stream.
int ref_store(const RefProgram *program, const RefRun *run);

#ifdef __cplusplus
}
#endif
