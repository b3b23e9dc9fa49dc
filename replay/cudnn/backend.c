#include "replay/cudnn/backend.h"

enum { MOST_CANDIDATES = 64 };

static const int32_t heuristic_modes[] = {API_HEUR_MODE_INSTANT, API_HEUR_MODE_FALLBACK};

// The descriptor being made; once something has failed, the rest does nothing.
typedef struct {
    Backend *backend;
    void *descriptor;
    int type;
    Attempt *attempt;
    bool ok;
} Making;

static const char *descriptor_name(int type) {
    return api_enumerator(slice_of("cudnnBackendDescriptorType_t"), type);
}

// Ends the attempt if the constant is newer than the library, which has no clear status for that.
static bool refuse_if_newer(Making *making, const char *constant) {
    uint32_t since = api_constant_since(constant);
    if (making->backend->library->version >= since) {
        return false;
    }
    making->ok = attempt_end(making->attempt, ATTEMPT_NOT_MADE,
                             "this cuDNN is too old for %s, which came with %u.%u", constant,
                             since / 10000, since / 100 % 100);
    return true;
}

static void check(Making *making, int status, const char *function) {
    if (status != 0) {
        const char *name = descriptor_name(making->type);
        making->ok = library_check(making->backend->library, status, function,
                                   name != NULL ? name : "a descriptor", making->attempt);
    }
}

static Making begin(Backend *backend, int type, Attempt *attempt) {
    Making making = {backend, NULL, type, attempt, true};
    AnyFunction create = library_function(backend->library, "cudnnBackendCreateDescriptor");
    if (create == NULL) {
        making.ok = attempt_end(attempt, ATTEMPT_NOT_MADE, "this cuDNN has no graph API");
        return making;
    }
    int status = ((int (*)(int, void **))create)(type, &making.descriptor);
    if (status != 0 && !refuse_if_newer(&making, descriptor_name(type))) {
        check(&making, status, "cudnnBackendCreateDescriptor");
    }
    if (making.ok) {
        VECTOR_PUSH(&backend->descriptors, making.descriptor);
    }
    return making;
}

static void set(Making *making, int id, int type, int64_t count, const void *data) {
    if (!making->ok) {
        return;
    }
    Library *library = making->backend->library;
    AnyFunction function = library_function(library, "cudnnBackendSetAttribute");
    int status = ((int (*)(void *, int, int, int64_t, const void *))function)(
        making->descriptor, id, type, count, data);
    const char *name =
        status != 0 ? api_enumerator(slice_of("cudnnBackendAttributeName_t"), id) : NULL;
    if (status != 0 && !refuse_if_newer(making, name)) {
        making->ok =
            library_check(library, status, "cudnnBackendSetAttribute", name, making->attempt);
    }
}

static void *finalize(Making *making) {
    if (making->ok) {
        AnyFunction function = library_function(making->backend->library, "cudnnBackendFinalize");
        check(making, ((int (*)(void *))function)(making->descriptor), "cudnnBackendFinalize");
    }
    return making->ok ? making->descriptor : NULL;
}

static int get(Backend *backend, void *descriptor, int id, int type, int64_t *count, void *data) {
    AnyFunction function = library_function(backend->library, "cudnnBackendGetAttribute");
    return ((int (*)(void *, int, int, int64_t, int64_t *, void *))function)(descriptor, id, type,
                                                                             *count, count, data);
}

// A library without constant tensors gets the same value with each execution, in the variant pack.
static bool lacks_constants(const Backend *backend) {
    return backend->library->version < api_constant_since("CUDNN_ATTR_TENSOR_CONSTANT_VALUE");
}

// An older library may take a newer enum's number without complaint, and fail later or never.
static bool refuse_newer_value(Making *making, const BackendAttribute *attribute) {
    bool is_extended = attribute->type == API_TYPE_DATA_TYPE ||
                       attribute->type == API_TYPE_POINTWISE_MODE ||
                       attribute->type == API_TYPE_KNOB_TYPE;
    return is_extended && attribute->count > 0 &&
           refuse_if_newer(making,
                           api_enumerator(slice_of(api_attribute_item_type(attribute->type)),
                                          *(const int32_t *)attribute->data));
}

