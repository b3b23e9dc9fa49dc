#include "replay/export/legacy_routine.h"

#include <inttypes.h>

// What a call needs beside its values.
typedef struct {
    const char *target; // the descriptor that a setter fills in
    int result;         // the index of the result that is read, or NO_INDEX
    const char *result_memory;
} Binding;

static const char *arguments_of(Routine *routine, const Invocation *invocation, Binding binding);

static uint64_t hash_descriptor(const Descriptor *descriptor) {
    uint64_t hash = hash_slice(0, slice_of(descriptor->type->type));
    for (const Invocation *setter = descriptor->setters;
         setter < descriptor->setters + descriptor->setter_count; setter++) {
        hash = hash_number(hash, (uintptr_t)setter->function);
        for (const Value *value = setter->values;
             value < setter->values + setter->function->argument_count; value++) {
            hash = hash_number(hash + value->is_null, (uint64_t)value->integer);
            hash = hash_slice(hash, (Slice){(const char *)&value->real, sizeof value->real});
            hash = hash_slice(
                hash,
                (Slice){(const char *)value->ints,
                        value->ints != NULL ? (size_t)value->integer * sizeof *value->ints : 0});
            hash = hash_number(hash,
                               value->descriptor != NULL ? hash_descriptor(value->descriptor) : 0);
        }
    }
    return hash;
}

static const char *make_descriptor(Routine *routine, const Descriptor *descriptor,
                                   bool is_destroyed) {
    uint64_t key = hash_descriptor(descriptor);
    uint64_t key_with_name = hash_slice(key, slice_of(descriptor->name));
    const char *name = map_get(&routine->descriptor_by_contents, key_with_name);
    name = name != NULL ? name : map_get(&routine->descriptor_by_contents, key);
    if (name != NULL && routine->reuses_descriptors) {
        return name;
    }
    name = code_name(&routine->code, descriptor->name);
    map_put(&routine->descriptor_by_contents, key, (void *)name);
    map_put(&routine->descriptor_by_contents, key_with_name, (void *)name);
    code_line(&routine->code, "%s %s = NULL;", descriptor->type->type, name);
    code_line(&routine->code, "CUDNN(%s(&%s));", descriptor->type->create, name);
    for (size_t i = 0; i < descriptor->setter_count; i++) {
        const Invocation *setter = &descriptor->setters[i];
        const char *arguments = arguments_of(routine, setter, (Binding){name, .result = NO_INDEX});
        code_line(&routine->code, "CUDNN(%s(%s));", setter->function->name, arguments);
    }
    if (!is_destroyed) {
        VECTOR_PUSH(&routine->made, ((MadeDescriptor){descriptor->type, name}));
    }
    return name;
}

static const char *repeat_descriptor(Routine *routine, const Value *value) {
    Code *code = &routine->code;
    const char *one = make_descriptor(routine, value->descriptor, false);
    const char *name = code_name(code, arena_printf(&code->arena, "%s_steps", one));
    code_line(code, "static %s %s[%" PRId64 "];", value->descriptor->type->type, name,
              value->integer);
    code_line(code, "for (int step = 0; step < %" PRId64 "; step++) {", value->integer);
    code_line(code, "%s[step] = %s;", name, one);
    code_line(code, "}");
    return name;
}

// Where a count asks for more items than were logged, cuDNN must still find memory to read.
static const char *array_of(Routine *routine, const Invocation *invocation, size_t index) {
    const ApiArgument *argument = &invocation->function->arguments[index];
    const Value *value = &invocation->values[index];
    int counter = argument->length != NULL
                      ? api_argument_index(invocation->function, argument->length)
                      : NO_INDEX;
    bool is_whole =
        value->integer >= SHORTEST_ARRAY || (value->integer > 0 && counter != NO_INDEX &&
                                             invocation->values[counter].integer == value->integer);
    Text text = {0};
    text_printf(&text, "(%s[%s]){", argument->type != NULL ? argument->type : "int",
                is_whole ? "" : code_integer(&routine->code, SHORTEST_ARRAY));
    for (int64_t i = 0; i < value->integer || i == 0; i++) {
        text_printf(&text, "%s%s", i > 0 ? ", " : "",
                    code_enum(&routine->code, argument->type, value->ints[i]));
    }
    const char *array = arena_printf(&routine->code.arena, "%s}", text_string(&text));
    text_free(&text);
    return array;
}

static const char *size_of(Routine *routine, const Invocation *invocation, size_t index,
                           bool is_setter) {
    for (size_t i = 0; invocation == &routine->recipe->call && i < routine->recipe->buffer_count;
         i++) {
        if (routine->recipe->buffers[i].size_argument == (int)index) {
            return routine->buffers[i].size;
        }
    }
    return is_setter && invocation_sizes_random_states(invocation, index)
               ? "random_state_bytes()"
               : code_size(&routine->code, (uint64_t)invocation->values[index].integer);
}

