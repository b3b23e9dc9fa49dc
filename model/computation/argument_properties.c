#include "model/computation/argument_properties.h"

#include "model/computation/choice.h"

// The handle is compared as the machine. A seed is data, as the contents of a tensor are.
static bool never_counts(const Argument *argument) {
    return argument->form == FORM_STREAM || slice_is_any(argument->name, "handle|seed") ||
           choice_holds_argument(argument);
}

bool argument_is_in_problem(const Argument *argument) {
    bool is_value = argument->form != FORM_NULL && argument->form != FORM_POINTER &&
                    argument->form != FORM_UNREADABLE;
    // A cumulative average has another factor in every step.
    return is_value && !never_counts(argument) &&
           !slice_is_any(argument->name, "nstates|plan|exponentialAverageFactor") &&
           !slice_ends_with(argument->name, "SizeInBytes") &&
           !slice_ends_with(argument->name, "SpaceSize");
}

static bool is_real(const Argument *argument) {
    return argument->form == FORM_REAL ||
           (argument->is_number && (slice_starts_with(argument->type, "CUDNN_DATA_") ||
                                    slice_is_any(argument->type, "float|double")));
}

static PropertyValue value_of_argument(const Argument *argument, const PropertyVisitor *visitor) {
    enum { POINT_AND_SIX_DECIMALS = 7 };
    Slice logged = argument->symbol;
    if (is_real(argument)) {
        PropertyValue value = value_of_real(argument->real, false);
        value.has_six_decimals = logged.size > POINT_AND_SIX_DECIMALS &&
                                 logged.data[logged.size - POINT_AND_SIX_DECIMALS] == '.';
        return value;
    }
    switch (argument->form) {
    case FORM_INTEGER:
    case FORM_UNSIGNED:
        return value_of_integer(argument->integer, visitor->wants_owners
                                                       ? arena_copy(visitor->arena, argument->type)
                                                       : NULL);
    case FORM_INTEGERS:
        return value_of_integers(argument->integers);
    case FORM_BLOCK:
    case FORM_NULL:
    case FORM_POINTER:
        return value_of_text(slice_of(argument->is_null ? "null" : "given"));
    default:
        return value_of_text(logged);
    }
}

// Gives the earlier owner, which the caller puts back.
static const char *enter_block(PropertyVisitor *visitor, const Argument *block) {
    const char *outer = visitor->owner;
    if (visitor->wants_owners) {
        visitor->owner = arena_printf(visitor->arena, "%s%s%.*s", outer != NULL ? outer : "",
                                      outer != NULL ? "." : "", SLICE_ARGS(block->name));
    }
    return outer;
}

// Names may repeat, as `mode` does in a batch norm and its activation. Each repeat gets a place of
// its own.
static uint64_t unique_place(Map *namesakes, uint64_t place, Arena *arena) {
    uint64_t *earlier = map_get(namesakes, place);
    if (earlier == NULL) {
        map_put(namesakes, place, ARENA_NEW(arena, uint64_t, 1));
        return place;
    }
    return hash_number(place, ++*earlier);
}

typedef struct {
    PropertyVisitor *visitor;
    uint64_t tensor_count;
    Map namesakes;
} ProblemWalk;

// Versions rename fields, print an enum as a name or a number and a real with six decimals or six
// digits, and add fields that are zero or that follow from the tensors.
static void visit_problem_value(const Argument *argument, PropertyScope scope, uint64_t owner_place,
                                ProblemWalk *walk) {
    PropertyVisitor *visitor = walk->visitor;
    Slice name = slice_is(argument->name, "recProjSize") ? slice_of("projSize") : argument->name;
    if (slice_is_any(name, "inputSize|dataType|maxInputLength|maxLabelLength")) {
        return;
    }
    uint64_t place = unique_place(&walk->namesakes, hash_slice(owner_place, name), visitor->arena);
    Property property = {scope, place, .name = argument->name,
                         .value = value_of_argument(argument, visitor)};
    property.hash = value_hash(&property.value);
    if (slice_starts_with(argument->symbol, "CUDNN_RNN_PADDED_IO_")) {
        property.place = hash_slice(0, slice_of("auxFlags"));
        property.hash = slice_ends_with(argument->symbol, "ENABLED");
    } else if (is_real(argument)) {
        // Where alpha is not logged, it is 1.
        property.hash = hash_of_rounded(argument->real) ^
                        (slice_starts_with(name, "alpha") ? hash_of_rounded(1) : 0);
    }
    visitor->on_property(visitor->context, &property);
}

static void visit_problem_block(const Argument *block, int depth, ProblemWalk *walk) {
    PropertyVisitor *visitor = walk->visitor;
    FOR_EACH_ARGUMENT (argument, block) {
        Tensor shape;
        if (!argument_is_in_problem(argument)) {
            continue;
        }
        if (argument->form != FORM_BLOCK) {
            // The names of the call's own descriptors differ between versions.
            bool is_size = slice_is_any(argument->name, "seqLength|labelLengths|inputLengths");
            visit_problem_value(argument, is_size ? SCOPE_SHAPE : SCOPE_SETTING,
                                depth > 1 ? hash_slice(0, block->name) : 0, walk);
            continue;
        }
        const char *outer = enter_block(visitor, argument);
        if (tensor_of_descriptor(argument, visitor->arena, &shape)) {
            property_visit_shape(visitor, SCOPE_SHAPE, ++walk->tensor_count, &shape);
            FOR_EACH_ARGUMENT (field, argument) {
                if (slice_is_any(field->name, "seqLengthArray|layout|axes")) {
                    visit_problem_value(field, SCOPE_SHAPE, walk->tensor_count, walk);
                }
            }
        } else {
            visit_problem_block(argument, depth + 1, walk);
        }
        visitor->owner = outer;
    }
}

void argument_properties_visit_problem(const Argument *arguments, PropertyVisitor *visitor) {
    ProblemWalk walk = {.visitor = visitor};
    visit_problem_block(arguments, 0, &walk);
    map_free(&walk.namesakes);
}

// Whether there is a workspace follows from its size, which is part of the choice.
static bool is_workspace(const Argument *argument) {
    return argument->form == FORM_POINTER &&
           slice_is_any(argument->name, "workSpace|workspace|Workspace");
}

static void visit_conditions(const Argument *block, uint64_t place, PropertyVisitor *visitor) {
    Map namesakes = {0};
    FOR_EACH_ARGUMENT (argument, block) {
        if (never_counts(argument) || is_workspace(argument)) {
            continue;
        }
        Property property = {SCOPE_CONDITION, hash_slice(place, argument->name),
                             .name = argument->name, .value = value_of_argument(argument, visitor)};
        property.hash = value_hash(&property.value);
        property.place = unique_place(&namesakes, property.place, visitor->arena);
        visitor->on_property(visitor->context, &property);
        if (argument->form == FORM_BLOCK) {
            const char *outer = enter_block(visitor, argument);
            visit_conditions(argument, property.place, visitor);
            visitor->owner = outer;
        }
    }
    map_free(&namesakes);
}

void argument_properties_visit_conditions(const CallValues *values, PropertyVisitor *visitor) {
    visitor->owner = NULL;
    visit_conditions(values->arguments, 0, visitor);
}