static void set_planned(Making *making, const BackendAttribute *attribute) {
    Backend *backend = making->backend;
    if ((attribute->id == API_ATTR_TENSOR_CONSTANT_VALUE && lacks_constants(backend)) ||
        refuse_newer_value(making, attribute)) {
        return;
    }
    if (attribute->type == API_TYPE_HANDLE) {
        // Without a GPU there is no handle, and 9.x finalizes a graph all the same.
        if (backend->handle != NULL) {
            set(making, attribute->id, attribute->type, 1, &backend->handle);
        }
    } else if (attribute->type == API_TYPE_BACKEND_DESCRIPTOR) {
        void **children = memory_zeroed((size_t)attribute->count, sizeof *children);
        for (int64_t i = 0; i < attribute->count; i++) {
            children[i] = backend->descriptors.items[attribute->children[i]];
        }
        set(making, attribute->id, attribute->type, attribute->count, children);
        free(children);
    } else if (attribute->type == API_TYPE_VOID_PTR) {
        // The plan has the values, of 8 bytes each, and cuDNN wants their addresses.
        const int64_t **addresses = memory_zeroed((size_t)attribute->count, sizeof *addresses);
        for (int64_t i = 0; i < attribute->count; i++) {
            addresses[i] = (const int64_t *)attribute->data + i;
        }
        set(making, attribute->id, attribute->type, attribute->count, addresses);
        free(addresses);
    } else {
        set(making, attribute->id, attribute->type, attribute->count, attribute->data);
    }
}

static Making make_next(Backend *backend, const BackendPlan *plan, Attempt *attempt) {
    const BackendDescriptor *planned = &plan->descriptors[backend->descriptors.count];
    Making making = begin(backend, planned->type, attempt);
    for (size_t i = 0; i < planned->attribute_count && making.ok; i++) {
        set_planned(&making, &planned->attributes[i]);
    }
    return making;
}

void *backend_make_next(Backend *backend, const BackendPlan *plan, Attempt *attempt) {
    Making making = make_next(backend, plan, attempt);
    return making.ok ? making.descriptor : NULL;
}

bool backend_build(Backend *backend, const BackendPlan *plan, size_t end, Attempt *attempt) {
    while (backend->descriptors.count < end) {
        Making making = make_next(backend, plan, attempt);
        if (finalize(&making) == NULL) {
            return false;
        }
    }
    return true;
}

// NULL if the parent does not give it.
static void *child_of(Backend *backend, void *parent, int id, int type) {
    void *child = parent != NULL ? begin(backend, type, &(Attempt){0}).descriptor : NULL;
    return child != NULL &&
                   get(backend, parent, id, API_TYPE_BACKEND_DESCRIPTOR, &(int64_t){1}, &child) == 0
               ? child
               : NULL;
}

static void *engine_in(Backend *backend, void *configuration) {
    return child_of(backend, configuration, API_ATTR_ENGINECFG_ENGINE,
                    API_BACKEND_ENGINE_DESCRIPTOR);
}

static int64_t index_of(Backend *backend, void *engine) {
    int64_t index = -1;
    if (engine != NULL) {
        get(backend, engine, API_ATTR_ENGINE_GLOBAL_INDEX, API_TYPE_INT64, &(int64_t){1}, &index);
    }
    return index;
}

static void *plan_of(Backend *backend, void *configuration, Attempt *attempt) {
    Making plan = begin(backend, API_BACKEND_EXECUTION_PLAN_DESCRIPTOR, attempt);
    set(&plan, API_ATTR_EXECUTION_PLAN_HANDLE, API_TYPE_HANDLE, 1, &backend->handle);
    set(&plan, API_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, API_TYPE_BACKEND_DESCRIPTOR, 1,
        &configuration);
    return finalize(&plan);
}