static const char *pointer_argument(Routine *routine, const Invocation *invocation, size_t index,
                                    Binding binding) {
    Code *code = &routine->code;
    const ApiArgument *argument = &invocation->function->arguments[index];
    const Value *value = &invocation->values[index];
    const char *name = NULL;
    switch (value->is_null ? ARGUMENT_NULL : argument->kind) {
    case ARGUMENT_INTS:
        return array_of(routine, invocation, index);
    case ARGUMENT_SCALAR:
        return code_scalar(code, &value->scalar);
    case ARGUMENT_DESCRIPTOR:
    case ARGUMENT_BLANK:
    case ARGUMENT_DESTROYED:
        return make_descriptor(routine, value->descriptor, argument->kind == ARGUMENT_DESTROYED);
    case ARGUMENT_DESCRIPTORS:
        return repeat_descriptor(routine, value);
    case ARGUMENT_CREATED:
        name = code_name(code, "descriptor");
        code_line(code, "%s %s = NULL;", argument->descriptor->type, name);
        VECTOR_PUSH(&routine->made, ((MadeDescriptor){argument->descriptor, name}));
        return arena_printf(&code->arena, "&%s", name);
    case ARGUMENT_BUFFER:
        return "random_states()";
    case ARGUMENT_RESULT:
        return binding.result == (int)index ? binding.result_memory
                                            : arena_printf(&code->arena, "RESULT(%.*s)",
                                                           SLICE_ARGS(api_argument_name(argument)));
    default:
        return "NULL";
    }
}

static const char *argument_of(Routine *routine, const Invocation *invocation, size_t index,
                               Binding binding) {
    Code *code = &routine->code;
    const ApiArgument *argument = &invocation->function->arguments[index];
    const Value *value = &invocation->values[index];
    if (binding.target != NULL && api_setter_target(invocation->function) == index) {
        return binding.target;
    }
    switch (argument->kind) {
    case ARGUMENT_HANDLE:
        return binding.target != NULL                 ? "spare_handle()"
               : recipe_takes_handle(routine->recipe) ? "handle"
                                                      : "NULL";
    case ARGUMENT_STREAM:
        return arena_printf(&code->arena, "stream_at(%d)", routine->call->stream_argument);
    case ARGUMENT_INT:
        return routine->recipe->ranking.function != NULL && strcmp(argument->name, "algo") == 0
                   ? "ranking[0]"
               : value->symbol != NULL ? value->symbol
                                       : code_integer(code, (int32_t)value->integer);
    case ARGUMENT_SIZE:
        return size_of(routine, invocation, index, binding.target != NULL);
    case ARGUMENT_FLOAT:
    case ARGUMENT_DOUBLE:
        return code_real(code, value->real, argument->kind == ARGUMENT_FLOAT);
    default:
        return argument->kind == ARGUMENT_BUFFER && value->index != NO_INDEX
                   ? routine->buffers[value->index].name
                   : pointer_argument(routine, invocation, index, binding);
    }
}

// Writes the statements that make the descriptors among them.
static const char *arguments_of(Routine *routine, const Invocation *invocation, Binding binding) {
    Text text = {0};
    for (size_t i = 0; i < invocation->function->argument_count; i++) {
        text_separate(&text, ", ");
        text_add(&text, argument_of(routine, invocation, i, binding));
    }
    return arena_take_text(&routine->code.arena, &text);
}

static void choose_algorithm(Routine *routine) {
    const Invocation *ranking = &routine->recipe->ranking;
    Binding binding = {NULL, api_argument_index(ranking->function, "perfResults"),
                       "(void *)ranking"};
    const char *arguments = arguments_of(routine, ranking, binding);
    code_line(&routine->code,
              "_Alignas(8) int ranking[64] = {0}; // starts with the best algorithm");
    code_line(&routine->code, "tolerate(\"%s\", %s(%s), \"to choose the algorithm\");",
              ranking->function->name, ranking->function->name, arguments);
}

static void prepare(Routine *routine, When other_engine) {
    (void)other_engine;
    routine->arguments =
        arguments_of(routine, &routine->recipe->call, (Binding){.result = NO_INDEX});
    routine->reuses_descriptors = true;
    if (routine->recipe->ranking.function != NULL) {
        choose_algorithm(routine);
    }
}

// A query that fails gives no size. The call itself will then be refused, with its own reason.
static const char *needed_bytes(Routine *routine, size_t index) {
    const Buffer *buffer = &routine->recipe->buffers[index];
    const char *arguments =
        arguments_of(routine, &buffer->query, (Binding){NULL, buffer->query_result, "&needed"});
    return arena_printf(&routine->code.arena, "NEEDED(%s(%s))", buffer->query.function->name,
                        arguments);
}

static void finish(Routine *routine) {
    while (routine->made.count > 0) {
        const MadeDescriptor *made = &routine->made.items[--routine->made.count];
        code_line(&routine->code, "CUDNN(%s(%s));", made->type->destroy, made->name);
    }
    VECTOR_FREE(&routine->made);
    map_free(&routine->descriptor_by_contents);
}

const RoutineKind legacy_routine = {prepare, needed_bytes, .finish = finish};
