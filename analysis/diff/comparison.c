#include "analysis/diff/comparison.h"

#include "analysis/diff/causes.h"

// Nearest matches are sought for this many problems. In a long log, the search covers this many
// problems round the same position.
enum { MOST_NEAREST_MATCHES = 1000, MOST_CANDIDATES = 4096 };

static bool unreadable_calls_differ(const Side *a, const Side *b) {
    // Damage can make a call unreadable that is whole in the other log.
    bool is_damaged = a->job->damage.count > 0 || b->job->damage.count > 0;
    return (a->unreadable_key != b->unreadable_key && !is_damaged) ||
           cut_graphs_differ(&a->cut_graphs, &b->cut_graphs);
}

static ValueComparison compare_values(const Comparison *comparison, const Side *a, const Side *b) {
    return value_traces_compare(&a->values, &b->values, !comparison->sides->by_process);
}

static bool are_equal(const Comparison *comparison, size_t one, size_t other) {
    const Side *a = comparison->sides->list.items[one];
    const Side *b = comparison->sides->list.items[other];
    bool equal = a->problems.count == b->problems.count && !unreadable_calls_differ(a, b) &&
                 other_failures_are_alike(a, b);
    for (MachineFact fact = 0; equal && fact < FACT_COUNT; fact++) {
        equal = !machines_differ_in(&comparison->machines[one], &comparison->machines[other], fact);
    }
    for (size_t i = 0; equal && i < a->problems.count; i++) {
        const SideProblem *entry = side_problem_at(a, i);
        const SideProblem *match = side_problem(b, entry->problem);
        equal = match != NULL && aspects_of_use(entry, match) == 0;
    }
    ValueComparison values = equal ? compare_values(comparison, a, b) : (ValueComparison){0};
    return equal && !values_differ(&values) && !divergence_of(a, b).reordered;
}

// A side that logs few facts can be equal to two sides that differ from each other. So a side joins
// a group only if it is equal to every member.
static bool belongs_in(const Comparison *comparison, const Group *group, size_t side) {
    enum { MOST_CHECKED_MEMBERS = 64 };
    for (size_t i = 0; i < group->members.count && i < MOST_CHECKED_MEMBERS; i++) {
        if (!are_equal(comparison, group->members.items[i], side)) {
            return false;
        }
    }
    return true;
}

static int largest_first(const void *one, const void *other) {
    const Group *a = one;
    const Group *b = other;
    if (a->members.count != b->members.count) {
        return a->members.count > b->members.count ? -1 : 1;
    }
    return a->members.items[0] < b->members.items[0] ? -1 : 1;
}

static void form_groups(Comparison *comparison) {
    for (size_t s = 0; s < comparison->sides->list.count; s++) {
        size_t g = 0;
        while (g < comparison->groups.count &&
               !belongs_in(comparison, &comparison->groups.items[g], s)) {
            g++;
        }
        if (g == comparison->groups.count) {
            VECTOR_PUSH(&comparison->groups, ((Group){.side = comparison->sides->list.items[s]}));
        }
        VECTOR_PUSH(&comparison->groups.items[g].members, s);
    }
    Group *groups = comparison->groups.items;
    if (comparison->groups.count < 2) {
        return;
    }
    qsort(groups, comparison->groups.count, sizeof(Group), largest_first);
    for (size_t g = 1; g < comparison->groups.count; g++) {
        groups[g].divergence = divergence_of(groups[0].side, groups[g].side);
        comparison->other_failures_differ |=
            !other_failures_are_alike(groups[0].side, groups[g].side);
        groups[g].values = compare_values(comparison, groups[0].side, groups[g].side);
    }
    if (comparison->groups.count == 2 && groups[0].members.count > 1 &&
        groups[1].members.count == 1) {
        comparison->odd_one_out = groups[1].side;
    }
}

static void compare_machines(Comparison *comparison) {
    size_t count = comparison->sides->list.count;
    Machine *machines = ARENA_NEW(&comparison->arena, Machine, count);
    Machine known = {0};
    for (size_t s = 0; s < count; s++) {
        machines[s] = machine_of(comparison->sides->list.items[s], &comparison->arena);
        for (MachineFact fact = 0; fact < FACT_COUNT; fact++) {
            comparison->fact_differs[fact] |= machines_differ_in(&known, &machines[s], fact);
            known.facts[fact] =
                known.facts[fact] != NULL ? known.facts[fact] : machines[s].facts[fact];
        }
    }
    comparison->machines = machines;
}

