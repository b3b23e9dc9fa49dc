#include "analysis/diff/value_trace.h"

// The two APIs name and order their buffers differently, so the key is a sum of the hashes alone.
// False if an input has no hash, or the call has no digest of an input or of an output.
static bool key_of_inputs(Digests digests, const Problem *problem, uint64_t *key) {
    bool has_moment[DIGEST_STALE + 1] = {0};
    *key = problem->key;
    for (size_t i = 0; i < digests.count; i++) {
        const Digest *digest = &digests.items[i];
        if (digest->moment == DIGEST_BEFORE && !digest->has_hash) {
            return false;
        }
        has_moment[digest->moment] = true;
        *key += digest->moment == DIGEST_BEFORE ? hash_number(1, digest->hash) : 0;
    }
    return has_moment[DIGEST_BEFORE] && has_moment[DIGEST_AFTER];
}

static bool has_hash_of_output(Digests digests) {
    bool has = false;
    for (size_t i = 0; i < digests.count; i++) {
        has |= digests.items[i].moment == DIGEST_AFTER && digests.items[i].has_hash;
    }
    return has;
}

// Calls share the names of their buffers.
static Digests keep_digests(ValueTrace *trace, Digests digests) {
    Digest *kept = ARENA_NEW(&trace->arena, Digest, digests.count);
    for (size_t i = 0; i < digests.count; i++) {
        Slice name = slice_of(digests.items[i].buffer);
        kept[i] = digests.items[i];
        kept[i].buffer = map_get(&trace->names, hash_slice(0, name));
        if (kept[i].buffer == NULL) {
            kept[i].buffer = arena_copy(&trace->arena, name);
            map_put(&trace->names, hash_slice(0, name), (void *)kept[i].buffer);
        }
    }
    return (Digests){kept, digests.count};
}

// A legacy call with dropout has its random states in a descriptor, and writes a reserve space.
static bool uses_state(BufferList buffers) {
    for (size_t i = 0; i < buffers.count; i++) {
        if (buffers.items[i].role >= ROLE_STATE_OUT && !buffers.items[i].is_null &&
            buffers.items[i].bytes > 0) {
            return true;
        }
    }
    return false;
}

void value_trace_add(ValueTrace *trace, Job *job, const Call *call, const OperationUse *use,
                     bool after_gap, size_t *kept_digests) {
    if (call_failed(call)) {
        return;
    }
    const CatalogEntry *entry = catalog_entry(&job->catalog, call);
    const Problem *problem = &entry->operation->problem;
    Digests digests = job->recorded.digests;
    uint64_t key = 0;
    bool has_key = problem->is_readable && key_of_inputs(digests, problem, &key);
    // Where no output has a hash, only a NaN can be compared, and the inputs may hold padding too.
    if (!has_key || !has_hash_of_output(digests)) {
        trace->calls_without_digests++;
        map_put(&trace->unseen_problems, problem->key, trace);
    }
    if (!has_key) {
        return;
    }
    if (trace->digest_count >= MOST_TRACED_DIGESTS_OF_SIDE ||
        *kept_digests >= MOST_TRACED_DIGESTS) {
        trace->calls_past_limit++;
        return;
    }
    trace->digest_count += digests.count;
    *kept_digests += digests.count;
    TracedCall traced = {
        .place = call->place,
        .use = use,
        .digests = keep_digests(trace, digests),
        .inputs_key = key,
        .uses_state = uses_state(entry->buffers),
        .follows_unseen = after_gap || map_get(&trace->unseen_problems, problem->key) != NULL,
    };
    VECTOR_PUSH(&trace->calls, traced);
}

void value_trace_finish(ValueTrace *trace) {
    size_t count = 0;
    for (size_t i = 0; i < trace->calls.count; i++) {
        if (!trace->calls.items[i].use->used) {
            continue;
        }
        TracedCall *call = &trace->calls.items[count++];
        *call = trace->calls.items[i];
        TracedCall *first = map_get(&trace->by_inputs, call->inputs_key);
        if (first == NULL) {
            first = call;
            map_put(&trace->by_inputs, call->inputs_key, call);
        }
        call->occurrence_key = hash_number(call->inputs_key, first->occurrences++);
        map_put(&trace->by_occurrence, call->occurrence_key, call);
    }
    trace->calls.count = count;
}

void value_trace_free(ValueTrace *trace) {
    VECTOR_FREE(&trace->calls);
    map_free(&trace->names);
    map_free(&trace->unseen_problems);
    map_free(&trace->by_inputs);
    map_free(&trace->by_occurrence);
    arena_free(&trace->arena);
}

// Whether the call has a digest with that moment and hash, under any name.
static bool has_same(const TracedCall *call, const Digest *digest) {
    for (size_t i = 0; i < call->digests.count; i++) {
        const Digest *other = &call->digests.items[i];
        if (other->moment == digest->moment && other->has_hash && other->hash == digest->hash) {
            return true;
        }
    }
    return false;
}

// The hash of an output that is written only in part also covers what lay there before. So it
// tells something only if that was equal.
static bool can_compare_output(const CallPair *pair, const Digest *after) {
    const Digest *stale = digests_find(pair->calls[0]->digests, after->buffer, DIGEST_STALE);
    const Digest *other = digests_find(pair->calls[1]->digests, after->buffer, DIGEST_AFTER);
    bool has_same_names =
        pair->calls[0]->place.function->row == pair->calls[1]->place.function->row;
    return after->has_hash && (other != NULL ? other->has_hash : !has_same_names) &&
           (stale == NULL || (stale->has_hash && has_same(pair->calls[1], stale)));
}

