#include "analysis/summary/console.h"

#include <stdio.h>

#include "base/pattern.h"
#include "model/sources/status_text.h"

enum {
    IS_ERROR = 1,    // a program does not usually go on after it
    MEANS_CUDNN = 2, // it comes only from a use of cuDNN, although it need not say so
    CUDNN_ERROR = IS_ERROR | MEANS_CUDNN,
};

typedef struct {
    ClueKind kind;
    const char *text, *also; // both have to be in the line
    unsigned flags;
    const char *fault; // the CUDA driver's name for it, without "CUDA_ERROR_"
} Sign;

// The text of every row has to contain a space or an underscore.
static const Sign signs[] = {
    {CLUE_FAULT, "Assertion `", "thread: [", .fault = "ASSERT"},
    {CLUE_FAULT, "device-side assert triggered", "", .fault = "ASSERT"},
    {CLUE_FAULT, "an illegal memory access", "", .fault = "ILLEGAL_ADDRESS"},
    {CLUE_FAULT, "CUDA_ERROR_ILLEGAL_ADDRESS", "", .fault = "ILLEGAL_ADDRESS"},
    {CLUE_FAULT, "an illegal instruction", "", .fault = "ILLEGAL_INSTRUCTION"},
    {CLUE_FAULT, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "", .fault = "ILLEGAL_INSTRUCTION"},
    {CLUE_FAULT, "unspecified launch failure", "", .fault = "LAUNCH_FAILED"},
    {CLUE_FAULT, "CUDA_ERROR_LAUNCH_FAILED", "", .fault = "LAUNCH_FAILED"},
    {CLUE_FAULT, "misaligned address", "CUDA", .fault = "MISALIGNED_ADDRESS"},
    {CLUE_FAULT, "uncorrectable ECC error", "", .fault = "ECC_UNCORRECTABLE"},
    {CLUE_FAULT, "launch timed out and was terminated", "", .fault = "LAUNCH_TIMEOUT"},
    // An allocator may report that memory is short and then recover.
    {CLUE_MEMORY, "out of memory", "Error: CUDA", .flags = IS_ERROR},
    {CLUE_MEMORY, "out of memory", .also = "CUDA"},
    {CLUE_MEMORY, "out of memory", .also = "GPU"},
    {CLUE_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", .also = ""},
    {CLUE_MEMORY, "cudaErrorMemoryAllocation", .also = ""},
    {CLUE_MEMORY, "RESOURCE_EXHAUSTED", .also = "emory"},
    {CLUE_MEMORY, "CUBLAS_STATUS_ALLOC_FAILED", .also = ""},
    {CLUE_COMPILER, "Could not load library libnvrtc", "", .flags = CUDNN_ERROR},
    {CLUE_COMPILER, "Could not load library nvrtc", "", .flags = CUDNN_ERROR},
    {CLUE_COMPILER, "not ", .also = "libnvrtc"},
    {CLUE_COMPILER, "nvrtc: error", .also = ""},
    {CLUE_COMPILER, "NVRTC_ERROR_", .also = ""},
    {CLUE_LOADER, "Could not load library", "", .flags = IS_ERROR},
    {CLUE_LOADER, "Could not load symbol", "", .flags = CUDNN_ERROR},
    {CLUE_LOADER, "Could not locate ", ".dll", .flags = CUDNN_ERROR},
    {CLUE_LOADER, "Unable to load any of", "cudnn", .flags = CUDNN_ERROR},
    {CLUE_LOADER, "Cannot load symbol", "", .flags = IS_ERROR},
    {CLUE_LOADER, "cannot open shared object", "libcudnn", .flags = CUDNN_ERROR},
    {CLUE_LOADER, "undefined symbol", "libcudnn", .flags = CUDNN_ERROR},
    {CLUE_LOADER, "Could not load dynamic library", "cudnn", .flags = CUDNN_ERROR},
    {CLUE_LOADER, "Error loading ", "\\cudnn", .flags = CUDNN_ERROR},
    {CLUE_GPU, "is not compatible with devices with SM", "", .flags = CUDNN_ERROR},
    {CLUE_GPU, "no kernel image is available", "", .flags = IS_ERROR},
    {CLUE_GPU, "driver version is insufficient", "", .flags = IS_ERROR},
    {CLUE_GPU, "CUDA capability", .also = "not compatible"},
    {CLUE_NO_ENGINE, "unable to find an engine", "", .flags = CUDNN_ERROR},
    {CLUE_NO_ENGINE, "No valid engine configs", "", .flags = CUDNN_ERROR},
    {CLUE_NO_ENGINE, "No execution plans support", "", .flags = CUDNN_ERROR},
    {CLUE_NO_ENGINE, "No execution plans built", "", .flags = CUDNN_ERROR},
    {CLUE_NO_ENGINE, "No valid execution plans", "", .flags = CUDNN_ERROR},
    {CLUE_NO_ENGINE, "HEURISTIC_QUERY_FAILED", "", .flags = CUDNN_ERROR},
    {CLUE_NO_ENGINE, "GRAPH_EXECUTION_PLAN_CREATION_FAILED", "", .flags = CUDNN_ERROR},
    {CLUE_NO_ENGINE, "Unable to find a valid cuDNN algorithm", "", .flags = CUDNN_ERROR},
    {CLUE_NO_ENGINE, "no valid convolution algorithms", "", .flags = CUDNN_ERROR},
    {CLUE_NO_ENGINE, "No algorithm worked", "", .flags = CUDNN_ERROR},
    {CLUE_NO_ENGINE, "Failed to determine best cudnn", "", .flags = CUDNN_ERROR},
    {CLUE_NO_ENGINE, "None of the algorithms provided by cuDNN", "", .flags = MEANS_CUDNN},
    // The frontend's message about each engine that was refused, or a traceback without its header.
    {CLUE_NO_ENGINE, "Warning: CUDNN_STATUS_NOT_SUPPORTED", "; Reason:", .flags = MEANS_CUDNN},
    {CLUE_VERSIONS, "Loaded runtime CuDNN library", "", .flags = CUDNN_ERROR},
    {CLUE_VERSIONS, "cuDNN version incompatibility", "", .flags = CUDNN_ERROR},
    {CLUE_VERSIONS, "cuDNN version mismatch", "", .flags = CUDNN_ERROR},
    {CLUE_NO_HANDLE, "not create cudnn handle", "", .flags = CUDNN_ERROR},
    {CLUE_NO_HANDLE, "DNN library initialization failed", "", .flags = CUDNN_ERROR},
    {CLUE_NO_HANDLE, "DNN library is not found", "", .flags = CUDNN_ERROR},
    {CLUE_NO_HANDLE, "Fail to find the dnn implementation", "", .flags = CUDNN_ERROR},
    {CLUE_NO_HANDLE, "Failed to get convolution algorithm", "", .flags = CUDNN_ERROR},
    {CLUE_NO_HANDLE, "CUDNN_STATUS_NOT_INITIALIZED", "", .flags = MEANS_CUDNN},
    {CLUE_ATTENTION, "mha_graph", "is_good()", .flags = CUDNN_ERROR},
    {CLUE_RNN, "Failed to call ThenRnn", "", .flags = CUDNN_ERROR},
    {CLUE_RNN, "Failed to call DoRnn", "", .flags = CUDNN_ERROR},
    {CLUE_FRONTEND, "cuDNN Frontend error", "", .flags = CUDNN_ERROR},
    {CLUE_FRONTEND, "CUDNN_FE failure", "", .flags = CUDNN_ERROR},
    {CLUE_FRONTEND, "[cudnn_frontend] Error", "", .flags = CUDNN_ERROR},
    {CLUE_FRONTEND, "cudnnGraphNotSupportedError: ", "", .flags = CUDNN_ERROR},
    {NO_CLUE, "cuDNN launch failure", "", .flags = CUDNN_ERROR},
    {CLUE_ENGINES_DISAGREE, "Results mismatch between different convolution", "",
     .flags = MEANS_CUDNN},
    {CLUE_HARMLESS, "Plan failed with a cudnnException", "", .flags = MEANS_CUDNN},
    {CLUE_HARMLESS, "Unable to register cuDNN factory", "", .flags = MEANS_CUDNN},
};

// `found` is the place in the line that has to be kept if the line is too long.
static Clue clue_of(const char *file, uint64_t line, Slice text, const char *found) {
    enum { CONTEXT = 80 };
    Clue clue = {file, .line = line};
    size_t before = (size_t)(found - text.data);
    text = slice_trim(slice_skip(text, before > sizeof clue.text / 2 ? before - CONTEXT : 0));
    snprintf(clue.text, sizeof clue.text, "%.*s", SLICE_ARGS(text));
    return clue;
}

static bool matches(const char *pattern, Slice text) {
    return pattern_capture(pattern, text, &(Slice){0});
}

// A line that switches cuDNN off does not count if it is commented out, or if it only tells that
// doing so helps.
static void follow_switch(Console *console, const char *file, uint64_t line, Slice text) {
    if (console->latest_switch.file != file) {
        console->latest_switch.file = NULL;
    }
    Slice found;
    if (slice_find(text, "cudnn.") == NULL && slice_find(text, "TF_USE_CUDNN") == NULL) {
        return;
    }
    if (matches("cudnn\\.(?:flags\\()?enabled ?= ?True", text)) {
        console->latest_switch.file = NULL;
    } else if (pattern_capture("cudnn\\.(?:flags\\()?enabled ?= ?False|TF_USE_CUDNN=0", text,
                               &found) &&
               !matches("(?i)# ?torch\\.|\\b(?:fix|solv|works\\b|work-?around|avoid|disappear|gone|"
                        "go(?:es)? away|no error|fine)",
                        text)) {
        console->latest_switch = clue_of(file, line, text, found.data);
    }
}

// A warning of cuDNN's own, a piece of a record and a line of source code are no errors.
static bool reports_status(Slice text) {
    if (slice_find(text, "Error: CUDNN_STATUS") != NULL) {
        return true;
    }
    return slice_find(text, "Warning: CUDNN_STATUS") == NULL &&
           slice_find(text, "val=CUDNN_STATUS") == NULL &&
           !matches("Plan failed with|"
                    "(?:[=!]= ?|\\bcase |\\breturn )CUDNN_STATUS_(?!SUCCESS)",
                    text);
}

static bool has_status(const Console *console, const char *status) {
    for (size_t i = 0; i < console->status_count; i++) {
        if (strcmp(console->statuses[i].status, status) == 0) {
            return true;
        }
    }
    return false;
}

static void add_status(Console *console, const char *file, uint64_t line, Slice text) {
    ConsoleError error = {0};
    if (!status_in_text(text, error.status)) {
        return;
    }
    bool is_known = has_status(console, error.status);
    if (!is_known && !reports_status(text)) {
        return;
    }
    console->last_file = file;
    console->mentions_cudnn = true;
    console->latest_switch.file = NULL;
    if (!is_known && console->status_count < MOST_CONSOLE_STATUSES) {
        const char *found = slice_find(text, error.status);
        error.clue = clue_of(file, line, text, found != NULL ? found : text.data);
        console->statuses[console->status_count++] = error;
    }
}

// A terminal may have wrapped the line in the middle of its status, which is then read from both
// lines together. True if the line has been kept for that.
static bool holds_back(Console *console, const char *file, uint64_t line, Slice text) {
    const char *start = slice_find(text, "CUDNN_STATUS_");
    Slice name = start != NULL ? slice_trim(slice_between(start, slice_end(text))) : (Slice){0};
    if (start == NULL || name.size >= STATUS_NAME_SIZE || slice_find(name, " ") != NULL ||
        status_is_known(name) || !matches("^[A-Z_]+$", name)) {
        return false;
    }
    console->wrapped = clue_of(file, line, text, start);
    return true;
}

static void add_wrapped_status(Console *console, Slice next_line) {
    const Clue *first = &console->wrapped;
    Slice rest = {0};
    pattern_capture("^[\\s>#|]*([A-Z_]{1,60})(?![a-z])", next_line, &rest);
    Text joined = {0};
    text_printf(&joined, "%s%.*s", first->text, SLICE_ARGS(rest));
    char status[STATUS_NAME_SIZE] = "";
    status_in_text(text_slice(&joined), status);
    add_status(console, first->file, first->line,
               status_is_known(slice_of(status)) ? text_slice(&joined) : slice_of(first->text));
    text_free(&joined);
    console->wrapped.file = NULL;
}

static void add_sign(Console *console, const Sign *sign, const Clue *clue, bool may_be_error) {
    console->last_file = clue->file;
    if ((sign->flags & MEANS_CUDNN) != 0) {
        console->mentions_cudnn = true;
        console->latest_switch.file = NULL;
    }
    if (console->latest_switch.file != NULL) {
        if (console->unrelated.file == NULL) {
            console->unrelated = *clue;
            console->switched_off = console->latest_switch;
        }
        return;
    }
    if (sign->kind != NO_CLUE && console->clues[sign->kind].file == NULL) {
        console->clues[sign->kind] = *clue;
    }
    if (sign->fault != NULL && console->fault.clue.file == NULL) {
        console->fault.clue = *clue;
        snprintf(console->fault.status, STATUS_NAME_SIZE, "CUDA_ERROR_%s", sign->fault);
    } else if ((sign->flags & IS_ERROR) != 0 && may_be_error) {
        console->last_error = (ConsoleError){*clue, STATUS_UNKNOWN};
    }
}

void console_add_line(Console *console, const char *file, uint64_t line, Slice text) {
    if (console->wrapped.file != NULL) {
        add_wrapped_status(console, console->wrapped.file == file ? text : (Slice){0});
    }
    // Most lines of a log with labels are nothing but a label, such as "[rank3]:".
    if (slice_find(text, " ") == NULL && slice_find(text, "_") == NULL &&
        slice_find(text, "=") == NULL) {
        return;
    }
    console->mentions_cudnn = console->mentions_cudnn || slice_find(text, "cudnn") != NULL ||
                              slice_find(text, "uDNN") != NULL || slice_find(text, "CUDNN") != NULL;
    follow_switch(console, file, line, text);
    // The frontend logs each refusal that a program gets past. Its reader finds the real failures.
    bool may_be_error = slice_find(text, "[cudnn_frontend] ERROR") == NULL &&
                        slice_find(text, "[cudnn_frontend] INFO") == NULL;
    console->has_frontend_log |= !may_be_error;
    if (may_be_error && !holds_back(console, file, line, text)) {
        add_status(console, file, line, text);
    }
    bool seen[CLUE_KINDS + 1] = {0};
    for (const Sign *sign = signs; sign < signs + COUNT_OF(signs); sign++) {
        const char *found = seen[sign->kind] ? NULL : slice_find(text, sign->text);
        if (found != NULL && slice_find(text, sign->also) != NULL) {
            Clue clue = clue_of(file, line, text, found);
            add_sign(console, sign, &clue, may_be_error);
            seen[sign->kind] = true;
            // The library that did not load is NVRTC itself.
            seen[CLUE_LOADER] |= sign->kind == CLUE_COMPILER && (sign->flags & IS_ERROR) != 0;
        }
    }
}

void console_end_file(Console *console) {
    if (console->wrapped.file != NULL) {
        add_wrapped_status(console, (Slice){0});
    }
}

void console_note_call(Console *console, const CallPlace *place) {
    if (console->latest_switch.file == place->thread->process->file &&
        console->latest_switch.line < place->line) {
        console->latest_switch.file = NULL;
    }
}

void console_forget_probes(Console *console) {
    if (console->has_frontend_log) {
        console->clues[CLUE_NO_ENGINE].file = NULL;
    }
}

bool console_names_a_cause(const Console *console) {
    for (ClueKind kind = 0; kind <= CLUE_VERSIONS; kind++) {
        if (console->clues[kind].file != NULL) {
            return true;
        }
    }
    return false;
}
