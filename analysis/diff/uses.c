#include "analysis/diff/uses.h"

// A variant without an exact twin is compared with this many variants of the other side.
enum { MOST_SEARCHED_VARIANTS = 1024 };

static Aspects aspects_of_fields(const FieldDifferences *fields) {
    return (fields->in_alignment ? ASPECT_ALIGNMENT : 0) |
           (fields->in_parameters ? ASPECT_PARAMETERS : 0);
}

static const char *name_of_override(Tf32Override value) {
    static const char *const names[] = {NULL, "0", "1", "another value"};
    return names[value];
}

// If the sides ran under different values of NVIDIA_TF32_OVERRIDE, that is said once, of the
// machine.
static UseDifference compare_variants(const SideProblem *a, const Variant *one,
                                      const SideProblem *b, const Variant *other) {
    UseDifference difference = {.fields = differences_of_variants(one, other),
                                .variants = {one, other}};
    FieldDifferences *fields = &difference.fields;
    if (a->side->tf32_overrides == b->side->tf32_overrides &&
        one->tf32_override != other->tf32_override && fields->count == 0) {
        fields->named[0] = (FieldDifference){"NVIDIA_TF32_OVERRIDE",
                                             .values = {name_of_override(one->tf32_override),
                                                        name_of_override(other->tf32_override)}};
        fields->named_count = fields->count = 1;
        fields->in_parameters = true;
    }
    difference.aspects =
        aspects_of_fields(fields) |
        aspects_of_choices(&one->use->operation->choice, &other->use->operation->choice);
    return difference;
}

static size_t distance_of(const UseDifference *difference) {
    return difference->fields.count + (size_t)__builtin_popcount(difference->aspects);
}

// How a variant of the side `own` differs from the nearest that the other side used.
static UseDifference find_nearest(const SideProblem *const sides[2], size_t own,
                                  const Variant *variant) {
    UseDifference nearest = {0};
    const Variant *other = side_variant(sides[!own], variant->key);
    if (other != NULL && other->use->used) {
        return nearest;
    }
    size_t searched = 0;
    for (other = sides[!own]->variants; other != NULL; other = other->next) {
        if (++searched > MOST_SEARCHED_VARIANTS) {
            return (UseDifference){.fields.is_undecided = true};
        }
        if (!other->use->used) {
            continue;
        }
        UseDifference next = compare_variants(sides[0], own == 0 ? variant : other, sides[1],
                                              own == 0 ? other : variant);
        if (next.aspects == 0) {
            return (UseDifference){.fields.is_undecided = next.fields.is_undecided};
        }
        if (nearest.aspects == 0 || distance_of(&next) < distance_of(&nearest)) {
            nearest = next;
        }
    }
    return nearest;
}

static UseDifference compare_pairing(const SideProblem *const sides[2], size_t own) {
    for (const Variant *variant = sides[own]->variants; variant != NULL; variant = variant->next) {
        paged_memory_note_use(sides[own]->side->arena.overflow);
        UseDifference difference =
            variant->use->used ? find_nearest(sides, own, variant) : (UseDifference){0};
        if (difference.aspects != 0 || difference.fields.is_undecided) {
            difference.aspects |= difference.aspects != 0 ? ASPECT_PAIRING : 0;
            difference.unmatched = own;
            return difference;
        }
    }
    return (UseDifference){0};
}

// Compares two histories for as long as both go on, since more steps are no difference. Gives the
// number of calls that agree.
static uint64_t follow(const SideProblem *const sides[2], const History *const histories[2],
                       UseDifference *difference) {
    const Stretch *at[2] = {histories[0]->first, histories[1]->first};
    uint64_t passed[2] = {0}; // the calls before each of the two stretches
    uint64_t agreed = 0;
    while (at[0] != NULL && at[1] != NULL) {
        if (at[0]->variant->key != at[1]->variant->key && at[0]->variant->use->used &&
            at[1]->variant->use->used) {
            UseDifference here =
                compare_variants(sides[0], at[0]->variant, sides[1], at[1]->variant);
            if (here.aspects != 0) {
                *difference = here;
                difference->aspects |= ASPECT_ORDER;
                difference->repetition = agreed + 1;
                break;
            }
        }
        uint64_t ends[2] = {passed[0] + at[0]->calls, passed[1] + at[1]->calls};
        agreed = ends[0] < ends[1] ? ends[0] : ends[1];
        for (size_t i = 0; i < 2; i++) {
            paged_memory_note_use(sides[i]->side->arena.overflow);
            if (ends[i] == agreed) {
                passed[i] = agreed;
                at[i] = at[i]->next;
            }
        }
    }
    return agreed;
}

// The log does not say which threads of two sides correspond. So a history is compared with the one
// that agrees with it for longest, and among those with the longest.
static UseDifference compare_history(const SideProblem *const sides[2], size_t own,
                                     const History *history) {
    UseDifference best = {0};
    uint64_t most_agreed = 0;
    uint64_t best_length = 0;
    for (const History *other = sides[!own]->histories; other != NULL; other = other->next) {
        // Autotuning takes in the first calls, so the two would not start at the same call.
        if (other->tuned != history->tuned) {
            continue;
        }
        UseDifference difference = {0};
        const History *pair[2] = {own == 0 ? history : other, own == 0 ? other : history};
        uint64_t agreed = follow(sides, pair, &difference);
        if (agreed == history->calls) {
            return difference;
        }
        if (agreed > most_agreed || (agreed == most_agreed && other->calls > best_length)) {
            best = difference;
            most_agreed = agreed;
            best_length = other->calls;
        }
    }
    return best;
}

static bool has_order(const SideProblem *entry) {
    return entry->variants->next != NULL && !entry->side->has_gap && !entry->side->has_thread_pool;
}

static UseDifference compare_order(const SideProblem *const sides[2], size_t own) {
    UseDifference difference = {0};
    for (const History *history = sides[own]->histories;
         history != NULL && difference.aspects == 0 && has_order(sides[0]) && has_order(sides[1]);
         history = history->next) {
        difference = compare_history(sides, own, history);
    }
    return difference;
}

static bool is_settled(const UseDifference *difference) {
    return difference->aspects != 0 || difference->fields.is_undecided;
}

UseDifference difference_of_uses(const SideProblem *a, const SideProblem *b) {
    UseDifference difference = {0};
    if (a == b) {
        return difference;
    }
    difference.fields = differences_of_conditions(a, b);
    difference.aspects =
        aspects_of_used_choices(a, b) | aspects_of_fields(&difference.fields) |
        (outcomes_are_alike(a->failure, a->side, b->failure, b->side) ? 0 : ASPECT_OUTCOME);
    const SideProblem *const sides[2] = {a, b};
    for (size_t own = 0; own < 2 && !is_settled(&difference); own++) {
        difference = compare_pairing(sides, own);
    }
    for (size_t own = 0; own < 2 && !is_settled(&difference); own++) {
        difference = compare_order(sides, own);
    }
    return difference;
}
