#include "analysis/findings/log_rules.h"

#include <inttypes.h>

#include "analysis/findings/argument_rules.h"
#include "base/files.h"
#include "model/calls/call_text.h"
#include "model/computation/layer.h"

// The limits are high because healthy networks run one layer at a few sizes, and healthy caches
// hold many descriptors.
enum { MANY_SHAPES = 12, MANY_DESCRIPTORS = 1000, MANY_HANDLES = 32 };

// Whether the process computed so little after a call that the call may still have been queued.
// `computations` counts those before it.
static bool may_be_queued(const Inquiry *inquiry, const CallPlace *place, uint64_t computations) {
    enum { MOST_QUEUED_CALLS = 1024 };
    size_t process = place->thread->process->index;
    return inquiry->observations->processes.items[process]->computations - computations <=
           MOST_QUEUED_CALLS;
}

// Whether the process later met an illegal access, so soon that the call may still have been
// queued.
static bool is_followed_by_illegal_access(const Inquiry *inquiry, const Overlap *overlap) {
    const LogProcess *process = overlap->place.thread->process;
    const FailureList *failures = &inquiry->summary->job->failures.failures;
    for (size_t i = 0; i < failures->count; i++) {
        const Failure *failure = &failures->items[i];
        const CudaFault *fault =
            failure->place.thread->process == process ? cuda_fault_of(failure) : NULL;
        if (fault != NULL) {
            return fault->number == CUDA_ILLEGAL_ADDRESS &&
                   failure->place.number >= overlap->place.number &&
                   may_be_queued(inquiry, &overlap->place, overlap->computations);
        }
    }
    return false;
}

bool check_overlapping_buffers(const Inquiry *inquiry) {
    const Overlap *overlap = &inquiry->observations->overlap;
    inquiry->finding->place = overlap->place;
    inquiry->finding->shown = inquiry->finding->explains_fault =
        has_place(&overlap->place) && is_followed_by_illegal_access(inquiry, overlap);
    return has_place(&overlap->place) &&
           say(inquiry,
               "In %s, %s at 0x%" PRIx64
               " takes %s, but %s starts only %s after it, and one of them is written. A buffer is "
               "probably smaller than its descriptor says.",
               overlap->place.function->name, overlap->names[0], overlap->addresses[0],
               figure_bytes(overlap->bytes[0]).text, overlap->names[1],
               figure_bytes(overlap->addresses[1] - overlap->addresses[0]).text) &&
           (!inquiry->finding->shown ||
            say(inquiry, "An illegal memory access follows, so the kernel that faulted was most "
                         "likely this call's."));
}

bool check_misaligned_batch_norm(const Inquiry *inquiry) {
    const Misalignment *found = &inquiry->observations->misalignment;
    inquiry->finding->place = found->place;
    inquiry->finding->severity = SEVERITY_WARNING;
    return has_place(&found->place) && may_be_queued(inquiry, &found->place, found->computations) &&
           say(inquiry,
               "%s at 0x%" PRIx64 " is not aligned to 16 bytes. " MISALIGNED_BATCH_NORM
               " The log does not show whether it did.",
               found->name, found->address);
}

bool check_last_search(const Inquiry *inquiry) {
    for (size_t i = 0; i < inquiry->observations->processes.count; i++) {
        const ProcessObservations *process = inquiry->observations->processes.items[i];
        const CallPlace *search = &process->last_search;
        if (search->number > process->last_plan &&
            search->number > process->last_computed.place.number) {
            inquiry->finding->place = *search;
            cite(inquiry, search->thread->process->file, process->refusal_line, process->refusal);
            return say(inquiry, "The heuristics refused engines for the last graph, and no plan or "
                                "computation follows: none may support it.");
        }
    }
    return false;
}

static bool is_of_cudnn(const LoadedLibrary *library) {
    return slice_starts_with(slice_of(basename(library->path)), "libcudnn");
}

static bool check_mixed_folders(const Inquiry *inquiry, const Recording *recording) {
    const LoadedLibrary *first = NULL;
    for (size_t i = 0; i < recording->library_count; i++) {
        const LoadedLibrary *library = &recording->libraries[i];
        if (!is_of_cudnn(library)) {
            continue;
        }
        first = first != NULL && first->process == library->process ? first : library;
        if (!slice_same(file_folder(first->path), file_folder(library->path))) {
            return say(inquiry, "Process %" PRIu64 " loaded cuDNN from two folders: %s and %s.",
                       library->process, first->path, library->path);
        }
    }
    return false;
}