int64_t backend_engine_count(Backend *backend, void *graph) {
    int64_t engines = 0;
    get(backend, graph, API_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT, API_TYPE_INT64, &(int64_t){1},
        &engines);
    return engines;
}

static void *make_engine(Backend *backend, void *graph, int64_t index, Attempt *attempt) {
    Making engine = begin(backend, API_BACKEND_ENGINE_DESCRIPTOR, attempt);
    set(&engine, API_ATTR_ENGINE_OPERATION_GRAPH, API_TYPE_BACKEND_DESCRIPTOR, 1, &graph);
    set(&engine, API_ATTR_ENGINE_GLOBAL_INDEX, API_TYPE_INT64, 1, &index);
    return finalize(&engine);
}

static void *make_knob(Backend *backend, int32_t type, int64_t value, Attempt *attempt) {
    Making choice = begin(backend, API_BACKEND_KNOB_CHOICE_DESCRIPTOR, attempt);
    set(&choice, API_ATTR_KNOB_CHOICE_KNOB_TYPE, API_TYPE_KNOB_TYPE, 1, &type);
    set(&choice, API_ATTR_KNOB_CHOICE_KNOB_VALUE, API_TYPE_INT64, 1, &value);
    return finalize(&choice);
}

void *backend_plan_by_config(Backend *backend, void *graph, const EngineConfig *config,
                             Attempt *attempt) {
    void *engine = make_engine(backend, graph, config->engine, attempt);
    if (engine == NULL) {
        return NULL;
    }
    void *knobs[GRAPH_KNOB_LIMIT];
    for (size_t i = 0; i < config->knob_count; i++) {
        knobs[i] = make_knob(backend, config->knob_types[i], config->knobs[i].value, attempt);
        if (knobs[i] == NULL) {
            return NULL;
        }
    }
    Making configuration = begin(backend, API_BACKEND_ENGINECFG_DESCRIPTOR, attempt);
    set(&configuration, API_ATTR_ENGINECFG_ENGINE, API_TYPE_BACKEND_DESCRIPTOR, 1, &engine);
    if (config->knob_count > 0) {
        set(&configuration, API_ATTR_ENGINECFG_KNOB_CHOICES, API_TYPE_BACKEND_DESCRIPTOR,
            (int64_t)config->knob_count, knobs);
    }
    return finalize(&configuration) != NULL ? plan_of(backend, configuration.descriptor, attempt)
                                            : NULL;
}

// Fills `items` with the descriptors in one of the parent's attributes, and gives their number.
static int64_t children_of(Making *parent, int id, int type, void **items, int64_t most) {
    for (int64_t i = 0; i < most; i++) {
        items[i] = begin(parent->backend, type, parent->attempt).descriptor;
    }
    int64_t count = most;
    check(parent,
          get(parent->backend, parent->descriptor, id, API_TYPE_BACKEND_DESCRIPTOR, &count, items),
          "cudnnBackendGetAttribute");
    return !parent->ok ? 0 : count < most ? count : most;
}

static int64_t ask_heuristics(Backend *backend, void *graph, int32_t mode,
                              void *candidates[MOST_CANDIDATES], Attempt *attempt) {
    Making heuristics = begin(backend, API_BACKEND_ENGINEHEUR_DESCRIPTOR, attempt);
    set(&heuristics, API_ATTR_ENGINEHEUR_OPERATION_GRAPH, API_TYPE_BACKEND_DESCRIPTOR, 1, &graph);
    set(&heuristics, API_ATTR_ENGINEHEUR_MODE, API_TYPE_HEUR_MODE, 1, &mode);
    return finalize(&heuristics) != NULL
               ? children_of(&heuristics, API_ATTR_ENGINEHEUR_RESULTS,
                             API_BACKEND_ENGINECFG_DESCRIPTOR, candidates, MOST_CANDIDATES)
               : 0;
}

