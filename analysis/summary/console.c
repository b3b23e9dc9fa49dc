#include "analysis/summary/console.h"

#include <stdio.h>

#include "base/memory.h"

#define SIGN(text)                                                                                 \
    { text, sizeof(text) - 1 }

// The first row that matches a line is used. The text of every row has to contain a space or an
// underscore.
static const struct {
    ClueKind kind;
    const char *sign, *also; // both have to be in the line
} signs[] = {
    {CLUE_FAULT, "Assertion `", "thread: ["},
    {CLUE_FAULT, "device-side assert triggered", ""},
    {CLUE_FAULT, "an illegal memory access", ""},
    {CLUE_FAULT, "an illegal instruction", ""},
    {CLUE_FAULT, "unspecified launch failure", ""},
    {CLUE_FAULT, "misaligned address", "CUDA"},
    {CLUE_FAULT, "uncorrectable ECC error", ""},
    {CLUE_FAULT, "CUDA_ERROR_ILLEGAL_", ""},
    {CLUE_FAULT, "CUDA_ERROR_LAUNCH_FAILED", ""},
    {CLUE_MEMORY, "out of memory", "CUDA"},
    {CLUE_MEMORY, "out of memory", "GPU"},
    {CLUE_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", ""},
    {CLUE_MEMORY, "cudaErrorMemoryAllocation", ""},
    {CLUE_MEMORY, "RESOURCE_EXHAUSTED", "emory"},
    {CLUE_MEMORY, "CUBLAS_STATUS_ALLOC_FAILED", ""},
    {CLUE_COMPILER, "libnvrtc", "not "},
    {CLUE_COMPILER, "nvrtc: error", ""},
    {CLUE_COMPILER, "NVRTC_ERROR_", ""},
    {CLUE_LOADER, "Could not load library", ""},
    {CLUE_LOADER, "Could not load symbol", ""},
    {CLUE_LOADER, "Could not locate ", ".dll"},
    {CLUE_LOADER, "Unable to load any of", "cudnn"},
    {CLUE_LOADER, "Cannot load symbol", ""},
    {CLUE_LOADER, "cannot open shared object", "libcudnn"},
    {CLUE_LOADER, "undefined symbol", "libcudnn"},
    {CLUE_GPU, "no kernel image is available", ""},
    {CLUE_GPU, "CUDA capability", "not compatible"},
    {CLUE_GPU, "driver version is insufficient", ""},
    {CLUE_NO_ENGINE, "unable to find an engine", ""},
    {CLUE_NO_ENGINE, "No valid engine configs", ""},
    {CLUE_NO_ENGINE, "No execution plans support", ""},
    {CLUE_NO_ENGINE, "No valid execution plans", ""},
    {CLUE_NO_ENGINE, "No execution plans built", ""},
    // The frontend's message about each engine that was refused, or a traceback without its header.
    {CLUE_NO_ENGINE, "Warning: CUDNN_STATUS_NOT_SUPPORTED", "; Reason:"},
    {CLUE_NO_ENGINE, "Unable to find a valid cuDNN algorithm", ""},
    {CLUE_NO_ENGINE, "no valid convolution algorithms", ""},
    {CLUE_NO_ENGINE, "No algorithm worked", ""},
    {CLUE_VERSIONS, "Loaded runtime CuDNN library", ""},
    {CLUE_VERSIONS, "cuDNN version incompatibility", ""},
};

void console_add_line(Clue clues[CLUE_KINDS], const char *file, uint64_t line, Slice text) {
    // Most lines of a log with labels are nothing but a label, such as "[rank3]:".
    if (slice_find(text, " ") == NULL && slice_find(text, "_") == NULL) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        const char *found = slice_find(text, signs[i].sign);
        if (found == NULL || slice_find(text, signs[i].also) == NULL) {
            continue;
        }
        Clue *clue = &clues[signs[i].kind];
        if (clue->file == NULL) {
            size_t before = (size_t)(found - text.data);
            text = slice_trim(slice_skip(text, before > sizeof clue->text / 2 ? before : 0));
            *clue = (Clue){file, .line = line};
            snprintf(clue->text, sizeof clue->text, "%.*s", SLICE_ARGS(text));
        }
        return;
    }
}
