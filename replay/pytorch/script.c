#include "replay/pytorch/script.h"

#include <inttypes.h>

#include "replay/plan/finalize_recipe.h"
#include "replay/plan/saved_call.h"
#include "replay/pytorch/operations.h"

enum { MOST_CALLS = 1000, MOST_TRANSLATIONS = 50000 };

static const struct {
    const char *kinds;
    bool (*translate)(Translator *translator);
} translators[] = {
    {"batch_norm_inference", translate_batch_norm_inference},
    {"batch_norm_forward", translate_batch_norm_forward},
    {"batch_norm_backward", translate_batch_norm_backward},
    {"rnn_forward", translate_rnn_forward},
    {"rnn_backward_data|rnn_backward_weights", translate_rnn_backward},
    {"ctc_loss", translate_ctc},
    {"grid_sampler_forward", translate_sampler_forward},
    {"grid_sampler_backward", translate_sampler_backward},
    {"grid_generator_forward", translate_grid_forward},
    {"grid_generator_backward", translate_grid_backward},
};

static bool is_call_of(const Call *call, const char *function) {
    return strcmp(call->place.function->name, function) == 0;
}

void python_script_observe_call(PythonScript *script, const Call *call) {
    script->autotunes |= slice_starts_with(slice_of(call->place.function->name), "cudnnFindConv");
    if (!is_call_of(call, "cudnnSetRNNDescriptor_v8") || call_failed(call)) {
        return;
    }
    Network *network = map_get(&script->network_by_thread, call->place.thread->index);
    if (network == NULL) {
        network = ARENA_NEW(&script->lasting, Network, 1);
        map_put(&script->network_by_thread, call->place.thread->index, network);
    }
    *network = network_of_arguments(
        catalog_computation(&script->plan->job->catalog, call)->values.arguments);
}

static bool translate(const PythonScript *script, const Call *call, Translator *translator) {
    const Computation *computation = translator->computation;
    const Recipe *recipe = translator->recipe;
    // A graph that cuDNN refused to plan is whole, though it has no recipe for running it.
    bool is_refused_graph = call->place.function->finalizes && computation->values.graph != NULL &&
                            computation->values.unreadable == NULL;
    // So is attention from the frontend's log, which lacks only the graph that cuDNN was given.
    bool is_described = computation->values.origin == ORIGIN_FRONTEND &&
                        computation->values.attention != NULL && computation->values.graph != NULL;
    if (recipe->skip_reason != NULL && !is_refused_graph && !is_described) {
        return translator_refuse(translator, "%s", recipe->skip_reason);
    }
    if (is_call_of(call, "cudnnSetRNNDataDescriptor")) {
        return translate_rnn_sequences(
            translator, map_get(&script->network_by_thread, call->place.thread->index));
    }
    if (!call_computes(call) && !is_refused_graph) {
        return translator_refuse(translator,
                                 "it computes nothing, and PyTorch has no operator for it");
    }
    if (computation->values.attention != NULL) {
        return translate_attention(translator);
    }
    if (computation->convolution != NULL && computation->convolution->direction != DIRECTION_NONE) {
        return translate_convolution(translator);
    }
    for (size_t i = 0; call_computes(call) && i < COUNT_OF(translators); i++) {
        if (recipe->function->reissue == REISSUE_ARGUMENTS &&
            slice_is_any(slice_of(computation->operation.problem.kind), translators[i].kinds)) {
            return translators[i].translate(translator);
        }
    }
    return translator_refuse(translator, "PyTorch has no operator that asks cuDNN for this");
}

// Steps with the same recipe differ only in their addresses, of which only the alignment matters.
static uint64_t variant_of(const PlanCursor *cursor) {
    uint64_t key = (uintptr_t)cursor->step.recipe;
    for (size_t i = 0; i < cursor->step.address_count; i++) {
        key = hash_number(key, cursor->addresses.items[i] % LARGEST_ALIGNMENT);
    }
    return key;
}

static const char *describe(PythonScript *script, const Translator *translator, const Call *call) {
    const Operation *operation = translator->recipe->operation != NULL
                                     ? translator->recipe->operation
                                     : &translator->computation->operation;
    if (operation->problem.kind == NULL) {
        return call->place.function->name;
    }
    Text text = {0};
    problem_format(&text, &operation->problem);
    return arena_take_text(&script->lasting, &text);
}

