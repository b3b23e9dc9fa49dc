#include "analysis/findings/findings.h"

#include "analysis/findings/argument_rules.h"
#include "analysis/findings/console_rules.h"
#include "analysis/findings/log_rules.h"
#include "analysis/findings/machine_rules.h"
#include "analysis/findings/rank_rules.h"
#include "analysis/findings/recorded_rules.h"
#include "model/job/not_a_log.h"

// Later failures mostly follow from the first.
enum { MOST_SUBJECTS = 16 };

typedef struct {
    const char *name;
    Severity severity; // the gravest; without a failure, an error becomes a warning
    ClueKind clue;     // console text that is enough by itself
    Check *of_subject, *of_log;
    const char *clue_message, *advice;
    bool is_last_resort; // it is left out if an earlier row has found anything
} Rule;

// A suspected cause is left out if an earlier row has already shown the cause of the same failure.
static const Rule rules[] = {
    {"tensor-too-large", SEVERITY_ERROR, NO_CLUE, check_tensor_too_large,
     .advice = "Split the batch so that each tensor stays under 2^31 elements."},
    {"shape-mismatch", SEVERITY_ERROR, NO_CLUE, check_shape_mismatch,
     .advice = "Take the output's shape from cudnnGetConvolutionNdForwardOutputDim, and check the "
               "group count."},
    {"misaligned-pointer", SEVERITY_ERROR, NO_CLUE, check_misaligned_pointer,
     .advice =
         "Align every buffer to 16 bytes. A view into a larger tensor has to be copied first."},
    {"null-pointer", SEVERITY_ERROR, NO_CLUE, check_null_pointer,
     .advice =
         "Check the status of every allocation and of cudnnCreate; one of them probably failed."},
    {"library-load", SEVERITY_ERROR, CLUE_LOADER, check_library_load,
     .clue_message = "A part of cuDNN, or a library that it needs, could not be loaded.",
     .advice = "Keep all libcudnn_* files of one version in one folder, and put no other cuDNN on "
               "LD_LIBRARY_PATH. LD_DEBUG=libs shows which are found."},
    {"runtime-compiler", SEVERITY_ERROR, CLUE_COMPILER, check_runtime_compiler,
     .clue_message = "NVRTC, which compiles cuDNN's fused kernels, is missing or failed.",
     .advice = "Install the libnvrtc and libnvrtc-builtins of the CUDA version that cuDNN was "
               "built for."},
    {"unsupported-gpu", SEVERITY_ERROR, CLUE_GPU, check_unsupported_gpu,
     .clue_message = "The GPU or its driver does not suit this build.",
     .advice = "Look the GPU and driver up in this version's support matrix, and check that "
               "nvidia-smi works there."},
    {"earlier-cuda-error", SEVERITY_ERROR, CLUE_FAULT, check_earlier_cuda_error,
     .clue_message = "A kernel fault broke the CUDA context, after which every call fails. The "
                     "kernel is usually not cuDNN's.",
     .advice = "Run with CUDA_LAUNCH_BLOCKING=1, or under compute-sanitizer, to see which kernel "
               "faults."},
    {"out-of-memory", SEVERITY_ERROR, CLUE_MEMORY, check_out_of_memory,
     .clue_message = "The device ran out of memory.",
     .advice = "Watch nvidia-smi at the failure; lower the batch size, or the share that the "
               "framework's allocator keeps. replay --free-memory search tries a full device."},
    {"workspace-too-small", SEVERITY_ERROR, NO_CLUE, check_workspace_too_small,
     .advice = "Ask for the size with the same descriptors, algorithm and math type. A replay "
               "tells how much its cuDNN needs."},
    {"unsupported-algorithm", SEVERITY_ERROR, NO_CLUE, check_unsupported_algorithm,
     .advice = "Take an algorithm that cudnnGet*Algorithm_v7 or cudnnFind* returns with success."},
    {"frontend-refusal", SEVERITY_ERROR, NO_CLUE, check_frontend_refusal,
     .advice = "Change what the reason names. Many of these checks depend on the GPU and on the "
               "versions of cuDNN and of the frontend."},
    {"no-engine", SEVERITY_ERROR, CLUE_NO_ENGINE, check_no_engine, check_last_search,
     .clue_message = "The framework found no engine or algorithm that it could run.",
     .advice = "Try channels-last layout, channels in multiples of 8, a smaller fusion or a newer "
               "cuDNN. A "
               "full device has the same effect."},
    {"overlapping-buffers", SEVERITY_ERROR, NO_CLUE, NULL, check_overlapping_buffers,
     .advice = "Compare each allocation's size with its descriptor; compute-sanitizer shows the "
               "stray access."},
    {"kernel-fault", SEVERITY_ERROR, NO_CLUE, check_kernel_fault,
     .advice = "Replay the log. If the fault does not come back, it may depend on the data: record "
               "again with --tensors, which saves lengths, offsets and labels."},
    {"worked-before", SEVERITY_ERROR, NO_CLUE, check_worked_before,
     .advice = "Look at what ran in between: a fault in another kernel (CUDA_LAUNCH_BLOCKING=1), "
               "free memory, the hardware (dmesg)."},
    {"mixed-versions", SEVERITY_ERROR, CLUE_VERSIONS, check_version_mismatch, check_mixed_versions,
     .clue_message = "The program was built for another cuDNN than the one that it loaded.",
     .advice = "Leave one cuDNN on each library path, and the same on every machine."},
    {"half-compute-type", SEVERITY_WARNING, NO_CLUE, NULL, check_half_compute_type,
     .advice = "Set the compute type to CUDNN_DATA_FLOAT; the tensors can stay half."},
    {"usual-causes", SEVERITY_ERROR, NO_CLUE, .of_log = check_usual_causes, .is_last_resort = true},
    {"engines-disagree", SEVERITY_WARNING, NO_CLUE, NULL, check_engines_disagree,
     .advice = "replay --sweep --check compares every engine with a reference."},
    {"rank-stopped", SEVERITY_WARNING, NO_CLUE, NULL, check_rank_stopped,
     .advice = "Read that rank's own console output, and dmesg on its machine. When one rank dies "
               "or hangs, the others wait for it and fail later, often with a timeout in NCCL."},
    {"no-arguments-logged", SEVERITY_WARNING, NO_CLUE, NULL, check_no_arguments,
     .advice = "To get them, " HOW_TO_LOG},
    {"cudnn-switched-off", SEVERITY_NOTE, NO_CLUE, NULL, check_switched_off,
     .advice = "An error that also comes without cuDNN has its cause elsewhere."},
    {"harmless-message", SEVERITY_NOTE, NO_CLUE, NULL, check_harmless_message,
     .advice = "If the program failed, look for another error further down."},
    {"non-deterministic", SEVERITY_NOTE, NO_CLUE, NULL, check_nondeterministic,
     .advice =
         "For equal bits, ask for deterministic engines (torch.backends.cudnn.deterministic)."},
    {"half-without-tensor-cores", SEVERITY_NOTE, NO_CLUE, NULL, check_half_without_tensor_cores,
     .advice = "Use channels-last layout and channels in multiples of 8; before cuDNN 8, set "
               "CUDNN_TENSOR_OP_MATH."},
    {"changing-shapes", SEVERITY_NOTE, NO_CLUE, NULL, check_changing_shapes,
     .advice = "Pad the inputs to a few sizes, and leave autotuning off."},
    {"piling-up", SEVERITY_NOTE, NO_CLUE, NULL, check_piling_up,
     .advice = "Destroy them, or make them once and keep them."},
};

