// Looks through device memory. All run on the default stream, wait, and return a cudaError_t.
#pragma once

#include <stdbool.h>

#include "kernels/view.h"

#ifdef __cplusplus
extern "C" {
#endif

// Memory is filled with this before a checked call. In every floating-point type it is a NaN, and
// not the one that arithmetic gives.
enum { POISON = 0xFF };

typedef struct {
    unsigned long long count;
    unsigned long long first; // an offset from the start, in elements or bytes
} Hits;

typedef struct {
    Hits poisoned, not_finite; // no element is in both
} Scan;

// `dense` says that the view's elements fill its span, in whatever order.
int scan_numbers(const View *view, bool dense, Scan *scan);
// Counts the bytes that differ. It is fast where both are aligned alike to 16 bytes.
int compare_bytes(const char *a, const char *b, uint64_t bytes, Hits *hits);
// Copies the view's elements, and not the gaps between them, from a buffer of the same layout.
int copy_elements(const View *to, const char *from);

#ifdef __cplusplus
}
#endif
