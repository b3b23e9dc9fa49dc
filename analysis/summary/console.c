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
    unsigned flags;
    const char *text, *also; // both have to be in the line
    const char *fault;       // the CUDA driver's name for it, without "CUDA_ERROR_"
} Sign;

// The text of every row has to contain a space or an underscore.
static const Sign signs[] = {
    {CLUE_FAULT, 0, "Assertion `", "thread: [", .fault = "ASSERT"},
    {CLUE_FAULT, 0, "device-side assert triggered", "", .fault = "ASSERT"},
    {CLUE_FAULT, 0, "an illegal memory access", "", .fault = "ILLEGAL_ADDRESS"},
    {CLUE_FAULT, 0, "CUDA_ERROR_ILLEGAL_ADDRESS", "", .fault = "ILLEGAL_ADDRESS"},
    {CLUE_FAULT, 0, "an illegal instruction", "", .fault = "ILLEGAL_INSTRUCTION"},
    {CLUE_FAULT, 0, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "", .fault = "ILLEGAL_INSTRUCTION"},
    {CLUE_FAULT, 0, "unspecified launch failure", "", .fault = "LAUNCH_FAILED"},
    {CLUE_FAULT, 0, "CUDA_ERROR_LAUNCH_FAILED", "", .fault = "LAUNCH_FAILED"},
    {CLUE_FAULT, 0, "misaligned address", "CUDA", .fault = "MISALIGNED_ADDRESS"},
    {CLUE_FAULT, 0, "uncorrectable ECC error", "", .fault = "ECC_UNCORRECTABLE"},
    {CLUE_FAULT, 0, "launch timed out and was terminated", "", .fault = "LAUNCH_TIMEOUT"},
    // An allocator may report that memory is short and then recover.
    {CLUE_MEMORY, IS_ERROR, "out of memory", .also = "Error: CUDA"},
    {CLUE_MEMORY, 0, "out of memory", .also = "CUDA"},
    {CLUE_MEMORY, 0, "out of memory", .also = "GPU"},
    {CLUE_MEMORY, 0, "CUDA_ERROR_OUT_OF_MEMORY", .also = ""},
    {CLUE_MEMORY, 0, "cudaErrorMemoryAllocation", .also = ""},
    {CLUE_MEMORY, 0, "RESOURCE_EXHAUSTED", .also = "emory"},
    {CLUE_MEMORY, 0, "CUBLAS_STATUS_ALLOC_FAILED", .also = ""},
    {CLUE_COMPILER, CUDNN_ERROR, "Could not load library libnvrtc", .also = ""},
    {CLUE_COMPILER, CUDNN_ERROR, "Could not load library nvrtc", .also = ""},
    {CLUE_COMPILER, 0, "not ", .also = "libnvrtc"},
    {CLUE_COMPILER, 0, "nvrtc: error", .also = ""},
    {CLUE_COMPILER, 0, "NVRTC_ERROR_", .also = ""},
    {CLUE_LOADER, CUDNN_ERROR, "Could not load library libcublas", .also = ""},
    {CLUE_LOADER, CUDNN_ERROR, "Could not load library cublas", .also = ""},
    {CLUE_LOADER, IS_ERROR, "Could not load library", .also = ""},
    {CLUE_LOADER, CUDNN_ERROR, "Could not load symbol", .also = ""},
    {CLUE_LOADER, CUDNN_ERROR, "Could not locate ", .also = ".dll"},
    {CLUE_LOADER, CUDNN_ERROR, "Unable to load any of", .also = "cudnn"},
    {CLUE_LOADER, CUDNN_ERROR, "Invalid handle. Cannot load symbol", .also = ""},
    {CLUE_LOADER, IS_ERROR, "Cannot load symbol", .also = ""},
    {CLUE_LOADER, CUDNN_ERROR, "Could not find 'cudnn", .also = ""},
    {CLUE_LOADER, CUDNN_ERROR, "version `libcudnn", .also = "not found"},
    {CLUE_LOADER, CUDNN_ERROR, "Cannot load cudnn shared library", .also = ""},
    {CLUE_LOADER, CUDNN_ERROR, "Failed to create CUDAExecutionProvider", .also = "cuDNN"},
    {CLUE_LOADER, CUDNN_ERROR, "cannot open shared object", .also = "libcudnn"},
    {CLUE_LOADER, CUDNN_ERROR, "undefined symbol", .also = "libcudnn"},
    {CLUE_LOADER, CUDNN_ERROR, "Could not load dynamic library", .also = "cudnn"},
    {CLUE_LOADER, CUDNN_ERROR, "Error loading ", .also = "\\cudnn"},
    {CLUE_GPU, CUDNN_ERROR, "is not compatible with devices with SM", .also = ""},
    {CLUE_GPU, IS_ERROR, "no kernel image is available", .also = ""},
    {CLUE_GPU, IS_ERROR, "driver version is insufficient", .also = ""},
    {CLUE_GPU, 0, "CUDA capability", .also = "not compatible"},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "unable to find an engine", .also = ""},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "No valid engine configs", .also = ""},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "No execution plans support", .also = ""},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "No execution plans built", .also = ""},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "No valid execution plans", .also = ""},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "HEURISTIC_QUERY_FAILED", .also = ""},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "GRAPH_EXECUTION_PLAN_CREATION_FAILED", .also = ""},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "Unable to find a valid cuDNN algorithm", .also = ""},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "no valid convolution algorithms", .also = ""},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "No algorithm worked", .also = ""},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "Failed to determine best cudnn", .also = ""},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "All algorithms tried for", .also = ""},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "not find any supported configs", .also = "cudnn"},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "Autotuning failed for HLO", .also = "cudnn"},
    {CLUE_NO_ENGINE, CUDNN_ERROR, "Failed to find any ", .also = "convolution algorithm"},
    {CLUE_NO_ENGINE, MEANS_CUDNN, "None of the algorithms provided by cuDNN", .also = ""},
    // The frontend's message about each engine that was refused, or a traceback without its header.
    {CLUE_NO_ENGINE, MEANS_CUDNN, "Warning: CUDNN_STATUS_NOT_SUPPORTED", .also = "; Reason:"},
    {CLUE_VERSIONS, CUDNN_ERROR, "Loaded runtime CuDNN library", .also = ""},
    {CLUE_VERSIONS, CUDNN_ERROR, "cuDNN version incompatibility", .also = ""},
    {CLUE_VERSIONS, CUDNN_ERROR, "cuDNN version mismatch", .also = ""},
    {CLUE_VERSIONS, MEANS_CUDNN, "was linked against cuDNN", .also = "but loaded"},
    {CLUE_NO_HANDLE, CUDNN_ERROR, "not create cudnn handle", .also = ""},
    {CLUE_NO_HANDLE, CUDNN_ERROR, "DNN library initialization failed", .also = ""},
    {CLUE_NO_HANDLE, CUDNN_ERROR, "DNN library is not found", .also = ""},
    {CLUE_NO_HANDLE, CUDNN_ERROR, "Fail to find the dnn implementation", .also = ""},
    {CLUE_NO_HANDLE, CUDNN_ERROR, "Failed to get convolution algorithm", .also = ""},
    {CLUE_NO_HANDLE, MEANS_CUDNN, "CUDNN_STATUS_NOT_INITIALIZED", .also = ""},
    {CLUE_ATTENTION, CUDNN_ERROR, "mha_graph", .also = "is_good()"},
    {CLUE_RNN, CUDNN_ERROR, "Failed to call ThenRnn", .also = ""},
    {CLUE_RNN, CUDNN_ERROR, "Failed to call DoRnn", .also = ""},
    {CLUE_INFERENCE, CUDNN_ERROR, "RNN backward can only be called in training", .also = ""},
    {CLUE_FRONTEND, CUDNN_ERROR, "cuDNN Frontend error", .also = ""},
    {CLUE_FRONTEND, CUDNN_ERROR, "CUDNN_FE failure", .also = ""},
    {CLUE_FRONTEND, CUDNN_ERROR, "[cudnn_frontend] Error", .also = ""},
    {CLUE_FRONTEND, CUDNN_ERROR, "cudnnGraphNotSupportedError: ", .also = ""},
    {CLUE_FRONTEND, CUDNN_ERROR, "Failed to initialize CUDNN Frontend", .also = ""},
    {CLUE_LAUNCH, CUDNN_ERROR, " launch failure", .also = "cuDNN "},
    {CLUE_LAUNCH, CUDNN_ERROR, " launch failed", .also = "dnn Pool"},
    {CLUE_TOO_LARGE, CUDNN_ERROR, "checked narrowing failed", .also = "cuda_dnn"},
    {CLUE_ENGINES_DISAGREE, MEANS_CUDNN, "Results mismatch between different convolution",
     .also = ""},
    {CLUE_HARMLESS, MEANS_CUDNN, "Plan failed with a cudnnException", .also = ""},
    {CLUE_HARMLESS, MEANS_CUDNN, "Unable to register cuDNN factory", .also = ""},
    {CLUE_HARMLESS, MEANS_CUDNN, "Applied workaround for CuDNN issue", .also = ""},
    {CLUE_HARMLESS, MEANS_CUDNN, "cuDNN SDPA backward got grad_output", .also = ""},
    {CLUE_HARMLESS, MEANS_CUDNN, "Trying algorithm eng", .also = "is taking a while"},
};

