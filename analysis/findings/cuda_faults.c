#include "analysis/findings/cuda_faults.h"

#include "base/memory.h"
#include "base/pattern.h"

#define HARDWARE                                                                                   \
    "Look for Xid messages in dmesg, check nvidia-smi -q, and run the job on another GPU."

// tests/library/test_parameters.py compares these with CUDA's header.
static const CudaFault faults[] = {
    {214, "ECC_UNCORRECTABLE", "an uncorrectable ECC error", HARDWARE},
    {226, "CONTAINED", "a contained error of the hardware or of a peer's memory", HARDWARE},
    {CUDA_ILLEGAL_ADDRESS, "ILLEGAL_ADDRESS", "an illegal memory access", NULL},
    {702, "LAUNCH_TIMEOUT", "a kernel that ran past the display's time limit",
     "Use a GPU that drives no display, or a smaller batch."},
    {710, "ASSERT", "a device-side assertion", NULL},
    {714, "HARDWARE_STACK_ERROR", "a stack error", NULL},
    {715, "ILLEGAL_INSTRUCTION", "an illegal instruction", NULL},
    {CUDA_MISALIGNED_ADDRESS, "MISALIGNED_ADDRESS", "a misaligned address", NULL},
    {717, "INVALID_ADDRESS_SPACE", "an invalid address space", NULL},
    {718, "INVALID_PC", "an invalid program counter", NULL},
    {719, "LAUNCH_FAILED", "a launch failure", NULL},
    {721, "TENSOR_MEMORY_LEAK", "tensor memory that was not freed", NULL},
    {810, "MPS_CLIENT_TERMINATED", "the MPS server, which ended this client",
     "Look in the MPS server's log for the reason."},
    {911, "EXTERNAL_DEVICE", "an error in a device outside CUDA",
     "Check the device that shares memory with the GPU, and dmesg."},
};

static const CudaFault *fault_numbered(int64_t number) {
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        if (faults[i].number == number) {
            return &faults[i];
        }
    }
    return NULL;
}

static const CudaFault *fault_named(Slice name) {
    bool is_of_cuda = slice_take(&name, "CUDA_ERROR_");
    for (size_t i = 0; is_of_cuda && i < COUNT_OF(faults); i++) {
        if (slice_is(name, faults[i].name)) {
            return &faults[i];
        }
    }
    return NULL;
}

static const CudaFault *fault_in_reason(Slice reason) {
    Slice digits = {0};
    int64_t number = 0;
    return pattern_capture("(?i)\\berr(?:or)?(?: code)?\\W{1,3}(\\d{3})\\b", reason, &digits) &&
                   slice_take_signed(&digits, &number)
               ? fault_numbered(number)
               : NULL;
}

const CudaFault *cuda_fault_of(const Failure *failure) {
    if (failure->progress != PROGRESS_NO_FAULT) {
        return fault_numbered(failure->fault_code);
    }
    if (failure->kind == FAILURE_FAULT) {
        return fault_named(slice_of(failure->status));
    }
    const CudaFault *fault = NULL;
    TracebackCursor cursor = {0};
    while (fault == NULL && failure->call != NULL && call_next_message(failure->call, &cursor)) {
        if (cursor.message.is_error || slice_is(cursor.message.status, failure->status)) {
            fault = fault_in_reason(cursor.message.reason);
        }
    }
    return fault;
}
