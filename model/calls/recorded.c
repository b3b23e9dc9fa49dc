#include "model/calls/recorded.h"

#include "model/values/tensor.h"

static const char *const progress_names[] = {
    [PROGRESS_NO_FAULT] = "none",   [PROGRESS_RUNNING] = "running",
    [PROGRESS_WAITING] = "waiting", [PROGRESS_FINISHED] = "finished",
    [PROGRESS_UNKNOWN] = "unknown",
};

static const char *const moment_names[] = {
    [DIGEST_BEFORE] = "before",
    [DIGEST_AFTER] = "after",
    [DIGEST_STALE] = "stale",
};

enum { LONGEST_NAME = 255 };

bool may_have_been_running(FaultProgress progress) {
    return progress == PROGRESS_RUNNING || progress == PROGRESS_UNKNOWN;
}

const char *fault_progress_name(FaultProgress progress) {
    return progress_names[progress];
}

const char *digest_moment_name(DigestMoment moment) {
    return moment_names[moment];
}

// Returns `count` if the field has none of the names.
static size_t index_of_name(const Field *field, const char *const *names, size_t count) {
    Slice name = field_symbol(field);
    size_t index = 0;
    while (index < count && !slice_is(name, names[index])) {
        index++;
    }
    return index;
}

static const char *read_name(const Field *field, Arena *arena) {
    Slice name = field_symbol(field);
    return name.size > 0 && name.size <= LONGEST_NAME && memchr(name.data, 0, name.size) == NULL
               ? arena_copy(arena, name)
               : NULL;
}

static bool read_digest(const Field *block, Arena *arena, Digest *digest) {
    size_t moment =
        index_of_name(field_child(block, "moment"), moment_names, COUNT_OF(moment_names));
    *digest = (Digest){.buffer = read_name(field_child(block, "buffer"), arena),
                       .moment = (DigestMoment)moment};
    digest->has_hash = field_unsigned(field_child(block, "hash"), &digest->hash);
    digest->has_range = field_real(field_child(block, "least"), &digest->least) &&
                        field_real(field_child(block, "most"), &digest->most) &&
                        __builtin_isfinite(digest->least) && __builtin_isfinite(digest->most);
    const Field *nans = field_child(block, "nanCount");
    const Field *infinities = field_child(block, "infCount");
    return digest->buffer != NULL && moment < COUNT_OF(moment_names) &&
           (nans == NULL || field_unsigned(nans, &digest->nans)) &&
           (infinities == NULL || field_unsigned(infinities, &digest->infinities));
}

static bool read_override(const Field *block, Arena *arena, ShapeOverride *override) {
    return field_integer(field_child(block, "uid"), &override->uid) &&
           field_integers(field_child(block, "dimA"), arena, &override->dims) &&
           field_integers(field_child(block, "strideA"), arena, &override->strides) &&
           override->dims.count > 0 && override->dims.count <= TENSOR_RANK_LIMIT &&
           override->dims.count == override->strides.count;
}

static bool read_fault(const Field *block, Arena *arena, Recorded *recorded) {
    const Field *error = field_child(block, "error");
    const char *name = read_name(error, arena);
    size_t progress =
        index_of_name(field_child(block, "progress"), progress_names, COUNT_OF(progress_names));
    if (name == NULL || progress == PROGRESS_NO_FAULT || progress == COUNT_OF(progress_names)) {
        return false;
    }
    field_integer(error, &recorded->fault_code);
    recorded->fault = name;
    recorded->progress = (FaultProgress)progress;
    return true;
}

static size_t room_for(const Field *root, const char *name) {
    size_t count = 0;
    FOR_EACH_FIELD (field, root) {
        count += count < MOST_RECORDED_BUFFERS && slice_is(field->name, name);
    }
    return count;
}

