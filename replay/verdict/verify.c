#include "replay/verdict/verify.h"

#include <math.h>

#include "model/computation/call_values.h"
#include "model/graph/logged_json.h"
#include "model/job/job.h"

typedef struct {
    const ApiFunction *row;
    bool same_version;   // if not, either side may have fields that the other lacks
    bool cut;            // if so, what is missing at the end says nothing
    bool ignores_values; // of by-value tensors
    Text path;
    Error *difference;
} Comparison;

static bool differ(Comparison *comparison, const char *how, Slice logged, Slice relogged) {
    return FAIL(comparison->difference, "%s %s: %.*s in the log, %.*s here",
                text_string(&comparison->path), how, SLICE_ARGS(logged), SLICE_ARGS(relogged));
}

static bool is_ignored(const Comparison *comparison, const Field *field) {
    if (comparison->path.size == 0 && comparison->row != NULL) {
        for (size_t i = 0; i < comparison->row->argument_count; i++) {
            const ApiArgument *argument = &comparison->row->arguments[i];
            // Results are logged before they are written, and reserved arguments are never read.
            if ((argument->kind == ARGUMENT_RESULT || argument->kind == ARGUMENT_NULL) &&
                slice_is_any(field->name, argument->name)) {
                return true;
            }
        }
    }
    return slice_is_any(field->name, "handle|deviceProp|plan|nstates") ||
           field->kind == FIELD_STREAM;
}

// Its place among the fields of the same name.
static size_t occurrence_of(const Field *parent, const Field *field) {
    size_t occurrence = 0;
    for (const Field *other = parent->first; other != field; other = other->next) {
        occurrence += slice_same(other->name, field->name);
    }
    return occurrence;
}

static const Field *counterpart(const Field *parent, const Field *field,
                                const Field *other_parent) {
    size_t wanted = occurrence_of(parent, field);
    FOR_EACH_FIELD (other, other_parent) {
        if (slice_same(other->name, field->name) && wanted-- == 0) {
            return other;
        }
    }
    return NULL;
}

static bool compare_blocks(Comparison *comparison, const Field *logged, const Field *relogged);

static Slice shown(const Field *field) {
    if (field == NULL) {
        return slice_of("nothing");
    }
    return field->kind == FIELD_BLOCK ? field->type : field->value;
}

static bool compare_fields(Comparison *comparison, const Field *logged, const Field *relogged) {
    if (logged == NULL || relogged == NULL) {
        return !comparison->same_version || comparison->cut ||
               (comparison->ignores_values && logged != NULL && slice_is(logged->name, "value")) ||
               differ(comparison, "is on one side only", shown(logged), shown(relogged));
    }
    if (logged->kind == FIELD_BLOCK && relogged->kind == FIELD_BLOCK &&
        slice_same(logged->type, relogged->type)) {
        return compare_blocks(comparison, logged, relogged);
    }
    bool same =
        logged->kind == FIELD_ADDRESS || relogged->kind == FIELD_ADDRESS || field_is_null(logged)
            ? field_is_null(logged) == field_is_null(relogged)
            : slice_same(field_symbol(logged), field_symbol(relogged)) &&
                  logged->kind == relogged->kind && logged->kind != FIELD_BLOCK;
    if (same && comparison->same_version && !slice_same(logged->type, relogged->type) &&
        logged->kind == FIELD_VALUE && !field_is_null(logged)) {
        return differ(comparison, "has another type", logged->type, relogged->type);
    }
    return same || differ(comparison, "differs", shown(logged), shown(relogged));
}

static bool compare_named(Comparison *comparison, Slice name, const Field *logged,
                          const Field *relogged) {
    size_t before = comparison->path.size;
    text_separate(&comparison->path, ".");
    text_append(&comparison->path, name);
    bool same = compare_fields(comparison, logged, relogged);
    comparison->path.size = before;
    return same;
}

