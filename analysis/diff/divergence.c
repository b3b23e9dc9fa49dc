// Threads are compared one with one, so that their interleaving does not count.
#include "analysis/diff/divergence.h"

#include "analysis/diff/uses.h"

enum { BY_ORDER, BY_SET, BY_START, KEY_KINDS };

static uint64_t key_of(const Sequence *sequence, int kind) {
    return hash_number(kind == BY_ORDER ? sequence->order_key
                       : kind == BY_SET ? sequence->set_key
                                        : sequence->appearances.items[0]->problem->key,
                       (uint64_t)kind);
}

static const Appearance *appearance_at(const Sequence *sequence, size_t index) {
    return sequence != NULL && index < sequence->appearances.count
               ? sequence->appearances.items[index]
               : NULL;
}

static bool do_the_same(const Divergence *divergence, const Appearance *a, const Appearance *b) {
    return a != NULL && b != NULL && a->problem->key == b->problem->key &&
           aspects_of_use(side_problem(divergence->sides[0], a->problem),
                          side_problem(divergence->sides[1], b->problem)) == 0;
}

static uint64_t lateness(const Appearance *const next[2]) {
    return (next[0] != NULL ? next[0] : next[1])->place.number;
}

static void follow(Divergence *divergence, const Sequence *a, const Sequence *b) {
    size_t i = 0;
    while (do_the_same(divergence, appearance_at(a, i), appearance_at(b, i))) {
        i++;
    }
    const Appearance *next[2] = {appearance_at(a, i), appearance_at(b, i)};
    if ((next[0] != NULL || next[1] != NULL) &&
        (!divergence->found || lateness(next) < lateness(divergence->next))) {
        divergence->found = true;
        divergence->next[0] = next[0];
        divergence->next[1] = next[1];
    }
}

static const Sequence *sequence_at(const Side *side, size_t index) {
    return index < side->sequences.count ? side->sequences.items[index] : NULL;
}

Divergence divergence_of(const Side *a, const Side *b) {
    Divergence divergence = {.sides = {a, b}};
    if (a->has_gap || b->has_gap) {
        return divergence;
    }
    Map of_b = {0};
    for (size_t i = b->sequences.count; i-- > 0;) {
        for (int kind = 0; kind < KEY_KINDS; kind++) {
            map_put(&of_b, key_of(b->sequences.items[i], kind), b->sequences.items[i]);
        }
    }
    for (size_t i = 0; i < a->sequences.count; i++) {
        const Sequence *sequence = a->sequences.items[i];
        const Sequence *match = NULL;
        for (int kind = 0; kind < KEY_KINDS && match == NULL; kind++) {
            match = map_get(&of_b, key_of(sequence, kind));
            // The threads of a pool take their work in any order.
            divergence.reordered |= match != NULL && kind == BY_SET && a->sequences.count <= 2 &&
                                    b->sequences.count == a->sequences.count;
        }
        follow(&divergence, sequence, match != NULL ? match : sequence_at(b, i));
    }
    if (!divergence.found) {
        follow(&divergence, NULL, sequence_at(b, a->sequences.count));
    }
    map_free(&of_b);
    return divergence;
}