Recorded recorded_decode(const Call *call, Arena *arena) {
    Recorded recorded = {0};
    if (!call->has_recorded_facts) {
        return recorded;
    }
    const CallPart *part = call_recorded_part(call);
    const FieldTree *tree = call_parse_part(call, part, arena);
    Digest *digests = ARENA_NEW(arena, Digest, room_for(&tree->root, "digest"));
    ShapeOverride *overrides = ARENA_NEW(arena, ShapeOverride, room_for(&tree->root, "override"));
    recorded.digests.items = digests;
    recorded.overrides = overrides;
    FOR_EACH_FIELD (field, &tree->root) {
        bool read = field->kind != FIELD_TEXT;
        if (slice_is(field->name, "digest")) {
            read = recorded.digests.count < MOST_RECORDED_BUFFERS &&
                   read_digest(field, arena, &digests[recorded.digests.count]);
            recorded.digests.count += read;
        } else if (slice_is(field->name, "override")) {
            read = recorded.override_count < MOST_RECORDED_BUFFERS &&
                   read_override(field, arena, &overrides[recorded.override_count]);
            recorded.override_count += read;
        } else if (slice_is(field->name, "workspaceSize")) {
            read = recorded.has_workspace = field_unsigned(field, &recorded.workspace);
        } else if (slice_is(field->name, "freeMemory")) {
            read = recorded.has_free_memory = field_unsigned(field, &recorded.free_memory);
        } else if (slice_is(field->name, "fault")) {
            read = read_fault(field, arena, &recorded);
        } else if (slice_is(field->name, "valuesFile")) {
            recorded.values_file = read_name(field, arena);
            read = recorded.values_file != NULL;
        }
        if (!read && recorded.damage == NULL) {
            Slice name = {field->name.data, field->name.size < 40 ? field->name.size : 40};
            recorded.damage = arena_printf(
                arena,
                "the field \"%.*s\" of the recorder's record cannot be read, and is left out",
                SLICE_ARGS(name));
        }
    }
    // Without all of its digests, a call could seem to have made a NaN that it only passed on.
    if (part->cut || recorded.damage != NULL) {
        recorded.digests.count = 0;
    }
    return recorded;
}

bool call_has_fault(const Call *call) {
    return call->has_recorded_facts &&
           slice_find(call_part_body(call, call_recorded_part(call)), " fault:") != NULL;
}

bool call_never_returned(const Call *call) {
    const CallPart *part = call_recorded_part(call);
    return part != NULL && !part->cut && call->status_source < STATUS_FROM_RECORD;
}

Digests digests_copy(Digests digests, Arena *arena) {
    Digest *copy = ARENA_NEW(arena, Digest, digests.count);
    for (size_t i = 0; i < digests.count; i++) {
        copy[i] = digests.items[i];
        copy[i].buffer = arena_copy(arena, slice_of(copy[i].buffer));
    }
    return (Digests){copy, digests.count};
}

const Digest *digests_find(Digests digests, const char *buffer, DigestMoment moment) {
    for (size_t i = 0; i < digests.count; i++) {
        if (digests.items[i].moment == moment && strcmp(digests.items[i].buffer, buffer) == 0) {
            return &digests.items[i];
        }
    }
    return NULL;
}

uint64_t digests_nans_written(Digests digests, const Digest *after) {
    const Digest *stale = digests_find(digests, after->buffer, DIGEST_STALE);
    uint64_t earlier = stale != NULL ? stale->nans : 0;
    return after->nans > earlier ? after->nans - earlier : 0;
}

uint64_t digests_infinities_written(Digests digests, const Digest *after) {
    const Digest *stale = digests_find(digests, after->buffer, DIGEST_STALE);
    uint64_t earlier = stale != NULL ? stale->infinities : 0;
    return after->infinities > earlier ? after->infinities - earlier : 0;
}

NonFinite digests_non_finite(Digests digests) {
    NonFinite found = {0};
    for (size_t i = digests.count; i-- > 0;) {
        const Digest *digest = &digests.items[i];
        if (digest->moment == DIGEST_BEFORE) {
            found.nan_input = digest->nans > 0 ? digest : found.nan_input;
            found.infinite_input = digest->infinities > 0 ? digest : found.infinite_input;
        } else if (digest->moment == DIGEST_AFTER) {
            if (digest->nans > 0 && digests_nans_written(digests, digest) > 0) {
                found.nan_output = digest;
            }
            if (digest->infinities > 0 && digests_infinities_written(digests, digest) > 0) {
                found.infinite_output = digest;
            }
        }
    }
    return found;
}