static void describe_call(Subject *subject, Catalog *catalog) {
    const Call *call = subject->call;
    if (call == NULL || !call_has_arguments(call)) {
        return;
    }
    const Computation *computation = catalog_computation(catalog, call);
    subject->arguments = computation->values.arguments;
    subject->graph = computation->values.graph;
    subject->convolution = computation->convolution;
    subject->choice = call_computes(call) ? &computation->operation.choice : NULL;
    subject->buffers = computation->buffers;
    subject->addresses = &catalog->addresses;
}

static bool try_check(Check *check, Inquiry inquiry, Finding *finding) {
    *finding =
        (Finding){.place = inquiry.subject != NULL ? inquiry.subject->place : (CallPlace){0}};
    inquiry.finding = finding;
    if (check != NULL && check(&inquiry)) {
        return true;
    }
    text_free(&finding->message);
    return false;
}

static void examine(Inquiry inquiry, Subject subject, Finding found[]) {
    describe_call(&subject, &inquiry.observations->job->catalog);
    inquiry.subject = &subject;
    bool explained = false;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        Finding finding;
        if (!try_check(rules[i].of_subject, inquiry, &finding)) {
            continue;
        }
        // An error on the console may not be that of the call before it.
        finding.shown &=
            subject.failure != NULL && !(subject.failure->from_console && subject.call != NULL);
        if (found[i].message.size == 0 && (finding.shown || !explained)) {
            found[i] = finding;
        } else {
            text_free(&finding.message);
        }
        explained |= finding.shown;
    }
}

