#include "analysis/findings/machine_rules.h"

#include <inttypes.h>

#include "analysis/findings/recorded_rules.h"
#include "model/sources/status_text.h"

static const char *seconds_before(const Inquiry *inquiry, const Moment *earlier) {
    double then = 0;
    double now = 0;
    return time_in_seconds(earlier->time, &then) &&
                   time_in_seconds(inquiry->subject->failure->time, &now) && now >= then
               ? arena_printf(inquiry->arena, "%.3g s earlier", now - then)
               : "earlier";
}

static void cite_moment(const Inquiry *inquiry, const Moment *moment, const char *what) {
    const CallPlace *place = &moment->place;
    cite(inquiry, place->thread->process->file, place->line,
         arena_printf(inquiry->arena, "%s (call %" PRIu64 ") %s", place->function->name,
                      place->number, what));
}

bool check_earlier_cuda_error(const Inquiry *inquiry) {
    if (check_fault_of_other_kernel(inquiry)) {
        return true;
    }
    const Subject *subject = inquiry->subject;
    const CudaFault *fault = subject->fault;
    if (fault == NULL || first_fault_is_in_cudnn(inquiry) ||
        (subject->failure->kind == FAILURE_FAULT && !subject->failure->from_console)) {
        return false;
    }
    cite_reason(inquiry, arena_printf(inquiry->arena, "\\b%d\\b", fault->number), NULL);
    inquiry->finding->shown = true;
    inquiry->finding->advice = fault->advice;
    if (fault->advice != NULL) {
        return say(
            inquiry,
            "The CUDA context was broken by %s (CUDA error %d), after which every call fails.",
            fault->meaning, fault->number);
    }
    const Precedent *precedent = subject->precedent;
    if (precedent != NULL && has_place(&precedent->last_computed.place)) {
        cite_moment(inquiry, &precedent->last_computed,
                    "is the last that computed; faults surface late");
    }
    inquiry->finding->unless_explained =
        subject->failure->from_console
            ? "The kernel is usually not cuDNN's."
            : "The kernel is usually not cuDNN's, and ran before this call.";
    return say(
        inquiry,
        "A kernel broke the CUDA context with %s (CUDA error %d), after which every call fails.",
        fault->meaning, fault->number);
}

bool check_worked_before(const Inquiry *inquiry) {
    const Precedent *precedent = inquiry->subject->precedent;
    if (precedent == NULL || !has_place(&precedent->same_call.place) ||
        status_has(inquiry, "BAD_PARAM")) {
        return false;
    }
    cite_moment(inquiry, &precedent->same_call, "has the same descriptors and choice");
    return say(
        inquiry,
        "The same call showed no failure %s, so the cause probably lies outside its arguments.",
        seconds_before(inquiry, &precedent->same_call));
}

bool check_out_of_memory(const Inquiry *inquiry) {
    const Subject *subject = inquiry->subject;
    if (subject->failure == NULL) {
        return false;
    }
    bool has_free_memory = subject->failure->has_free_memory;
    if (cite_reason(
            inquiry,
            "out of memory|cudaErrorMemoryAllocation|ALLOC_FAILED|\\berr(?:or)?\\W{1,3}2\\b",
            NULL) ||
        status_has(inquiry, "ALLOC_FAILED|ALLOCATION_FAILED")) {
        inquiry->finding->shown = true;
        return say(inquiry, "cuDNN could not allocate %smemory.",
                   status_has(inquiry, "HOST_")     ? "host "
                   : status_has(inquiry, "DEVICE_") ? "device "
                                                    : "") &&
               (!has_free_memory || say_free_memory(inquiry));
    }
    bool creates_handle = function_is_reissued_as(subject->place.function, REISSUE_CREATE_HANDLE);
    bool disguised = strcmp(subject->status, "INTERNAL_ERROR") == 0 ||
                     (creates_handle && status_has(inquiry, "NOT_INITIALIZED"));
    disguised =
        disguised &&
        (cite_reason(
             inquiry,
             "cudaMalloc|cudaHostAlloc|cuda(?:Stream|Event)Create|cublas\\w*Create|cuModuleLoad",
             NULL) ||
         subject->failure->reason == NULL);
    if (has_free_memory) {
        return check_free_memory(inquiry, disguised);
    }
    if (!disguised) {
        return false;
    }
    say(inquiry, "The device was out of memory, which cuDNN often reports this way (free memory is "
                 "not logged).");
    const Moment *handle = subject->precedent != NULL ? &subject->precedent->last_handle : NULL;
    if (creates_handle && handle != NULL && has_place(&handle->place) &&
        handle->place.thread != subject->place.thread) {
        say(inquiry,
            "Thread %" PRIu64 " made a handle %s. PyTorch makes a handle for each thread, usually "
            "at the first backward().",
            handle->place.thread->id, seconds_before(inquiry, handle));
    }
    return true;
}

