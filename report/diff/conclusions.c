#include "report/diff/conclusions.h"

#include <inttypes.h>

#include "analysis/diff/causes.h"

enum { MOST_CONCLUDED_GROUPS = 8 };
#define SLIGHT_SHARE 0.01

// Two sides, and one cause of the differences between them.
typedef struct {
    const Causes *causes;
    const Machine *machines[2];
    const char *names[2];
    const CauseTally *tally;
    size_t side;                // that has the feature
    const char *with, *without; // the names of that side and of the other
    const char *extent;         // "30 operations (97% of the work)"
} Subject;

typedef void Wording(Text *text, const Subject *subject);

static bool differs_in(const Subject *subject, MachineFact fact) {
    return machines_differ_in(subject->machines[0], subject->machines[1], fact);
}

static const Problem *example(const Subject *subject, size_t side) {
    return subject->tally->example[side]->problem;
}

static void say_tf32(Text *text, const Subject *subject) {
    text_printf(text,
                "%s uses TF32 Tensor Cores and %s does not, in %s, so %s is usually faster and "
                "rounds the factors to 11 bits.",
                subject->with, subject->without, subject->extent, subject->with);
}

static void say_tensor_cores(Text *text, const Subject *subject) {
    text_printf(text, "%s uses Tensor Cores and %s does not, in %s, so %s is usually faster.",
                subject->with, subject->without, subject->extent, subject->with);
}

static void say_alignment(Text *text, const Subject *subject) {
    text_printf(text,
                "The buffers are aligned differently in %s. cuDNN's fastest kernels need 16 bytes.",
                subject->extent);
}

static void say_one_autotunes(Text *text, const Subject *subject) {
    text_printf(text, "%s autotunes and %s does not, so they choose differently in %s.",
                subject->with, subject->without, subject->extent);
}

static void say_workspace(Text *text, const Subject *subject) {
    const uint64_t *largest = subject->causes->largest_workspace;
    text_printf(text,
                "%s may have a workspace limit or less free memory. It never takes more than %s, "
                "and %s takes more, up to %s, in %s.",
                subject->without, figure_bytes(largest[1 - subject->side]).text, subject->with,
                figure_bytes(largest[subject->side]).text, subject->extent);
}

static void say_non_determinism(Text *text, const Subject *subject) {
    text_printf(text, "%s uses non-deterministic choices and %s does not, in %s.", subject->with,
                subject->without, subject->extent);
}

static void say_both_autotune(Text *text, const Subject *subject) {
    text_printf(text,
                "Both %s and %s autotune, and the timings picked other winners in %s. That can "
                "also happen between two runs on one machine.",
                subject->names[0], subject->names[1], subject->extent);
}

static void say_other_choice(Text *text, const Subject *subject) {
    text_printf(text, "%s and %s choose other algorithms, engines or knobs in %s%s.",
                subject->names[0], subject->names[1], subject->extent,
                differs_in(subject, FACT_CUDNN) ? ", as different versions of cuDNN often do"
                : differs_in(subject, FACT_GPU) || differs_in(subject, FACT_CAPABILITY)
                    ? ", as different GPUs often do"
                    : "");
}

static void say_reduced_precision(Text *text, const Subject *subject) {
    text_printf(text,
                "%s keeps sums in reduced precision and %s does not, in %s, so %s is less exact.",
                subject->with, subject->without, subject->extent, subject->with);
}

static void say_failure(Text *text, const Subject *subject) {
    const SideProblem *failed = subject->tally->example[subject->side];
    text_printf(text, "One %s %s in %s with %s, and shows no failure in %s.", failed->problem->kind,
                failed->failure->certain ? "fails" : "perhaps fails", subject->with,
                failed->failure->status, subject->without);
}

static void say_precision(Text *text, const Subject *subject) {
    size_t i = first_retyped_operand(example(subject, 0), example(subject, 1));
    text_printf(text, "%s computes on %s and %s on %s, in %s.", subject->names[0],
                example(subject, 0)->operands[i].shape.type->name, subject->names[1],
                example(subject, 1)->operands[i].shape.type->name, subject->extent);
}

static void say_layout(Text *text, const Subject *subject) {
    size_t i = first_rearranged_operand(example(subject, 0), example(subject, 1));
    text_printf(text, "%s has the layout %s and %s has %s, in %s.", subject->names[0],
                tensor_layout(&example(subject, 0)->operands[i].shape), subject->names[1],
                tensor_layout(&example(subject, 1)->operands[i].shape), subject->extent);
}