// A convolution that runs with several choices shows that the framework timed them.
static void note_choice(PythonScript *script, const Computation *computation,
                        const Operation *operation) {
    if (operation == NULL || computation->convolution == NULL) {
        return;
    }
    const Operation *earlier = map_get(&script->choice_by_problem, operation->problem.key);
    script->autotunes |= earlier != NULL && operation_is_other_try(earlier, operation);
    map_put(&script->choice_by_problem, operation->problem.key, (void *)operation);
}

// A failing Finalize of a plan or of the heuristics shows the graph only in part or not at all.
static const Computation *computation_of(PythonScript *script, const Call *call) {
    const Computation *own = catalog_computation(&script->plan->job->catalog, call);
    const Call *last = map_get(&script->plan->last_graphs, call->place.thread->index);
    const Graph *graph = own->values.graph;
    if (!call->place.function->finalizes || last == NULL || (graph != NULL && graph->from_json)) {
        return own;
    }
    const Computation *earlier =
        computation_decode(last, &(AddressList){0}, false, &script->scratch);
    bool is_about_it =
        graph != NULL
            ? earlier->values.graph != NULL && finalize_has_graph(graph, earlier->values.graph)
            : own->values.descriptor_type == API_BACKEND_ENGINEHEUR_DESCRIPTOR;
    return is_about_it ? earlier : own;
}

static TorchCall *translate_step(PythonScript *script, const Call *call, const Step *step,
                                 const uint64_t *addresses) {
    arena_reset(&script->scratch);
    Translator translator = {
        computation_of(script, call), step->recipe,    addresses,
        step->address_count,          script->options, .arena = &script->scratch,
    };
    TorchCall *added = ARENA_NEW(&script->lasting, TorchCall, 1);
    *added = (TorchCall){*step, .description = describe(script, &translator, call)};
    Translation *result = &added->translation;
    if (translate(script, call, &translator)) {
        translator_finish(&translator);
        Slice lines = text_slice(&translator.lines);
        *result = translator.result;
        result->lines = arena_copy(&script->lasting, lines);
        if (result->key == 0 || recipe_has_saved_data(step->recipe)) {
            result->key = hash_slice(0, lines);
        }
        result->key = hash_number(result->key, translator.misalignment);
        script->logged_needs |= result->needs;
        if (!step->logged->failed) {
            note_choice(script, translator.computation, step->recipe->operation);
        }
    } else {
        Slice refusal = slice_of(translator.result.refusal);
        result->refusal = arena_copy(&script->lasting, refusal);
        result->key = hash_slice(hash_slice(0, slice_of(added->description)), refusal);
    }
    text_free(&translator.lines);
    return added;
}

// No call fails if the heuristics offer no engine. The thread then just builds no plan.
static void follow_refused_engines(PythonScript *script, const Call *call) {
    uint64_t thread = call->place.thread->index;
    bool is_failed_finalize = call->place.function->finalizes && call_failed(call);
    if (call_computes(call) || call_made_plan(call) || is_failed_finalize) {
        map_remove(&script->threads_without_engine, thread);
    } else if (call_last_holding(call, HOLDS_REFUSED_ENGINES) != NULL) {
        map_put(&script->threads_without_engine, thread, script);
    }
}

void python_script_add_call(PythonScript *script, const Call *call) {
    follow_refused_engines(script, call);
    PlanCursor *cursor = &script->cursor;
    if (!plan_next(script->plan, cursor) ||
        map_get(&script->call_by_variant, variant_of(cursor)) != NULL) {
        return;
    }
    const LoggedOutcome *logged = cursor->step.logged;
    bool may_have_failed = logged->failed || logged->never_returned || logged->wrote_nan;
    if (script->call_by_variant.count < (size_t)(may_have_failed ? 2 : 1) * MOST_TRANSLATIONS) {
        map_put(&script->call_by_variant, variant_of(cursor),
                translate_step(script, call, &cursor->step, cursor->addresses.items));
    }
}

static bool went_wrong(const Plan *plan, const Step *step) {
    return step_failed_in_log(plan, step) || step->logged->never_returned ||
           step->logged->wrote_nan;
}

