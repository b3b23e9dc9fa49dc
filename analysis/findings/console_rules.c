#include "analysis/findings/console_rules.h"

#include "base/pattern.h"

static const Clue *clue_of(const Inquiry *inquiry, ClueKind kind) {
    const Clue *clue = &inquiry->observations->console.clues[kind];
    return kind != NO_CLUE && clue->file != NULL ? clue : NULL;
}

static const Failure *first_failure(const Inquiry *inquiry) {
    const FailureList *failures = &inquiry->summary->job->failures.failures;
    return failures->count > 0 ? &failures->items[0] : NULL;
}

static void cite_clue(const Inquiry *inquiry, const Clue *clue) {
    cite(inquiry, clue->file, clue->line, clue->text);
}

// The first row that has the clue, or whose pattern matches the status, is used.
static const struct {
    ClueKind clue;
    const char *status, *message;
    Advice advice;
} usual_causes[] = {
    {CLUE_NO_HANDLE,
     "NOT_INITIALIZED",
     "cuDNN could not start. Usually the device is full, the driver is too old for the CUDA "
     "version that cuDNN was built for, or the program loads another cuDNN than it was built for.",
     {"Check the free memory and the CUDA version in nvidia-smi.",
      .jax = "Check the free memory and the CUDA version in nvidia-smi. JAX takes most of the "
             "memory at its start, unless XLA_PYTHON_CLIENT_PREALLOCATE=false is set.",
      .tensorflow =
          "Check the free memory and the CUDA version in nvidia-smi. TensorFlow takes most of the "
          "memory at its start, unless TF_FORCE_GPU_ALLOW_GROWTH=true is set."}},
    {CLUE_ATTENTION,
     NULL,
     "PyTorch's attention failed inside cuDNN, and PyTorch drops the reason. Known reasons are a "
     "batch of more than 65,535, a full device and an earlier kernel fault.",
     {.general = PYTORCH_OTHER_ATTENTION
      " selects another implementation. A batch of more than 65,535 still has to be split."}},
    {CLUE_RNN,
     NULL,
     "TensorFlow's recurrent layer failed inside cuDNN. Usually the device is full, or a sequence "
     "is empty or is not padded at its end.",
     {.general = "Lower the batch size, and check the sequence lengths or the mask."}},
    {CLUE_INFERENCE,
     NULL,
     "The recurrent layer ran its forward pass in inference mode, in which cuDNN keeps nothing for "
     "a backward pass.",
     {.general = "Call `train()` on that layer before its forward pass, or run it "
                 "inside " PYTORCH_WITHOUT_CUDNN "."}},
    {CLUE_TOO_LARGE,
     NULL,
     "A size or a stride does not fit the 32-bit integers of cuDNN's legacy API.",
     {.general =
          "Split the batch or the input, so that each tensor has fewer than 2^31 elements."}},
    {CLUE_FRONTEND,
     NULL,
     "cudnn-frontend refused a graph or could not build it. Usually this cuDNN does not support a "
     "size, a type or a mask of the graph on this GPU.",
     {"Try a newer cuDNN. For TransformerEngine's attention, NVTE_FUSED_ATTN=0 selects another "
      "implementation.",
      .pytorch = "Try a newer cuDNN. For attention, " PYTORCH_OTHER_ATTENTION
                 " or TransformerEngine's NVTE_FUSED_ATTN=0 selects another implementation.",
      .jax = "Try a newer cuDNN. For attention, set " JAX_OTHER_ATTENTION "."}},
    {NO_CLUE,
     "NOT_SUPPORTED",
     "cuDNN has no kernel for the call. Usually a tensor is not contiguous, has 2^31 elements or "
     "more, or has a batch or a length of more than 65,535.",
     {"Make the inputs contiguous, and split a large batch.",
      .pytorch = "Pass `x.contiguous()`, and split a large batch or a long sequence; or run the "
                 "layer inside " PYTORCH_WITHOUT_CUDNN "."}},
    {NO_CLUE,
     "STREAM_MISMATCH",
     "The handle's stream belongs to another CUDA context than the handle. Usually the program "
     "changed the current GPU, or shares a handle between GPUs.",
     {.general = "Make the tensors' GPU the current one before the call, and keep one handle for "
                 "each GPU."}},
    {NO_CLUE,
     "SIZE_INSUFFICIENT",
     "A buffer is smaller than cuDNN needs. Usually that is the workspace.",
     {.general = "Ask for the size with the same descriptors and the same algorithm or plan."}},
    {NO_CLUE,
     "BAD_PARAM|INVALID_VALUE",
     "cuDNN rejected an argument. Usually shapes or types do not match, a size is 0, or a pointer "
     "is null or misaligned.",
     {.general = "Check the shapes and types that the failing layer is given."}},
    {CLUE_LAUNCH,
     "EXECUTION_FAILED|MAPPING_ERROR|INTERNAL_ERROR",
     "cuDNN could not run a kernel. Usually an earlier kernel fault has broken the CUDA context, "
     "the device is full, or this cuDNN has no kernels for the GPU.",
     {.general =
          "Run with CUDA_LAUNCH_BLOCKING=1 to see the first error, and try a smaller batch."}},
};