bool check_mixed_versions(const Inquiry *inquiry) {
    for (size_t i = 0; i < inquiry->summary->job->recordings.count; i++) {
        if (check_mixed_folders(inquiry, &inquiry->summary->job->recordings.items[i])) {
            return true;
        }
    }
    const Environment *environment = &inquiry->summary->job->environment;
    for (size_t i = 0; i < environment->processes.count; i++) {
        const LogProcess *process = environment->processes.items[i];
        if (process->other_version != 0) {
            return say(inquiry, "Process %" PRIu64 " logs as both cuDNN %s and %s.", process->id,
                       figure_version(process->version).text,
                       figure_version(process->other_version).text);
        }
    }
    return environment->versions.count > 1 &&
           say(inquiry, "The processes run different versions of cuDNN: %s and %s%s.",
               figure_version(environment->versions.items[0]).text,
               figure_version(environment->versions.items[1]).text,
               environment->versions.count > 2 ? ", among others" : "");
}

bool check_no_arguments(const Inquiry *inquiry) {
    const FailureList *failures = &inquiry->summary->job->failures.failures;
    inquiry->finding->shown = true;
    inquiry->finding->place = failures->count > 0 ? failures->items[0].place : (CallPlace){0};
    const Environment *environment = &inquiry->summary->job->environment;
    return environment->has_records && !environment->has_arguments &&
           say(inquiry, "This log has only warnings and errors, without the calls' arguments, so "
                        "nothing can be replayed.");
}

// Counts the operations in use for which `applies` holds, and places the finding at the first.
static size_t count_used(const Inquiry *inquiry,
                         bool (*applies)(const Operation *, const LogProcess *)) {
    size_t count = 0;
    for (size_t i = 0; i < inquiry->summary->usage.operations.count; i++) {
        const OperationUse *use = usage_operation(&inquiry->summary->usage, i);
        if (use->used && applies(use->operation, use->first.thread->process) && count++ == 0) {
            inquiry->finding->place = use->first;
        }
    }
    inquiry->finding->shown = true;
    return count;
}

static bool computes_in_half(const Operation *operation, const LogProcess *process) {
    (void)process;
    return operation->problem.computes_in_half;
}

bool check_half_compute_type(const Inquiry *inquiry) {
    size_t count = count_used(inquiry, computes_in_half);
    inquiry->finding->severity = SEVERITY_WARNING;
    return count > 0 && say(inquiry,
                            "Half is the compute type of %zu operation%s: sums overflow past "
                            "65,504, and fewer engines support it.",
                            count, plural(count));
}

static bool is_nondeterministic(const Operation *operation, const LogProcess *process) {
    (void)process;
    return operation->choice.nondeterministic;
}

bool check_nondeterministic(const Inquiry *inquiry) {
    size_t count = count_used(inquiry, is_nondeterministic);
    return count > 0 && say(inquiry, "The results of %zu operation%s may differ from run to run.",
                            count, plural(count));
}

// Depthwise convolutions have no use for Tensor Cores.
static bool is_half_without_tensor_cores(const Operation *operation, const LogProcess *process) {
    const Problem *problem = &operation->problem;
    const Choice *choice = &operation->choice;
    if (!problem->multiplies || problem->is_grouped || problem->operand_count < 2 ||
        problem->operands[0].shape.type == NULL) {
        return false;
    }
    int type = problem->operands[0].shape.type->id;
    bool not_allowed = process->version > 0 && process->version < 8000 &&
                       choice->math_type != NULL &&
                       strcmp(choice->math_type, "CUDNN_DEFAULT_MATH") == 0;
    return (type == API_DATA_HALF || type == API_DATA_BFLOAT16) &&
           (choice->tensor_cores == TENSOR_CORES_NO || not_allowed);
}

bool check_half_without_tensor_cores(const Inquiry *inquiry) {
    size_t count = count_used(inquiry, is_half_without_tensor_cores);
    return count > 0 && say(inquiry, "%zu half-precision operation%s ran without Tensor Cores.",
                            count, plural(count));
}