static bool compare_blocks(Comparison *comparison, const Field *logged, const Field *relogged) {
    FOR_EACH_FIELD (field, logged) {
        if (!is_ignored(comparison, field) &&
            !compare_named(comparison, field->name, field, counterpart(logged, field, relogged))) {
            return false;
        }
    }
    FOR_EACH_FIELD (field, relogged) {
        if (!is_ignored(comparison, field) && counterpart(relogged, field, logged) == NULL &&
            !compare_named(comparison, field->name, NULL, field)) {
            return false;
        }
    }
    return true;
}

static bool compare_json(Comparison *comparison, const LoggedJson *logged,
                         const LoggedJson *relogged);

// `name` is empty for an item of an array.
static bool compare_json_member(Comparison *comparison, Slice name, int index,
                                const LoggedJson *logged, const LoggedJson *relogged) {
    size_t before = comparison->path.size;
    if (name.size > 0) {
        text_printf(&comparison->path, ".%.*s", SLICE_ARGS(name));
    } else {
        text_printf(&comparison->path, "[%d]", index);
    }
    bool same = compare_json(comparison, logged, relogged);
    comparison->path.size = before;
    return same;
}

static bool compare_json_objects(Comparison *comparison, const LoggedJson *logged,
                                 const LoggedJson *relogged) {
    FOR_EACH_JSON (item, logged) {
        const LoggedJson *other = logged_json_member(relogged, item->name);
        // The library derives these two, and has not done so yet when a graph is finalized.
        bool derived = slice_is_any(item->name, "finalizeMode|smVersion");
        bool ignored = comparison->ignores_values && slice_is(item->name, "value") &&
                       logged_json_member(logged, slice_of("isByValue")) != NULL;
        if (!derived && !ignored && (other != NULL || comparison->same_version) &&
            !compare_json_member(comparison, item->name, 0, item, other)) {
            return false;
        }
    }
    FOR_EACH_JSON (item, relogged) {
        if (comparison->same_version && logged_json_member(logged, item->name) == NULL) {
            return compare_json_member(comparison, item->name, 0, NULL, item);
        }
    }
    return true;
}

static bool has_equal_item(Comparison *comparison, const LoggedJson *wanted,
                           const LoggedJson *array) {
    FOR_EACH_JSON (item, array) {
        if (compare_json(comparison, wanted, item)) {
            return true;
        }
    }
    return false;
}

// The arrays have the same length. The order of a graph's nodes and tensors follows from the order
// of its operations, and a cut tree does not give all of that, so objects may have moved.
static bool compare_json_arrays(Comparison *comparison, const LoggedJson *logged,
                                const LoggedJson *relogged) {
    const LoggedJson *other = relogged->first;
    int index = 0;
    FOR_EACH_JSON (item, logged) {
        bool moved = item->kind == LOGGED_OBJECT && !compare_json(comparison, item, other) &&
                     has_equal_item(comparison, item, relogged);
        if (!moved && !compare_json_member(comparison, (Slice){0}, index, item, other)) {
            return false;
        }
        other = other->next;
        index++;
    }
    return true;
}

// Versions spell a number differently: 1 or 1.0, and with 16 digits or 17.
static bool is_same_number(const LoggedJson *a, const LoggedJson *b) {
    int64_t integers[2];
    double reals[2];
    if (logged_json_integer(a, &integers[0]) && logged_json_integer(b, &integers[1])) {
        return integers[0] == integers[1];
    }
    return logged_json_real(a, &reals[0]) && logged_json_real(b, &reals[1]) &&
           fabs(reals[0] - reals[1]) <= 1e-15 * fmin(fabs(reals[0]), fabs(reals[1]));
}

static bool compare_json(Comparison *comparison, const LoggedJson *logged,
                         const LoggedJson *relogged) {
    if (logged != NULL && relogged != NULL && logged->kind == relogged->kind) {
        if (slice_same(logged->text, relogged->text) ||
            (logged->kind == LOGGED_WORD && is_same_number(logged, relogged))) {
            return true;
        }
        if (logged->kind == LOGGED_OBJECT) {
            return compare_json_objects(comparison, logged, relogged);
        }
        if (logged->kind == LOGGED_ARRAY && logged->count == relogged->count) {
            return compare_json_arrays(comparison, logged, relogged);
        }
    }
    return differ(comparison, "differs", logged != NULL ? logged->text : slice_of("nothing"),
                  relogged != NULL ? relogged->text : slice_of("nothing"));
}