// For a line that fits no row, but that is_other_error accepts.
static const Sign other_error = {NO_CLUE, .flags = CUDNN_ERROR};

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

// An exception, a failed check or a logged error that names cuDNN in other words than the rows of
// `signs`. The name has to be more than a part of a path or of a Python attribute.
static bool is_other_error(Slice text) {
    return text_reports_on_cudnn(text) &&
           matches("(?:\\w(?:Error|Exception): |\\bERROR:? |Check failed: |\\[(?:E|ERROR)\\] |"
                   "terminate called after ).*(?<![-/\\\\.\\w])(?i:(?:lib)?cudnn)|"
                   "(?i:cudnn ?(?:error|exception))\\]?(?:: (?![-+.\\d])| at | in )",
                   text) &&
           !matches("(?i)warn|Reason:|\\b(?:raise|throw|f?printf?|cerr|except)\\b|"
                    "(?:Attribute|Name|Syntax|Type)Error|\\d: error: |CUDNN_STATUS_SUCCESS\\W*$",
                    text);
}

// The index of the status, or `status_count` if it is new.
static size_t find_status(const Console *console, const char *status) {
    size_t i = 0;
    while (i < console->status_count && strcmp(console->statuses[i].status, status) != 0) {
        i++;
    }
    return i;
}