bool check_usual_causes(const Inquiry *inquiry) {
    const Failure *failure = first_failure(inquiry);
    bool is_reported = failure != NULL && (failure->from_console || failure->origin != ORIGIN_LOG);
    for (size_t i = 0; is_reported && i < COUNT_OF(usual_causes); i++) {
        const Clue *clue = clue_of(inquiry, usual_causes[i].clue);
        if (clue != NULL ||
            (usual_causes[i].status != NULL &&
             pattern_capture(usual_causes[i].status, slice_of(failure->status), &(Slice){0}))) {
            if (clue != NULL) {
                cite_clue(inquiry, clue);
            }
            inquiry->finding->place = failure->place;
            advise(inquiry, &usual_causes[i].advice);
            return say(inquiry, "%s", usual_causes[i].message);
        }
    }
    return false;
}

bool check_frontend_refusal(const Inquiry *inquiry) {
    const Failure *failure = inquiry->subject->failure;
    inquiry->finding->shown = true;
    return failure != NULL && failure->origin == ORIGIN_FRONTEND && failure->reason != NULL &&
           status_has(inquiry, "GRAPH_NOT_SUPPORTED|ATTRIBUTE_NOT_SET|INVALID_VALUE") &&
           say(inquiry, "cudnn-frontend refused the graph by its own checks: %s.", failure->reason);
}

static bool report_clue(const Inquiry *inquiry, ClueKind kind, const char *message) {
    const Clue *clue = clue_of(inquiry, kind);
    if (clue == NULL) {
        return false;
    }
    cite_clue(inquiry, clue);
    inquiry->finding->shown = true;
    return say(inquiry, "%s", message);
}

bool check_engines_disagree(const Inquiry *inquiry) {
    return report_clue(
        inquiry, CLUE_ENGINES_DISAGREE,
        "XLA got different results from two engines for one convolution. That may be "
        "rounding, or one of them may be wrong.");
}

bool check_harmless_message(const Inquiry *inquiry) {
    return report_clue(inquiry, CLUE_HARMLESS,
                       "This message is no failure: the framework prints it and goes on.");
}

bool check_switched_off(const Inquiry *inquiry) {
    const Console *console = &inquiry->observations->console;
    if (console->unrelated.file == NULL) {
        return false;
    }
    cite_clue(inquiry, &console->switched_off);
    cite_clue(inquiry, &console->unrelated);
    inquiry->finding->shown = true;
    return say(inquiry,
               "This error seems to come from a run with cuDNN switched off, so it was not "
               "taken as evidence about cuDNN.");
}
