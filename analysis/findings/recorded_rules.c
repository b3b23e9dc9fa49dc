#include "analysis/findings/recorded_rules.h"

bool first_fault_is_in_cudnn(const Inquiry *inquiry) {
    const FailureList *failures = &inquiry->summary->job->failures.failures;
    return failures->count > 0 && failures->items[0].progress == PROGRESS_RUNNING &&
           failures->items[0].certain;
}

bool check_kernel_fault(const Inquiry *inquiry) {
    const Failure *failure = inquiry->subject->failure;
    return failure != NULL && failure->progress == PROGRESS_RUNNING && failure->certain &&
           say(inquiry, "A kernel of this call broke the CUDA context. The usual causes are an "
                        "index or length out of range, a buffer that is too small or was freed, "
                        "and a bug in cuDNN. A kernel on another stream could also be to blame.");
}

bool check_fault_of_other_kernel(const Inquiry *inquiry) {
    const Failure *failure = inquiry->subject->failure;
    return failure != NULL && failure->kind == FAILURE_FAULT && !failure->from_console &&
           failure->progress != PROGRESS_RUNNING &&
           say(inquiry,
               failure->progress == PROGRESS_UNKNOWN
                   ? "A kernel broke the CUDA context. It may be one of cuDNN's or one of the "
                     "program's own."
                   : "A kernel broke the CUDA context while no call of cuDNN was running.");
}

bool say_free_memory(const Inquiry *inquiry) {
    const Choice *choice = inquiry->subject->choice;
    Figure free_memory = figure_bytes(inquiry->subject->failure->free_memory);
    return choice != NULL && choice->has_workspace
               ? say(inquiry, "The device had %s free, and the call's workspace is %s.",
                     free_memory.text, figure_bytes(choice->workspace).text)
               : say(inquiry, "The device had %s free.", free_memory.text);
}

// A handle, a stream or a loaded module takes from a few to several hundred MiB. A framework's
// allocator leaves little memory free in a healthy run too, so that alone shows nothing.
bool check_free_memory(const Inquiry *inquiry, bool fits_status) {
    const uint64_t too_little = 256ULL << 20;
    const uint64_t plenty = 2ULL << 30;
    const Failure *failure = inquiry->subject->failure;
    bool is_short = failure->free_memory < too_little;
    bool may_fit = is_short && status_has(inquiry, "EXECUTION_FAILED|INTERNAL_ERROR");
    bool follows_fault =
        inquiry->summary->job->failures.failures.items[0].progress != PROGRESS_NO_FAULT;
    if (follows_fault || failure->progress != PROGRESS_NO_FAULT || failure->free_memory >= plenty ||
        !(fits_status || may_fit)) {
        return false;
    }
    inquiry->finding->shown = fits_status && is_short;
    say(inquiry, "The device %s out of memory, which cuDNN often reports this way.",
        inquiry->finding->shown ? "was" : "may have been");
    return say_free_memory(inquiry);
}