// Adds the call unless an earlier one stands for it.
static void choose(PythonScript *script, Map *chosen, const TorchCall *call) {
    TorchCall *same = map_get(chosen, call->translation.key);
    if (same == NULL) {
        same = ARENA_NEW(&script->lasting, TorchCall, 1);
        *same = *call;
        map_put(chosen, call->translation.key, same);
        if (call->translation.refusal != NULL) {
            VECTOR_PUSH(&script->left_out, same);
        } else {
            VECTOR_PUSH(&script->calls, same);
        }
        return;
    }
    bool does_more = call->translation.is_backward && !same->translation.is_backward;
    Translation translation = does_more ? call->translation : same->translation;
    if (!same->failed && (call->failed || does_more)) {
        *same = *call;
    }
    same->translation = translation;
}

static bool has_failure(Plan *plan) {
    PlanCursor cursor = {0};
    bool found = false;
    while (!found && plan_next(plan, &cursor)) {
        found = went_wrong(plan, &cursor.step);
    }
    VECTOR_FREE(&cursor.addresses);
    return found;
}

// Returns whether there are any.
static bool choose_graphs_without_engine(PythonScript *script, Map *chosen) {
    static const Recipe no_buffers;
    static const LoggedOutcome no_failure;
    const Map *graphs = &script->plan->last_graphs;
    bool found = false;
    for (size_t i = 0; i < graphs->capacity; i++) {
        const Call *graph = graphs->slots[i].value;
        if (graph != NULL && map_get(&script->threads_without_engine, graphs->slots[i].key)) {
            Step step = {graph->place, &no_buffers, .logged = &no_failure};
            TorchCall *call = translate_step(script, graph, &step, NULL);
            call->failed = found = true;
            choose(script, chosen, call);
        }
    }
    return found;
}

// Returns false if there are too many calls.
static bool choose_calls(PythonScript *script) {
    Plan *plan = script->plan;
    Map chosen = {0};
    script->has_failure = choose_graphs_without_engine(script, &chosen) || has_failure(plan);
    bool only_failures = !script->all_calls && script->has_failure;
    bool fit = true;
    for (script->cursor.next = 0; fit && plan_next(plan, &script->cursor);) {
        const Step *step = &script->cursor.step;
        bool failed = went_wrong(plan, step);
        if (!failed && step->logged->failed) {
            continue; // a probe
        }
        if (!failed && only_failures) {
            script->healthy_left_out++;
            continue;
        }
        const TorchCall *translated =
            map_get(&script->call_by_variant, variant_of(&script->cursor));
        if (translated != NULL) {
            choose(script, &chosen,
                   &(TorchCall){*step, translated->translation, translated->description, failed});
        }
        fit = translated != NULL && script->calls.count <= MOST_CALLS;
    }
    map_free(&chosen);
    return fit;
}

static void list_saved_files(PythonScript *script) {
    for (size_t i = 0; i < script->calls.count; i++) {
        const TorchCall *call = script->calls.items[i];
        if ((call->translation.needs & NEEDS_SAVED) != 0) {
            VECTOR_PUSH(&script->saved_files, call->step.recipe->saved->file);
        }
    }
}

static bool refuse_all(const PythonScript *script, Error *error) {
    bool can_reissue = false;
    for (size_t i = 0; i < script->left_out.count; i++) {
        can_reissue |= script->left_out.items[i]->step.recipe->skip_reason == NULL;
    }
    return FAIL(error, "no script was written, because PyTorch can make none of the %s calls%s%s",
                script->has_failure && !script->all_calls ? "failing" : "selected",
                can_reissue ? "; --to c writes a program instead" : "",
                script->healthy_left_out > 0 ? "; --all adds the calls that did not fail" : "");
}

bool python_script_finish(PythonScript *script, Error *error) {
    bool fit = choose_calls(script);
    list_saved_files(script);
    if (script->plan->failed) {
        *error = script->plan->error;
        return false;
    }
    if (!fit) {
        script->left_out.count = 0;
        return FAIL(error, "a script has at most 1,000 distinct calls; choose some with --calls, "
                           "--match or --last");
    }
    if (script->calls.count == 0 && script->left_out.count > 0) {
        return refuse_all(script, error);
    }
    return script->calls.count > 0 ||
           FAIL(error, "no selected call computes or fails, so the script would do nothing");
}

void python_script_free(PythonScript *script) {
    VECTOR_FREE(&script->calls);
    VECTOR_FREE(&script->left_out);
    VECTOR_FREE(&script->saved_files);
    VECTOR_FREE(&script->cursor.addresses);
    map_free(&script->call_by_variant);
    map_free(&script->network_by_thread);
    map_free(&script->choice_by_problem);
    map_free(&script->threads_without_engine);
    arena_free(&script->lasting);
    arena_free(&script->scratch);
}
