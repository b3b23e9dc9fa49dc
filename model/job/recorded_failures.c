#include "model/job/recorded_failures.h"

// No argument of a call causes a device-side assertion, which cuDNN's kernels do not have, or an
// error of the hardware.
static bool comes_from_elsewhere(const char *fault) {
    return slice_is_any(slice_without_prefix(slice_of(fault), "CUDA_ERROR_"),
                        "ASSERT|ECC_UNCORRECTABLE|NVLINK_UNCORRECTABLE|CONTAINED");
}

static const char *doubt_about(const Recorded *recorded) {
    if (recorded->progress == PROGRESS_WAITING) {
        return "The fault probably comes from an earlier kernel that is not cuDNN's.";
    }
    if (recorded->progress == PROGRESS_FINISHED) {
        return "The fault probably comes from a later kernel that is not cuDNN's.";
    }
    if (comes_from_elsewhere(recorded->fault)) {
        return "An error of this kind comes from another kernel or from the hardware.";
    }
    return recorded->progress == PROGRESS_UNKNOWN
               ? "The calls came too quickly to follow each one. With CUDA_LAUNCH_BLOCKING=1 or "
                 "--tensors, a recording shows which was running."
               : NULL;
}

// A fault ends the process's use of its GPU, and the recorder reports it with every call that was
// in flight. Each call that may have been running stands for the fault. Without one, the first call
// does.
static void add_fault(Failures *failures, const Call *call, Catalog *catalog,
                      const Recorded *recorded) {
    bool is_running = may_have_been_running(recorded->progress);
    const char *several_streams =
        "Calls were in flight on several streams, and any of them may have faulted.";
    const char *doubt = doubt_about(recorded);
    uint64_t waiting = recorded->progress == PROGRESS_WAITING;
    for (size_t i = failures->failures.count; i-- > 0;) {
        Failure *other = &failures->failures.items[i];
        if (other->progress == PROGRESS_NO_FAULT ||
            other->place.thread->process != call->place.thread->process) {
            continue;
        }
        if (!is_running) {
            other->waiting_calls += waiting;
            return;
        }
        if (may_have_been_running(other->progress)) {
            doubt = recorded->progress == PROGRESS_RUNNING ? several_streams : doubt;
            if (other->progress == PROGRESS_RUNNING && other->kind == FAILURE_FAULT) {
                failure_cast_doubt(other, several_streams);
            }
        } else if (other->kind == FAILURE_FAULT) {
            waiting += other->waiting_calls;
            failures_remove(failures, i);
        }
    }
    if (!call_failed(call)) {
        Failure *failure =
            failures_add_unreported(failures, call, catalog, FAILURE_FAULT, recorded->fault);
        failure->waiting_calls = waiting;
        failure_cast_doubt(failure, doubt);
    }
}

void recorded_failures_add(Failures *failures, const Call *call, Catalog *catalog,
                           const Recorded *recorded) {
    if (recorded->progress != PROGRESS_NO_FAULT) {
        add_fault(failures, call, catalog, recorded);
    } else if (call_never_returned(call) && !call_failed(call)) {
        failure_cast_doubt(
            failures_add_unreported(failures, call, catalog, FAILURE_NO_RETURN, STATUS_NO_RETURN),
            "The process crashed or hung in this call, or was ended from outside while it ran.");
    }
}