bool check_changing_shapes(const Inquiry *inquiry) {
    typedef struct {
        const OperationUse *first;
        size_t shapes;
    } Layer;
    const Usage *usage = &inquiry->summary->usage;
    Map layers = {0};
    Map problems = {0};
    Layer most = {0};
    for (size_t i = 0; i < usage->operations.count; i++) {
        OperationUse *use = usage_operation(usage, i);
        const Problem *problem = &use->operation->problem;
        Layer *layer = map_get(&layers, problem_layer_key(problem));
        if (layer == NULL) {
            layer = ARENA_NEW(inquiry->arena, Layer, 1);
            layer->first = use;
            map_put(&layers, problem_layer_key(problem), layer);
        }
        layer->shapes += map_get(&problems, problem->key) == NULL;
        map_put(&problems, problem->key, use);
        most = layer->shapes > most.shapes ? *layer : most;
    }
    map_free(&layers);
    map_free(&problems);
    if (most.shapes < MANY_SHAPES) {
        return false;
    }
    inquiry->finding->shown = true;
    inquiry->finding->place = most.first->first;
    return say(
        inquiry,
        "One %s comes in %zu sizes. Each new size is planned, and perhaps autotuned, afresh.",
        most.first->operation->problem.kind, most.shapes);
}

bool check_piling_up(const Inquiry *inquiry) {
    for (size_t i = 0; i < inquiry->observations->processes.count; i++) {
        const ProcessObservations *process = inquiry->observations->processes.items[i];
        int64_t descriptors = process->descriptors.now - process->descriptors.at_last_new_problem;
        int64_t handles = process->handles.now - process->handles.at_last_new_problem;
        if (process->computations_since_new_problem > 0 &&
            (descriptors >= MANY_DESCRIPTORS || handles >= MANY_HANDLES)) {
            inquiry->finding->shown = true;
            inquiry->finding->place = process->last_computed.place;
            return say(
                inquiry,
                "%s more %s were made than destroyed, over %s computing calls that brought nothing "
                "new.",
                figure_count((uint64_t)(handles >= MANY_HANDLES ? handles : descriptors)).text,
                handles >= MANY_HANDLES ? "handles" : "descriptors",
                figure_count(process->computations_since_new_problem).text);
        }
    }
    return false;
}

// A program's first step builds a plan for every layer, so only the plans for known layers count.
bool check_planning_time(const Inquiry *inquiry) {
    enum { FEWEST_PLANS = 4 };
    const double shortest = 0.1;
    static const Advice for_attention = {
        "Pad the lengths to a few sizes and mask the padding, and keep each plan for reuse.",
        .pytorch = "Pad the lengths to a few sizes, or call " PYTORCH_OTHER_ATTENTION
                   ". From PyTorch 2.9.1, TORCH_CUDNN_SDPA_AVOID_RECOMPILE=1 also reuses plans, "
                   "but only if there is no `attn_mask` and `x.transpose(1, 2).is_contiguous()` "
                   "holds for the query, the key and the value.",
        .jax = "Pad the lengths to a few sizes, and pass the true ones as `query_seq_lengths` and "
               "`key_value_seq_lengths`.",
    };
    static const Advice for_others = {
        "Pad the inputs to a few sizes, and keep each plan for reuse.",
        .pytorch =
            "Pad the inputs to a few sizes, and set `torch.backends.cudnn.benchmark = False`.",
        .jax = "Pad the inputs to a few sizes, since `jax.jit` compiles and autotunes for each.",
        .tensorflow = "Pad the inputs to a few sizes, or set TF_CUDNN_USE_AUTOTUNE=0.",
    };
    const TimeSpent *spent = &inquiry->summary->time_spent;
    if (spent->replans < FEWEST_PLANS || spent->replanning < shortest ||
        spent->replanning < spent->running / 2) {
        return false;
    }
    inquiry->finding->shown = true;
    inquiry->finding->place = spent->first_replanned;
    advise(inquiry, spent->replans_attention ? &for_attention : &for_others);
    return say(
        inquiry,
        "Building plans took %s of the %s from the first computing call on. A layer that had "
        "already run needed a new plan %s times, at %s each, as happens when its sizes change.",
        figure_duration(spent->replanning).text, figure_duration(spent->running).text,
        figure_count(spent->replans).text,
        figure_duration(spent->replanning / (double)spent->replans).text);
}