static bool verify_json(Slice logged, Slice relogged, bool ignores_values, Arena *arena,
                        Error *difference) {
    const LoggedJson *first = logged_json_parse(logged, arena);
    const LoggedJson *second = logged_json_parse(relogged, arena);
    Slice version = slice_of("cudnnVersion");
    Slice graph = slice_of("operationGraph");
    Slice engine = slice_of("engine");
    Comparison comparison = {
        .same_version =
            is_same_number(logged_json_member(first, version), logged_json_member(second, version)),
        .ignores_values = ignores_values,
        .difference = difference,
    };
    text_add(&comparison.path, "JSON");
    const LoggedJson *engines[] = {logged_json_member(first, engine),
                                   logged_json_member(second, engine)};
    bool same = compare_json_member(&comparison, graph, 0, logged_json_member(first, graph),
                                    logged_json_member(second, graph)) &&
                (engines[0] == NULL || engines[1] == NULL ||
                 compare_json_member(&comparison, engine, 0, engines[0], engines[1]));
    text_free(&comparison.path);
    return same;
}

typedef struct {
    const Call *logged;
    const char *function, *path; // what to look for here, and the logged block to compare it with
    Error *difference;
    bool found, same;
} Search;

static bool compare_calls(const Search *search, const Call *relogged, Arena *arena) {
    const Call *logged = search->logged;
    Comparison comparison = {
        .row = logged->place.function->row,
        .same_version = logged->version == relogged->version,
        .cut = logged->parts.items[0].cut || relogged->parts.items[0].cut,
        .ignores_values = search->path != NULL, // they have none until the graph is run
        .difference = search->difference,
    };
    const Field *theirs = &call_parse_arguments(logged, arena)->root;
    const Field *ours = &call_parse_arguments(relogged, arena)->root;
    bool same = search->path != NULL
                    ? compare_blocks(&comparison, field_at(theirs, search->path), field_first(ours))
                    : compare_blocks(&comparison, theirs, ours);
    text_free(&comparison.path);
    if (!same || comparison.row == NULL || comparison.row->reissue == REISSUE_ARGUMENTS) {
        return same;
    }
    Slice first = call_graph_json(logged, arena);
    Slice second = call_graph_json(relogged, arena);
    const Graph *graph =
        first.size > 0 ? call_values_decode(logged, &(AddressList){0}, arena).graph : NULL;
    bool values_wrong = graph != NULL && graph->json_values_wrong;
    return first.size == 0 || second.size == 0 ||
           verify_json(first, second, comparison.ignores_values || values_wrong, arena,
                       search->difference);
}

static bool compare_if_same_function(void *context, const Call *call) {
    Search *search = context;
    search->found = call_has_arguments(call) && function_is(call->place.function, search->function);
    if (search->found) {
        Arena arena = {0};
        search->same = compare_calls(search, call, &arena);
        arena_free(&arena);
    }
    return !search->found;
}

static bool find_and_compare(Search search, Slice relogged) {
    Job job = {0};
    job_read_bytes(&job, "relog", relogged,
                   (JobVisitor){&search, .on_call = compare_if_same_function});
    job_free(&job);
    return search.found ? search.same : FAIL(search.difference, "cuDNN did not log the call here");
}

bool verify_relog(const Call *logged, Slice relogged, Error *difference) {
    return find_and_compare(
        (Search){logged, logged->place.function->name, .difference = difference}, relogged);
}

bool verify_graph(const Call *logged, Slice relogged, Error *difference) {
    return find_and_compare((Search){logged, "cudnnBackendFinalize",
                                     "executionPlan.engcfg.engine.opGraph",
                                     .difference = difference},
                            relogged);
}