static ConsoleError error_at(const Console *console, const Clue *clue) {
    ConsoleError error = {.clue = *clue};
    snprintf(error.time, sizeof error.time, "%s", console->time != NULL ? console->time : "");
    return error;
}

// Files are read in the order of their names, which is not the order in which their ranks failed.
bool console_error_precedes(const ConsoleError *error, const ConsoleError *other) {
    return error->clue.file == other->clue.file
               ? error->clue.line < other->clue.line
               : error->time[0] != '\0' && strcmp(error->time, other->time) < 0;
}

static void keep_status(Console *console, const ConsoleError *error) {
    size_t at = find_status(console, error->status);
    bool is_new = at == console->status_count;
    if (is_new ? at == MOST_CONSOLE_STATUSES
               : !console_error_precedes(error, &console->statuses[at])) {
        return;
    }
    console->status_count += is_new;
    for (; at > 0 && console_error_precedes(error, &console->statuses[at - 1]); at--) {
        console->statuses[at] = console->statuses[at - 1];
    }
    console->statuses[at] = *error;
}

// False if the line has no status.
static bool add_status(Console *console, const char *file, uint64_t line, Slice text) {
    char status[STATUS_NAME_SIZE] = "";
    if (!status_in_text(text, status)) {
        return false;
    }
    bool is_reported = reports_status(text);
    if (!is_reported && find_status(console, status) == console->status_count) {
        return true;
    }
    console->last_file = file;
    console->mentions_cudnn = true;
    console->latest_switch.file = NULL;
    if (is_reported) {
        const char *found = slice_find(text, status);
        Clue clue = clue_of(file, line, text, found != NULL ? found : text.data);
        ConsoleError error = error_at(console, &clue);
        memcpy(error.status, status, sizeof status);
        keep_status(console, &error);
    }
    return true;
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
    ConsoleError error = error_at(console, clue);
    if (sign->fault != NULL &&
        (console->fault.clue.file == NULL || console_error_precedes(&error, &console->fault))) {
        console->fault = error;
        snprintf(console->fault.status, STATUS_NAME_SIZE, "CUDA_ERROR_%s", sign->fault);
    } else if ((sign->flags & IS_ERROR) != 0 && may_be_error) {
        console->last_error = (ConsoleError){*clue, .status = STATUS_UNKNOWN};
    }
}

// True for a line of the frontend's log. That has each refusal that a program gets past, and its
// own reader finds the real failures. An error with none of the log above it has been picked out by
// the sender.
static bool follow_frontend_log(Console *console, const char *file, uint64_t line, Slice text) {
    const char *error = slice_find(text, "[cudnn_frontend] ERROR");
    bool is_progress = slice_find(text, "[cudnn_frontend] INFO") != NULL;
    console->has_frontend_log |= is_progress;
    if (is_progress && slice_find(text, "INFO: Executed ") != NULL) {
        console->frontend_error.clue.file = NULL;
    }
    if (error != NULL && console->frontend_error.clue.file == NULL) {
        console->frontend_error =
            (ConsoleError){clue_of(file, line, text, error), .status = STATUS_UNKNOWN};
        console->last_file = file;
    }
    return is_progress || (error != NULL && console->has_frontend_log);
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
    console->has_text = true;
    console->mentions_cudnn = console->mentions_cudnn || text_names_cudnn(text);
    follow_switch(console, file, line, text);
    bool may_be_error = !follow_frontend_log(console, file, line, text);
    bool is_read = !may_be_error || holds_back(console, file, line, text) ||
                   add_status(console, file, line, text);
    bool seen[CLUE_KINDS + 1] = {0};
    for (const Sign *sign = signs; sign < signs + COUNT_OF(signs); sign++) {
        const char *found = seen[sign->kind] ? NULL : slice_find(text, sign->text);
        if (found != NULL && slice_find(text, sign->also) != NULL) {
            Clue clue = clue_of(file, line, text, found);
            add_sign(console, sign, &clue, may_be_error);
            seen[sign->kind] = is_read = true;
            // The library that did not load is NVRTC itself.
            seen[CLUE_LOADER] |= sign->kind == CLUE_COMPILER && (sign->flags & IS_ERROR) != 0;
        }
    }
    if (!is_read && is_other_error(text)) {
        Clue clue = clue_of(file, line, text, text.data);
        add_sign(console, &other_error, &clue, true);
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