static bool alone_wrote_nan(const TracedCall *call, const Digest *after, const Digest *other) {
    return other->nans == 0 && digests_nans_written(call->digests, after) > 0;
}

bool digest_differs(const CallPair *pair, const Digest *digest) {
    const Digest *other = digests_find(pair->calls[1]->digests, digest->buffer, digest->moment);
    // This shows even in an output whose hash cannot be compared.
    if (digest->moment == DIGEST_AFTER && other != NULL &&
        (alone_wrote_nan(pair->calls[0], digest, other) ||
         alone_wrote_nan(pair->calls[1], other, digest))) {
        return true;
    }
    bool is_equal = other != NULL ? other->hash == digest->hash : has_same(pair->calls[1], digest);
    return !is_equal && (digest->moment == DIGEST_BEFORE ||
                         (digest->moment == DIGEST_AFTER && can_compare_output(pair, digest)));
}

typedef enum { OUTPUTS_EQUAL, OUTPUTS_UNKNOWN, OUTPUTS_DIFFER } OutputMatch;

static OutputMatch match_outputs(const CallPair *pair) {
    OutputMatch match = OUTPUTS_EQUAL;
    Digests digests = pair->calls[0]->digests;
    for (const Digest *digest = digests.items; digest < digests.items + digests.count; digest++) {
        // Two inputs that have changed places leave the key as it is.
        if (digest->moment == DIGEST_BEFORE && digest_differs(pair, digest)) {
            return OUTPUTS_UNKNOWN;
        }
        if (digest->moment == DIGEST_AFTER && digest_differs(pair, digest)) {
            match = OUTPUTS_DIFFER;
        } else if (digest->moment == DIGEST_AFTER && match == OUTPUTS_EQUAL &&
                   !(digest->has_hash && has_same(pair->calls[1], digest))) {
            match = OUTPUTS_UNKNOWN;
        }
    }
    return match;
}

static bool has_new_inputs(const TracedCall *call, const ValueTrace *other) {
    return !call->follows_unseen && map_get(&other->by_inputs, call->inputs_key) == NULL;
}

// For each problem, the first call of a side that has no partner on the other side.
typedef struct {
    Map with_new_inputs; // which the other side never had
    Map at_end;          // after the last call that has a partner; it may repeat earlier inputs
} Unmatched;

static Unmatched unmatched_calls(const ValueTrace *trace, const ValueTrace *other) {
    Unmatched first = {0};
    Map has_later_partner = {0};
    for (size_t i = trace->calls.count; i-- > 0;) {
        TracedCall *call = &trace->calls.items[i];
        uint64_t problem = call->use->operation->problem.key;
        if (has_new_inputs(call, other)) {
            map_put(&first.with_new_inputs, problem, call);
        }
        if (map_get(&other->by_occurrence, call->occurrence_key) != NULL) {
            map_put(&has_later_partner, problem, call);
        } else if (!call->follows_unseen && map_get(&has_later_partner, problem) == NULL) {
            map_put(&first.at_end, problem, call);
        }
    }
    map_free(&has_later_partner);
    return first;
}

// One side has inputs that the other never had, and the other does not simply end there: it has
// new inputs too, or goes on with old ones, as when its weights are no longer updated.
static const TracedCall *call_with_other_inputs(const TracedCall *call, const ValueTrace *b,
                                                const Unmatched unmatched[2]) {
    uint64_t problem = call->use->operation->problem.key;
    const TracedCall *other = map_get(&unmatched[1].with_new_inputs, problem);
    if (has_new_inputs(call, b)) {
        return other != NULL ? other : map_get(&unmatched[1].at_end, problem);
    }
    return map_get(&unmatched[0].at_end, problem) == call ? other : NULL;
}

ValueComparison value_traces_compare(const ValueTrace *a, const ValueTrace *b,
                                     bool expects_same_data) {
    ValueComparison comparison = {0};
    Unmatched unmatched[2] = {0};
    if (expects_same_data) {
        unmatched[0] = unmatched_calls(a, b);
        unmatched[1] = unmatched_calls(b, a);
    }
    for (size_t i = 0; i < a->calls.count && comparison.outputs.calls[0] == NULL; i++) {
        const TracedCall *call = &a->calls.items[i];
        CallPair pair = {{call, map_get(&b->by_occurrence, call->occurrence_key)}};
        if (pair.calls[1] != NULL) {
            OutputMatch match = match_outputs(&pair);
            comparison.equal_calls += match == OUTPUTS_EQUAL;
            comparison.outputs = match == OUTPUTS_DIFFER ? pair : (CallPair){0};
        } else if (comparison.inputs.calls[0] == NULL) {
            pair.calls[1] = call_with_other_inputs(call, b, unmatched);
            comparison.inputs = pair.calls[1] != NULL ? pair : (CallPair){0};
        }
    }
    for (size_t i = 0; i < COUNT_OF(unmatched); i++) {
        map_free(&unmatched[i].with_new_inputs);
        map_free(&unmatched[i].at_end);
    }
    return comparison;
}