// A problem that both sides run already has a counterpart, so it is the nearest match only if there
// is no other.
static void find_nearest(Exclusive *exclusive) {
    enum { HAS_COUNTERPART = 1000 };
    unsigned least = UINT32_MAX;
    size_t count = exclusive->lacking->problems.count;
    size_t end = exclusive->entry->index + MOST_CANDIDATES / 2;
    end = end > MOST_CANDIDATES ? end : MOST_CANDIDATES;
    end = end < count ? end : count;
    // These lie side by side, so they may all stay resident.
    paged_memory_note_use(exclusive->lacking->arena.overflow);
    for (size_t i = end > MOST_CANDIDATES ? end - MOST_CANDIDATES : 0; i < end; i++) {
        const SideProblem *other = exclusive->lacking->problems.items[i];
        unsigned distance = 0;
        Aspects aspects = 0;
        if (!problem_distance(exclusive->entry->problem, other->problem, &distance, &aspects)) {
            continue;
        }
        distance += map_get(&exclusive->side->by_problem, other->problem->key) != NULL
                        ? HAS_COUNTERPART
                        : 0;
        if (distance < least) {
            least = distance;
            exclusive->nearest = other;
            exclusive->aspects = aspects;
        }
    }
}

typedef struct {
    size_t tuned, incomparable, undecided;
} Caveats;

static void compare_problem(Comparison *comparison, const Side *side, const SideProblem *entry,
                            Caveats *caveats) {
    Exclusive exclusive = {.entry = entry, .side = side, .work = side_problem_work(entry)};
    Change change = {.problem = entry->problem, .work = exclusive.work};
    const SideProblem *previous = entry;
    bool tuned = false;
    bool comparable = true;
    bool undecided = false;
    for (size_t s = 0; s < comparison->sides->list.count; s++) {
        const Side *other = comparison->sides->list.items[s];
        const SideProblem *match = side_problem(other, entry->problem);
        if (match == NULL) {
            exclusive.lacking = exclusive.lacking != NULL ? exclusive.lacking : other;
            continue;
        }
        UseDifference difference = difference_of_uses(entry, match);
        Aspects aspects = difference.aspects;
        undecided |= difference.fields.is_undecided;
        if (change.sides[0] == NULL && (aspects & (ASPECT_ALIGNMENT | ASPECT_PARAMETERS |
                                                   ASPECT_PAIRING | ASPECT_ORDER)) != 0) {
            change.sides[0] = side;
            change.sides[1] = other;
        }
        change.aspects |= aspects | aspects_of_use(previous, match);
        comparable &= choices_are_comparable(entry, match);
        tuned |= match->tuned;
        previous = match;
    }
    caveats->tuned += tuned;
    caveats->undecided += undecided;
    caveats->incomparable += !comparable;
    if (change.aspects != 0) {
        VECTOR_PUSH(&comparison->changed, change);
    }
    if (exclusive.lacking == NULL) {
        comparison->shared_problems++;
        return;
    }
    if (comparison->only_in.count < MOST_NEAREST_MATCHES) {
        find_nearest(&exclusive);
    }
    VECTOR_PUSH(&comparison->only_in, exclusive);
}

#define ADD_NOTE(comparison, ...)                                                                  \
    VECTOR_PUSH(&(comparison)->notes, arena_printf(&(comparison)->arena, __VA_ARGS__))

static bool is_on_earlier_side(const Sides *sides, size_t side, const Problem *problem) {
    while (side-- > 0) {
        if (side_problem(sides->list.items[side], problem) != NULL) {
            return true;
        }
    }
    return false;
}

static void compare_problems(Comparison *comparison) {
    Caveats caveats = {0};
    for (size_t s = 0; s < comparison->sides->list.count; s++) {
        const Side *side = comparison->sides->list.items[s];
        for (size_t i = 0; i < side->problems.count; i++) {
            const SideProblem *entry = side_problem_at(side, i);
            if (!is_on_earlier_side(comparison->sides, s, entry->problem)) {
                compare_problem(comparison, side, entry, &caveats);
            }
        }
    }
    if (caveats.undecided > 0) {
        comparison->is_cut_short = true;
        ADD_NOTE(comparison,
                 "The conditions of %zu operation%s could not be compared: the logs write them "
                 "differently, and there are too many to keep. Compare a part with --calls.",
                 caveats.undecided, plural(caveats.undecided));
    }
    if (caveats.tuned > 0) {
        ADD_NOTE(
            comparison,
            "Autotuning chose for %zu operation%s. The choices finally used are compared; they "
            "depend on timing, and may differ between two runs on one machine.",
            caveats.tuned, plural(caveats.tuned));
    }
    if (caveats.incomparable > 0) {
        ADD_NOTE(comparison,
                 "The choices for %zu operation%s could not be compared: no algorithm or engine is "
                 "logged on both sides.",
                 caveats.incomparable, plural(caveats.incomparable));
    }
    if (comparison->only_in.count > MOST_NEAREST_MATCHES) {
        ADD_NOTE(comparison, "Nearest matches were sought for the first %d operations only.",
                 MOST_NEAREST_MATCHES);
    }
}