void *backend_plan_by_heuristics(Backend *backend, void *graph, int64_t *engine, Attempt *attempt) {
    for (size_t mode = 0; mode < COUNT_OF(heuristic_modes); mode++) {
        void *candidates[MOST_CANDIDATES];
        int64_t count = ask_heuristics(backend, graph, heuristic_modes[mode], candidates, attempt);
        for (int64_t i = 0; i < count; i++) {
            void *plan = plan_of(backend, candidates[i], attempt);
            if (plan != NULL) {
                *engine = index_of(backend, engine_in(backend, candidates[i]));
                return plan;
            }
        }
    }
    return NULL;
}

static uint64_t read_notes(Backend *backend, void *engine, int id, int type) {
    enum { MOST_NOTES = 64 };
    uint32_t listed[MOST_NOTES];
    int64_t count = MOST_NOTES;
    if (engine == NULL || get(backend, engine, id, type, &count, listed) != 0) {
        return 0;
    }
    uint64_t notes = 0;
    for (int64_t i = 0; i < count && i < MOST_NOTES; i++) {
        notes |= listed[i] < MOST_NOTES ? (uint64_t)1 << listed[i] : 0;
    }
    return notes;
}

static uint64_t notes_of(Backend *backend, void *engine) {
    return read_notes(backend, engine, API_ATTR_ENGINE_NUMERICAL_NOTE, API_TYPE_NUMERICAL_NOTE);
}

bool backend_engine_is_compiled(Backend *backend, void *graph, int64_t index) {
    void *engine = make_engine(backend, graph, index, &(Attempt){0});
    uint64_t notes =
        read_notes(backend, engine, API_ATTR_ENGINE_BEHAVIOR_NOTE, API_TYPE_BEHAVIOR_NOTE);
    return (notes & 1U << API_BEHAVIOR_NOTE_RUNTIME_COMPILATION) != 0;
}

static void read_knobs(Backend *backend, void *configuration, EngineConfig *config) {
    Making parent = {backend, configuration, API_BACKEND_ENGINECFG_DESCRIPTOR, &(Attempt){0}, true};
    void *choices[GRAPH_KNOB_LIMIT];
    int64_t count = children_of(&parent, API_ATTR_ENGINECFG_KNOB_CHOICES,
                                API_BACKEND_KNOB_CHOICE_DESCRIPTOR, choices, GRAPH_KNOB_LIMIT);
    for (int64_t i = 0; i < count; i++) {
        int32_t type = -1;
        int64_t value = -1;
        get(backend, choices[i], API_ATTR_KNOB_CHOICE_KNOB_TYPE, API_TYPE_KNOB_TYPE, &(int64_t){1},
            &type);
        get(backend, choices[i], API_ATTR_KNOB_CHOICE_KNOB_VALUE, API_TYPE_INT64, &(int64_t){1},
            &value);
        // -1 marks a knob that is left to the engine.
        if (value != -1) {
            const char *name = api_enumerator(slice_of("cudnnBackendKnobType_t"), type);
            config->knob_types[config->knob_count] = type;
            config->knobs[config->knob_count++] = (Knob){name != NULL ? name : "UNKNOWN", value};
        }
    }
}

void backend_list_heuristics(Backend *backend, void *graph, EngineConfigs *configs) {
    for (size_t mode = 0; mode < COUNT_OF(heuristic_modes); mode++) {
        void *candidates[MOST_CANDIDATES];
        int64_t count =
            ask_heuristics(backend, graph, heuristic_modes[mode], candidates, &(Attempt){0});
        for (int64_t i = 0; i < count; i++) {
            void *engine = engine_in(backend, candidates[i]);
            EngineConfig config = {.engine = index_of(backend, engine),
                                   .rank = (uint32_t)configs->count + 1,
                                   .notes = notes_of(backend, engine)};
            read_knobs(backend, candidates[i], &config);
            VECTOR_PUSH(configs, config);
        }
    }
}

