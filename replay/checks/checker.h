// The device memory that the checks work in, and the reference programs that run in it.
#pragma once

#include "replay/checks/block_copy.h"
#include "replay/reference/kept_reference.h"

// Zeroed, it is empty.
typedef struct {
    BlockCopy before, after; // of a call's block
    void *scratch;           // for the reference
    size_t scratch_bytes;
    // The error bounds depend on two properties of the engine, so there are up to four references.
    KeptReference kept[2][2];
    bool keeps_reference;
} Checker;

// Each of these waits for the GPU, and returns a cudaError_t.

// Copies the block to `before`.
int checker_snapshot(Checker *checker, const PlacedBuffers *buffers);
// Compares the block with what the program computes from `before`. `results` has one item for each
// output, and `seconds` is the limit of RefRun.
int checker_compare(Checker *checker, const PlacedBuffers *buffers, const RefProgram *program,
                    double seconds, RefComparison *results);
// The same for the results in `after`.
int checker_compare_copy(Checker *checker, const PlacedBuffers *buffers, const RefProgram *program,
                         double seconds, RefComparison *results);
// These two overwrite `before`. The first writes the program's outputs into the block.
int checker_store(Checker *checker, const PlacedBuffers *buffers, const RefProgram *program);
// Poisons the bytes that lie between the elements of strided buffers, and belong to no buffer.
int checker_poison_gaps(Checker *checker, const PlacedBuffers *buffers);
// Copies a buffer's elements, but not the gaps between them, from `before` into the block.
int checker_restore(const Checker *checker, const PlacedBuffers *buffers, size_t index);

// While `keeps` is true, all comparisons have to be for one operation on the same inputs, and its
// reference is evaluated only once if it fits. Each call drops what was kept before.
void checker_keep_reference(Checker *checker, bool keeps);
void checker_free(Checker *checker);