static void say_transposed(Text *text, const Subject *subject) {
    text_printf(text, "The spatial dimensions are transposed in %s:", subject->extent);
    for (size_t side = 0; side < 2; side++) {
        const Problem *problem = example(subject, side);
        for (size_t i = 0; i < 2 && i < problem->operand_count; i++) {
            text_printf(text, "%s %s ",
                        i > 0      ? " with"
                        : side > 0 ? ", and"
                                   : "",
                        problem->operands[i].name);
            integers_format(text, problem->operands[i].shape.dims, "x");
        }
        text_printf(text, " in %s", subject->names[side]);
    }
    text_add(text, ". The work is the same, but cuDNN's kernels and their speed may not be.");
}

static void say_batch_size(Text *text, const Subject *subject) {
    text_printf(text, "%s has a batch of %" PRId64 " and %s of %" PRId64 ", in %s.",
                subject->names[0], example(subject, 0)->operands[0].shape.dims.items[0],
                subject->names[1], example(subject, 1)->operands[0].shape.dims.items[0],
                subject->extent);
}

static void say_settings(Text *text, const Subject *subject) {
    text_printf(text,
                "The shapes are the same in %s and %s, but strides, factors or other settings "
                "differ in %s.",
                subject->names[0], subject->names[1], subject->extent);
}

static void say_no_counterpart(Text *text, const Subject *subject) {
    text_printf(text, "%s runs %s that %s does not have.", subject->with, subject->extent,
                subject->without);
}

static const struct {
    const char *rule;
    Wording *say;
} wordings[CAUSE_COUNT] = {
    [CAUSE_TF32] = {"tf32", say_tf32},
    [CAUSE_TENSOR_CORES] = {"tensor-cores", say_tensor_cores},
    [CAUSE_ALIGNMENT] = {"alignment", say_alignment},
    [CAUSE_ONE_AUTOTUNES] = {"autotuning", say_one_autotunes},
    [CAUSE_WORKSPACE] = {"workspace-limit", say_workspace},
    [CAUSE_NON_DETERMINISM] = {"determinism", say_non_determinism},
    [CAUSE_BOTH_AUTOTUNE] = {"autotuning-winners", say_both_autotune},
    [CAUSE_OTHER_CHOICE] = {"other-choices", say_other_choice},
    [CAUSE_REDUCED_PRECISION] = {"reduced-precision-sums", say_reduced_precision},
    [CAUSE_FAILURE] = {"failure", say_failure},
    [CAUSE_PRECISION] = {"precision", say_precision},
    [CAUSE_LAYOUT] = {"layout", say_layout},
    [CAUSE_TRANSPOSED] = {"transposed-convolution", say_transposed},
    [CAUSE_BATCH_SIZE] = {"batch-size", say_batch_size},
    [CAUSE_SETTINGS] = {"settings", say_settings},
    [CAUSE_NO_COUNTERPART] = {"other-operations", say_no_counterpart},
};

static const char *extent_of(const CauseTally *tally, double share, Arena *arena) {
    const char *percent = share < SLIGHT_SHARE        ? "under 1%"
                          : share > 0.99 && share < 1 ? "over 99%"
                                                      : arena_printf(arena, "%.0f%%", 100 * share);
    return arena_printf(arena, "%zu operation%s (%s of the work)", tally->operations,
                        plural(tally->operations), percent);
}

static void add_cause(Conclusions *conclusions, Subject subject, Cause cause, size_t side) {
    subject.tally = &subject.causes->tallies[cause][side];
    if (subject.tally->operations == 0) {
        return;
    }
    double share =
        subject.tally->work / subject.causes->work[cause == CAUSE_NO_COUNTERPART ? side : 0];
    // A failure comes first. A little work in lower precision can still change the results.
    bool changes_results = cause == CAUSE_REDUCED_PRECISION || cause == CAUSE_PRECISION ||
                           cause == CAUSE_TF32 || cause == CAUSE_SETTINGS;
    double weight = cause == CAUSE_FAILURE ? 2 : share + (changes_results ? SLIGHT_SHARE : 0);
    subject.side = side;
    subject.with = subject.names[side];
    subject.without = subject.names[1 - side];
    subject.extent = extent_of(subject.tally, share, &conclusions->arena);
    Text text = {0};
    wordings[cause].say(&text, &subject);
    VECTOR_PUSH(
        &conclusions->list,
        ((Conclusion){wordings[cause].rule, arena_copy(&conclusions->arena, text_slice(&text)),
                      .operations = subject.tally->operations, .weight = weight}));
    text_free(&text);
}