bool backend_workspace_size(Backend *backend, void *execution_plan, uint64_t *bytes,
                            Attempt *attempt) {
    int64_t count = 1;
    int status = get(backend, execution_plan, API_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                     API_TYPE_INT64, &count, bytes);
    return library_check(backend->library, status, "cudnnBackendGetAttribute",
                         "the workspace size of its plan", attempt);
}

// cuDNN takes the shapes, and the strides, as the address of a C++ vector of vectors of int64_t.
typedef struct {
    const void *begin, *end, *end_of_storage;
} CxxVector;

static CxxVector vector_of(const void *items, size_t bytes) {
    return (CxxVector){items, (const char *)items + bytes, (const char *)items + bytes};
}

static void set_overrides(Making *pack, const Recipe *recipe) {
    size_t count = recipe->override_count;
    Arena *arena = &pack->backend->arena;
    int64_t *uids = ARENA_NEW(arena, int64_t, count);
    CxxVector *dims = ARENA_NEW(arena, CxxVector, count);
    CxxVector *strides = ARENA_NEW(arena, CxxVector, count);
    for (size_t i = 0; i < count; i++) {
        const ShapeOverride *override = &recipe->overrides[i];
        uids[i] = override->uid;
        dims[i] = vector_of(override->dims.items, override->dims.count * sizeof(int64_t));
        strides[i] = vector_of(override->strides.items, override->strides.count * sizeof(int64_t));
    }
    CxxVector *lists = ARENA_NEW(arena, CxxVector, 2);
    lists[0] = vector_of(dims, count * sizeof *dims);
    lists[1] = vector_of(strides, count * sizeof *strides);
    set(pack, API_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS, API_TYPE_INT64, (int64_t)count, uids);
    set(pack, API_ATTR_VARIANT_PACK_OVERRIDE_SHAPES, API_TYPE_VOID_PTR, 1, &lists[0]);
    set(pack, API_ATTR_VARIANT_PACK_OVERRIDE_STRIDES, API_TYPE_VOID_PTR, 1, &lists[1]);
}

uint64_t backend_numerical_notes(Backend *backend, void *execution_plan) {
    void *configuration = child_of(backend, execution_plan, API_ATTR_EXECUTION_PLAN_ENGINE_CONFIG,
                                   API_BACKEND_ENGINECFG_DESCRIPTOR);
    return notes_of(backend, engine_in(backend, configuration));
}

void *backend_variant_pack(Backend *backend, const Recipe *recipe, void *const *pointers,
                           Attempt *attempt) {
    int64_t uids[2 * GRAPH_TENSOR_LIMIT]; // those of the logged pack, and the graph's constants
    const void *data[2 * GRAPH_TENSOR_LIMIT];
    int64_t count = 0;
    for (size_t i = 0; i < recipe->pack_count; i++) {
        const PackEntry *entry = &recipe->pack[i];
        if (!entry->is_constant || lacks_constants(backend)) {
            uids[count] = entry->uid;
            data[count++] = entry->buffer != NO_INDEX ? pointers[entry->buffer] : entry->host_value;
        }
    }
    Making pack = begin(backend, API_BACKEND_VARIANT_PACK_DESCRIPTOR, attempt);
    set(&pack, API_ATTR_VARIANT_PACK_UNIQUE_IDS, API_TYPE_INT64, count, uids);
    set(&pack, API_ATTR_VARIANT_PACK_DATA_POINTERS, API_TYPE_VOID_PTR, count, data);
    set(&pack, API_ATTR_VARIANT_PACK_WORKSPACE, API_TYPE_VOID_PTR, 1,
        &pointers[recipe->buffer_count - 1]);
    if (recipe->override_count > 0) {
        set_overrides(&pack, recipe);
    }
    return finalize(&pack);
}

void backend_free(Backend *backend) {
    AnyFunction destroy = library_function(backend->library, "cudnnBackendDestroyDescriptor");
    while (backend->descriptors.count > 0) {
        ((int (*)(void *))destroy)(backend->descriptors.items[--backend->descriptors.count]);
    }
    VECTOR_FREE(&backend->descriptors);
    arena_free(&backend->arena);
}
