#include "analysis/findings/log_request.h"

#include "base/pattern.h"
#include "model/job/not_a_log.h"

// What cuDNN's log leaves out. A row counts if one of its clues is there or its status matches.
static const struct {
    ClueKind clues[3];
    const char *status, *request;
} extras[] = {
    {{CLUE_FAULT, CLUE_ATTENTION, CLUE_RNN},
     "EXECUTION_FAILED|MAPPING_ERROR|INTERNAL_ERROR",
     "Add CUDA_LAUNCH_BLOCKING=1, so that a fault shows at its own call."},
    {{CLUE_NO_ENGINE, CLUE_FRONTEND, CLUE_ATTENTION},
     "GRAPH_",
     "Add CUDNN_FRONTEND_LOG_INFO=1 and CUDNN_FRONTEND_LOG_FILE=frontend.log, for a graph that "
     "the frontend refuses by itself."},
    {{CLUE_LOADER, CLUE_COMPILER, CLUE_VERSIONS},
     "SUBLIBRARY|VERSION_MISMATCH|PREREQUISITE",
     "Ask also for pip list, and for the libraries that the program loads (on Linux, "
     "LD_DEBUG=libs prints them)."},
    {{CLUE_MEMORY, CLUE_GPU, CLUE_NO_HANDLE},
     "ALLOC|INTERNAL_ERROR|ARCH_MISMATCH",
     "Ask also for the output of nvidia-smi at the time of the failure."},
};

// A kernel faults after its call has returned, so a plain recording may show nothing of that.
static void ask_for_console(Text *text, const Summary *summary) {
    const Observations *observations = &summary->observations;
    if (observations->console.has_text || nan_event_happened(&observations->nans.first)) {
        return;
    }
    for (size_t i = 0; i < summary->job->recordings.count && text->size == 0; i++) {
        const Recording *recording = &summary->job->recordings.items[i];
        if (recording->exit_status > 0 || recording->signal != NOT_RECORDED) {
            text_printf(text,
                        "The program ended with %s, and the log does not show why. Ask the sender "
                        "for what it printed, and give that file to summary beside the recording.",
                        recording_ending(recording, &summary->job->arena));
        }
    }
}

static void ask_for_log(Text *text, const Summary *summary) {
    const FailureList *failures = &summary->job->failures.failures;
    const Environment *environment = &summary->job->environment;
    text_printf(text,
                "cuDNN's own log would give %s. Ask the sender to %s, and to send those "
                "files with the console text.",
                environment->has_arguments
                    ? "its reason, the GPU and the calls before this one"
                    : "the failing call with its arguments, the reason and the GPU",
                HOW_TO_LOG);
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        bool applies =
            pattern_capture(extras[i].status, slice_of(failures->items[0].status), &(Slice){0});
        for (size_t k = 0; k < COUNT_OF(extras[i].clues); k++) {
            applies |= summary->observations.console.clues[extras[i].clues[k]].file != NULL;
        }
        if (applies) {
            text_printf(text, " %s", extras[i].request);
        }
    }
}

void log_request_format(Text *text, const Summary *summary) {
    if (summary->job->failures.failures.count == 0) {
        ask_for_console(text, summary);
    } else if (!summary->job->environment.has_records) {
        ask_for_log(text, summary);
    }
}