#define CONCLUDE(name, count, ...)                                                                 \
    VECTOR_PUSH(&conclusions->list,                                                                \
                ((Conclusion){name, arena_printf(&conclusions->arena, __VA_ARGS__),                \
                              .operations = (count)}))

static void add_whole_log_conclusions(Conclusions *conclusions, const Subject *subject,
                                      const Group *group) {
    const Causes *causes = subject->causes;
    const char *const *names = subject->names;
    const CallPair *outputs = &group->values.outputs;
    if (outputs->calls[0] != NULL) {
        CONCLUDE("outputs", 1,
                 "%s and %s get different results from equal inputs, first in one %s.", names[0],
                 names[1], outputs->calls[0]->use->operation->problem.kind);
    }
    if (differs_in(subject, FACT_TF32_OVERRIDE) &&
        causes->tallies[CAUSE_TF32][0].operations + causes->tallies[CAUSE_TF32][1].operations ==
            0) {
        CONCLUDE("tf32", 0,
                 "NVIDIA_TF32_OVERRIDE differs between %s and %s, which can change the precision "
                 "of float operations.",
                 names[0], names[1]);
    }
    if (causes->differing == 0 && causes->work[0] > 0 &&
        (differs_in(subject, FACT_CUDNN) || differs_in(subject, FACT_GPU))) {
        CONCLUDE("same-choices", 0,
                 "%s and %s run the same operations with the same choices, on another %s.",
                 names[0], names[1], differs_in(subject, FACT_GPU) ? "GPU" : "version of cuDNN");
    }
    if (causes->differing == 0 && causes->non_deterministic > 0) {
        CONCLUDE("non-deterministic", causes->non_deterministic,
                 "Results can still differ from run to run, because %zu operation%s "
                 "non-deterministic.",
                 causes->non_deterministic, causes->non_deterministic == 1 ? " is" : "s are");
    }
}

static int weightiest_first(const void *one, const void *other) {
    const Conclusion *a = one;
    const Conclusion *b = other;
    int by_weight = (a->weight < b->weight) - (a->weight > b->weight);
    return by_weight != 0 ? by_weight : strcmp(a->message, b->message);
}

// Beside a weightier conclusion, one about under 1% of the work is left to the details.
static void drop_slight(Conclusions *conclusions, size_t start) {
    while (conclusions->list.count > start + 1 &&
           conclusions->list.items[conclusions->list.count - 1].weight < SLIGHT_SHARE) {
        conclusions->list.count--;
    }
}

// With only one group, two of its members are compared.
static void add_group(Conclusions *conclusions, const Comparison *comparison, size_t index,
                      GroupNamer *name_of) {
    const Group *group = &comparison->groups.items[index];
    size_t members[] = {comparison->groups.items[0].members.items[0],
                        group->members.items[index == 0]};
    const Side *a = comparison->sides->list.items[members[0]];
    const Side *b = comparison->sides->list.items[members[1]];
    Causes causes = causes_of(a, b);
    Subject subject = {
        .causes = &causes,
        .machines = {&comparison->machines[members[0]], &comparison->machines[members[1]]},
        .names = {name_of(comparison, 0, &conclusions->arena),
                  name_of(comparison, index, &conclusions->arena)},
    };
    size_t start = conclusions->list.count;
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
        add_cause(conclusions, subject, cause, 0);
        add_cause(conclusions, subject, cause, 1);
    }
    if (conclusions->list.count > start) {
        qsort(conclusions->list.items + start, conclusions->list.count - start, sizeof(Conclusion),
              weightiest_first);
        drop_slight(conclusions, start);
    }
    add_whole_log_conclusions(conclusions, &subject, group);
    for (size_t i = start; i < conclusions->list.count; i++) {
        conclusions->list.items[i].sides[0] = a;
        conclusions->list.items[i].sides[1] = b;
    }
}

Conclusions conclusions_of(const Comparison *comparison, GroupNamer *name_of) {
    Conclusions conclusions = {0};
    for (size_t g = comparison_differs(comparison);
         g < comparison->groups.count && g < MOST_CONCLUDED_GROUPS; g++) {
        add_group(&conclusions, comparison, g, name_of);
    }
    return conclusions;
}

void conclusions_free(Conclusions *conclusions) {
    VECTOR_FREE(&conclusions->list);
    arena_free(&conclusions->arena);
}