static void examine_subjects(Inquiry inquiry, Finding found[]) {
    const Observations *observations = inquiry.observations;
    const FailureList *failures = &observations->job->failures.failures;
    for (size_t i = 0; i < failures->count && i < MOST_SUBJECTS; i++) {
        const Failure *failure = &failures->items[i];
        Slice status = slice_of(failure->kind == FAILURE_STATUS ? failure->status : "");
        bool is_bystander = failure->kind == FAILURE_FAULT && !failure->from_console &&
                            failure->progress != PROGRESS_RUNNING;
        examine(inquiry,
                (Subject){failure->place, failure,
                          slice_without_prefix(status, "CUDNN_STATUS_").data,
                          is_bystander ? NULL : failure->call,
                          .precedent = observations_precedent(observations, &failure->place)},
                found);
    }
    for (size_t i = 0; !observations->job->environment.records_status && i < LAST_CALLS_KEPT &&
                       i < observations->last_call_count;
         i++) {
        const Call *call = &observations->last_calls[i];
        examine(inquiry, (Subject){call->place, .status = "", .call = call}, found);
    }
}

// cuDNN's loader ends the process, so no status is ever logged, and nothing computes after it.
static bool ends_in_the_loader(const Observations *observations) {
    const Clue *clue = &observations->console.clues[CLUE_LOADER];

    for (size_t i = 0; i < observations->processes.count; i++) {
        const CallPlace *last = &observations->processes.items[i]->last_computed.place;
        if (has_place(last) && last->thread->process->file == clue->file &&
            last->line > clue->line) {
            return false;
        }
    }
    return clue->file != NULL;
}

// A console line after the failure may be a result of that failure, or may be about a separate
// fault.
static void add_clue(Inquiry inquiry, const Rule *rule, Finding *finding) {
    const Clue *clue = &inquiry.observations->console.clues[rule->clue];
    const FailureList *failures = &inquiry.observations->job->failures.failures;
    const CallPlace *first = failures->count > 0 ? &failures->items[0].place : NULL;
    bool precedes =
        first != NULL && first->thread->process->file == clue->file && clue->line < first->line;
    bool is_the_error = first != NULL && first->number == 0 && first->line == clue->line &&
                        first->thread->process->file == clue->file;
    inquiry.finding = finding;
    if (finding->message.size == 0) {
        *finding = (Finding){.place = first != NULL ? *first : (CallPlace){0}};
        say(&inquiry, "%s", rule->clue_message);
    }
    // An allocator may report that memory is short and then recover.
    finding->shown |= (rule->clue == CLUE_LOADER && ends_in_the_loader(inquiry.observations)) ||
                      (precedes && rule->clue == CLUE_FAULT) ||
                      (is_the_error && rule->clue != CLUE_NO_ENGINE);
    cite(&inquiry, clue->file, clue->line, clue->text);
}

Findings findings_of(const Summary *summary) {
    Findings findings = {0};
    Finding found[COUNT_OF(rules)] = {0};
    Inquiry inquiry = {summary, &summary->observations, .arena = &findings.arena};
    examine_subjects(inquiry, found);
    bool has_cause = false;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (found[i].message.size == 0 && !(rules[i].is_last_resort && has_cause)) {
            try_check(rules[i].of_log, inquiry, &found[i]);
        }
        bool has_clue = rules[i].clue != NO_CLUE &&
                        summary->observations.console.clues[rules[i].clue].file != NULL &&
                        !(rules[i].clue == CLUE_FAULT && first_fault_is_in_cudnn(&inquiry));
        if (has_clue) {
            add_clue(inquiry, &rules[i], &found[i]);
        }
        bool failed = summary->job->failures.failures.count > 0;
        has_cause |= found[i].message.size > 0;
        found[i].rule = rules[i].name;
        found[i].advice = found[i].advice != NULL ? found[i].advice : rules[i].advice;
        found[i].severity =
            rules[i].severity == SEVERITY_ERROR && !failed ? SEVERITY_WARNING : rules[i].severity;
    }
    for (size_t rank = 0; rank < 2 * (SEVERITY_NOTE + 1); rank++) {
        for (size_t i = 0; i < COUNT_OF(rules); i++) {
            if (found[i].message.size > 0 && 2 * found[i].severity + !found[i].shown == rank) {
                VECTOR_PUSH(&findings.list, found[i]);
            }
        }
    }
    return findings;
}

void findings_free(Findings *findings) {
    for (size_t i = 0; i < findings->list.count; i++) {
        text_free(&findings->list.items[i].message);
    }
    VECTOR_FREE(&findings->list);
    arena_free(&findings->arena);
}

const char *severity_name(Severity severity) {
    return severity == SEVERITY_ERROR ? "error" : severity == SEVERITY_WARNING ? "warning" : "note";
}