bool check_library_load(const Inquiry *inquiry) {
    bool mismatched =
        status_has(inquiry, "VERSION_MISMATCH") && !status_has(inquiry, "SERIALIZATION");
    inquiry->finding->shown = true;
    return (cite_reason(inquiry,
                        "dlopen|dlsym|(?:could not|cannot|unable to) (?:load|open) (?!libnvrtc)",
                        NULL) ||
            mismatched || status_has(inquiry, "SUBLIBRARY")) &&
           say(inquiry, "%s",
               mismatched ? "The parts of cuDNN that were loaded are of different versions."
                          : "A part of cuDNN, or a library that it needs, could not be loaded.");
}

bool check_runtime_compiler(const Inquiry *inquiry) {
    inquiry->finding->shown = true;
    if (cite_reason(inquiry, "nvrtc", NULL) || status_has(inquiry, "COMPILATION_FAILED")) {
        return say(inquiry, "NVRTC, which compiles cuDNN's fused kernels, is missing, of the wrong "
                            "version, or failed.");
    }
    if (inquiry->subject->fault == NULL && cite_reason(inquiry, "\\brtc\\w*(?:->|\\.)load", NULL)) {
        return say(inquiry, "A kernel that NVRTC compiled at run time did not load. NVRTC and the "
                            "driver may not suit each other.");
    }
    inquiry->finding->shown = false;
    return status_has(inquiry, "RUNTIME_PREREQUISITE_MISSING") &&
           say(inquiry,
               "A library that cuDNN loads on demand is missing. Most often that is NVRTC.");
}

bool check_unsupported_gpu(const Inquiry *inquiry) {
    enum { TURING = 750, FIRST_VERSION_FROM_TURING = 91100 };
    const Subject *subject = inquiry->subject;
    const LogProcess *process = subject->place.thread->process;
    const Device *device = device_of(inquiry, process);
    inquiry->finding->shown = true;
    if (cite_reason(inquiry,
                    "cudaGetDeviceCount|insufficient ?driver|driver version is insufficient",
                    NULL) ||
        status_has(inquiry, "INCOMPATIBLE_CUDA")) {
        return say(
            inquiry,
            "CUDA found no usable GPU, or a driver or runtime that is too old for this cuDNN.");
    }
    inquiry->finding->shown =
        cite_reason(inquiry, "no kernel image|\\berr(?:or)?\\W{1,3}209\\b", NULL) ||
        status_has(inquiry, "ARCH_MISMATCH");
    if (subject->failure != NULL && device != NULL && device->capability > 0 &&
        device->capability < TURING && process->version >= FIRST_VERSION_FROM_TURING) {
        return say(inquiry,
                   "The GPU is sm_%" PRId64 ", and cuDNN dropped those before sm_75 in 9.11.",
                   device->capability / 10);
    }
    return inquiry->finding->shown &&
           say(inquiry, "cuDNN has no kernel for this call on this GPU's architecture.");
}

bool check_no_engine(const Inquiry *inquiry) {
    const Subject *subject = inquiry->subject;
    if (status_means_no_engine(subject->status)) {
        return say(inquiry, "cudnn-frontend found no engine for the graph.");
    }
    const Argument *descriptor = argument_first(subject->arguments);
    bool about_engines = descriptor == NULL || slice_find(descriptor->type, "_ENGINE") != NULL ||
                         slice_find(descriptor->type, "_EXECUTION_PLAN_") != NULL;
    if (!subject->place.function->has_status_record ||
        !function_may_probe(subject->place.function) || !about_engines ||
        !status_has(inquiry, "NOT_SUPPORTED")) {
        return false;
    }
    cite_reason(inquiry, ".", NULL);
    return say(inquiry, "cuDNN refused an engine for the graph, and the thread found no other: "
                        "none may support it.");
}

bool check_version_mismatch(const Inquiry *inquiry) {
    inquiry->finding->shown = true;
    return status_has(inquiry, "SERIALIZATION_VERSION_MISMATCH") &&
           say(inquiry, "A saved plan was made by another version of cuDNN.");
}
