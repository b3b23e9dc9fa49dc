#include "model/computation/computation.h"

#include "model/computation/describe_arguments.h"
#include "model/computation/describe_graph.h"
#include "model/computation/properties.h"
#include "model/computation/work.h"

// Sums do not depend on the order of the properties, which differs between versions of cuDNN.
static void add_to_keys(void *context, const Property *property) {
    Computation *computation = context;
    Problem *problem = &computation->operation.problem;
    uint64_t hash = property->hash != 0 ? hash_number(property->place, property->hash) : 0;
    if (property->scope == SCOPE_CONDITION) {
        computation->conditions_key += hash;
        return;
    }
    problem->key += hash;
    problem->settings_key += property->scope == SCOPE_SETTING ? hash : 0;
}

static void add_operation(Computation *computation, Arena *arena) {
    const CallValues *values = &computation->values;
    Problem *problem = &computation->operation.problem;
    *problem = function_is_reissued_as(values->function, REISSUE_GRAPH)
                   ? describe_graph(values, computation->convolution, arena)
                   : describe_arguments(values, computation->convolution, arena);
    problem->work = work_of(values, computation->convolution, problem, arena);
    problem->key = problem->settings_key = hash_slice(0, slice_of(problem->kind));
    properties_visit(values, computation->convolution,
                     &(PropertyVisitor){add_to_keys, computation, .arena = arena});
    computation->operation.choice = choice_of_values(values, arena);
}

const Computation *computation_decode(const Call *call, const AddressList *addresses,
                                      bool outlines_attention, Arena *arena) {
    Computation *computation = ARENA_NEW(arena, Computation, 1);
    computation->values = call_values_decode(call, addresses, arena);
    computation->values.outlines_attention = outlines_attention;
    computation->buffers = buffers_of_values(&computation->values, arena);
    computation->convolution = convolution_of_values(&computation->values, arena);
    if (call_computes(call)) {
        add_operation(computation, arena);
    }
    return computation;
}