// The limit that kept a part of the side from being compared, or NULL.
static const char *limit_passed_by(const Side *side) {
    return side->has_too_many_variants      ? "sets of conditions"
           : side->job->lacks_threads       ? "threads"
           : side->job->failures.unkept > 0 ? "failures"
                                            : NULL;
}

static void add_file_notes(Comparison *comparison, const Side *side) {
    const Job *job = side->job;
    if (job->unread.file != NULL) {
        comparison->is_cut_short = true;
        ADD_NOTE(comparison, "%s could not be read to its end, so calls may be missing: %s.",
                 job->unread.file, job->unread.reason);
    } else if (job->damage.count > 0) {
        ADD_NOTE(comparison,
                 "%s is damaged, so calls may be missing%s. summary lists the lines that are cut "
                 "or missing.",
                 side->process == NULL ? side->name : "The log",
                 side->has_gap ? " and their order is not compared" : "");
    }
    if (job->skipped.count > 0) {
        ADD_NOTE(comparison, "%s was not used: %s.%s", job->skipped.items[0].file,
                 job->skipped.items[0].reason,
                 job->skipped.count > 1 ? " summary lists the other such files." : "");
    }
}

static void add_side_notes(Comparison *comparison, size_t index) {
    const Side *side = comparison->sides->list.items[index];
    if (limit_passed_by(side) != NULL) {
        comparison->is_cut_short = true;
        ADD_NOTE(comparison, "%s has more %s than the limit, and the later ones were not compared.",
                 side->name, limit_passed_by(side));
    }
    if (side->usage.calls == 0) {
        ADD_NOTE(comparison,
                 "%s has no computing call with arguments, and set-up calls are not compared.",
                 side->name);
    }
    if (side->uncompared_calls > 0) {
        ADD_NOTE(
            comparison,
            "Of the computing calls of %s, %s could not be compared field by field: their graph "
            "is cut or not logged.%s",
            side->name, figure_count(side->uncompared_calls).text,
            unreadable_calls_differ(side, comparison->sides->list.items[index == 0])
                ? " What is logged of them differs between the logs."
                : "");
    }
    // The processes of one job share its files.
    if (index == 0 || side->process == NULL) {
        add_file_notes(comparison, side);
    }
}

static void add_machine_notes(Comparison *comparison) {
    size_t without_gpu = 0;
    size_t without_status = 0;
    size_t count = comparison->sides->list.count;
    for (size_t s = 0; s < count; s++) {
        without_gpu += comparison->machines[s].facts[FACT_GPU] == NULL;
        without_status += !comparison->sides->list.items[s]->job->environment.records_status;
    }
    if (comparison->sides->outlines_attention) {
        ADD_NOTE(comparison, "%s",
                 "The frontend's log does not show the graph that cuDNN is given for attention, so "
                 "only its sizes, type, layout, masks, scale and dropout were compared.");
    }
    if (without_gpu > 0) {
        ADD_NOTE(comparison,
                 "The GPU's name is missing from %zu of the %zu logs, so the GPUs may differ.",
                 without_gpu, count);
    }
    if (without_status > 0) {
        ADD_NOTE(comparison,
                 "No status is recorded in %zu of the %zu logs, so a failure there would not show.",
                 without_status, count);
    }
}

Comparison comparison_of(const Sides *sides) {
    Comparison comparison = {.sides = sides};
    compare_machines(&comparison);
    form_groups(&comparison);
    compare_problems(&comparison);
    for (size_t s = 0; s < sides->list.count; s++) {
        add_side_notes(&comparison, s);
    }
    comparison.is_cut_short |= values_are_cut_short(sides);
    recorder_notes_add(&comparison.notes, sides, &comparison.arena);
    add_machine_notes(&comparison);
    return comparison;
}

void comparison_free(Comparison *comparison) {
    for (size_t g = 0; g < comparison->groups.count; g++) {
        VECTOR_FREE(&comparison->groups.items[g].members);
    }
    VECTOR_FREE(&comparison->groups);
    VECTOR_FREE(&comparison->changed);
    VECTOR_FREE(&comparison->only_in);
    VECTOR_FREE(&comparison->notes);
    arena_free(&comparison->arena);
}
