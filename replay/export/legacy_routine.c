// The body of a routine that makes a call of the legacy API, as replay/cudnn/invoke.c makes it.
#include <inttypes.h>

#include "replay/export/routine.h"

typedef struct {
    const ApiDescriptor *type;
    const char *name;
} Made;

typedef struct {
    Routine *routine;
    Code *code;
    VECTOR(Made) made; // to be destroyed
    Map by_contents;
    bool reuses; // a descriptor that has been made serves for an equal one
} Writer;

// What a call needs beside its values.
typedef struct {
    const char *target; // the descriptor that a setter fills in
    int result;         // the index of the result that is read, or NO_INDEX
    const char *result_memory;
} Binding;

static const char *arguments_of(Writer *writer, const Invocation *invocation, Binding binding);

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

static const char *make_descriptor(Writer *writer, const Descriptor *descriptor,
                                   bool is_destroyed) {
    uint64_t key = hash_descriptor(descriptor);
    uint64_t key_with_name = hash_slice(key, slice_of(descriptor->name));
    const char *name = map_get(&writer->by_contents, key_with_name);
    name = name != NULL ? name : map_get(&writer->by_contents, key);
    if (name != NULL && writer->reuses) {
        return name;
    }
    name = code_name(writer->code, descriptor->name);
    map_put(&writer->by_contents, key, (void *)name);
    map_put(&writer->by_contents, key_with_name, (void *)name);
    code_line(writer->code, "%s %s = NULL;", descriptor->type->type, name);
    code_line(writer->code, "CUDNN(%s(&%s));", descriptor->type->create, name);
    for (size_t i = 0; i < descriptor->setter_count; i++) {
        const Invocation *setter = &descriptor->setters[i];
        const char *arguments = arguments_of(writer, setter, (Binding){name, .result = NO_INDEX});
        code_line(writer->code, "CUDNN(%s(%s));", setter->function->name, arguments);
    }
    if (!is_destroyed) {
        VECTOR_PUSH(&writer->made, ((Made){descriptor->type, name}));
    }
    return name;
}

static const char *repeat_descriptor(Writer *writer, const Value *value) {
    Code *code = writer->code;
    const char *one = make_descriptor(writer, value->descriptor, false);
    const char *name = code_name(code, arena_printf(&code->arena, "%s_steps", one));
    code_line(code, "static %s %s[%" PRId64 "];", value->descriptor->type->type, name,
              value->integer);
    code_line(code, "for (int step = 0; step < %" PRId64 "; step++) {", value->integer);
    code_line(code, "%s[step] = %s;", name, one);
    code_line(code, "}");
    return name;
}

// Where a count asks for more items than were logged, cuDNN must still find memory to read.
static const char *array_of(Writer *writer, const Invocation *invocation, size_t index) {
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
                is_whole ? "" : code_integer(writer->code, SHORTEST_ARRAY));
    for (int64_t i = 0; i < value->integer || i == 0; i++) {
        text_printf(&text, "%s%s", i > 0 ? ", " : "",
                    code_enum(writer->code, argument->type, value->ints[i]));
    }
    const char *array = arena_printf(&writer->code->arena, "%s}", text_string(&text));
    text_free(&text);
    return array;
}

static const char *size_of(Writer *writer, const Invocation *invocation, size_t index,
                           bool is_setter) {
    const Routine *routine = writer->routine;
    for (size_t i = 0; invocation == &routine->recipe->call && i < routine->recipe->buffer_count;
         i++) {
        if (routine->recipe->buffers[i].size_argument == (int)index) {
            return routine->sizes.items[i];
        }
    }
    return is_setter && invocation_sizes_random_states(invocation, index)
               ? "random_state_bytes()"
               : code_size(writer->code, (uint64_t)invocation->values[index].integer);
}

static const char *pointer_argument(Writer *writer, const Invocation *invocation, size_t index,
                                    Binding binding) {
    Code *code = writer->code;
    const ApiArgument *argument = &invocation->function->arguments[index];
    const Value *value = &invocation->values[index];
    const char *name = NULL;
    switch (value->is_null ? ARGUMENT_NULL : argument->kind) {
    case ARGUMENT_INTS:
        return array_of(writer, invocation, index);
    case ARGUMENT_SCALAR:
        return code_scalar(code, &value->scalar);
    case ARGUMENT_DESCRIPTOR:
    case ARGUMENT_BLANK:
    case ARGUMENT_DESTROYED:
        return make_descriptor(writer, value->descriptor, argument->kind == ARGUMENT_DESTROYED);
    case ARGUMENT_DESCRIPTORS:
        return repeat_descriptor(writer, value);
    case ARGUMENT_CREATED:
        name = code_name(code, "descriptor");
        code_line(code, "%s %s = NULL;", argument->descriptor->type, name);
        VECTOR_PUSH(&writer->made, ((Made){argument->descriptor, name}));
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

static const char *argument_of(Writer *writer, const Invocation *invocation, size_t index,
                               Binding binding) {
    Code *code = writer->code;
    const Routine *routine = writer->routine;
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
        return arena_printf(&code->arena, "stream_at(%d)", routine->stream);
    case ARGUMENT_INT:
        return routine->recipe->ranking.function != NULL && strcmp(argument->name, "algo") == 0
                   ? "ranking[0]"
               : value->symbol != NULL ? value->symbol
                                       : code_integer(code, (int32_t)value->integer);
    case ARGUMENT_SIZE:
        return size_of(writer, invocation, index, binding.target != NULL);
    case ARGUMENT_FLOAT:
    case ARGUMENT_DOUBLE:
        return code_real(code, value->real, argument->kind == ARGUMENT_FLOAT);
    default:
        return argument->kind == ARGUMENT_BUFFER && value->index != NO_INDEX
                   ? routine->buffers.items[value->index]
                   : pointer_argument(writer, invocation, index, binding);
    }
}

// Writes the statements that make the descriptors among them.
static const char *arguments_of(Writer *writer, const Invocation *invocation, Binding binding) {
    Text text = {0};
    for (size_t i = 0; i < invocation->function->argument_count; i++) {
        text_separate(&text, ", ");
        text_add(&text, argument_of(writer, invocation, i, binding));
    }
    const char *arguments = arena_copy(&writer->code->arena, text_slice(&text));
    text_free(&text);
    return arguments;
}

// The C condition under which a buffer gets the size that the library asks for, or NULL.
static const char *growing_condition(Routine *routine, const Buffer *buffer) {
    if (buffer->query.function == NULL || buffer->size_argument == NO_INDEX ||
        !recipe_takes_handle(routine->recipe) ||
        (buffer->is_null && (buffer->bytes > 0 || buffer->optional))) {
        return NULL;
    }
    if (!routine->is_logged_call || routine->recipe->from_message) {
        return "true";
    }
    return failure_may_be_about_size(routine->step->logged) ? NULL
                                                            : routine_adapting_condition(routine);
}

static void declare_sizes(Routine *routine) {
    Code *code = &routine->code;
    for (size_t i = 0; i < routine->recipe->buffer_count; i++) {
        const Buffer *buffer = &routine->recipe->buffers[i];
        if (growing_condition(routine, buffer) != NULL) {
            Slice argument =
                api_argument_name(&routine->recipe->function->arguments[buffer->size_argument]);
            const char *name = code_name(code, arena_copy(&code->arena, argument));
            code_line(code, "size_t %s = %s;", name, routine->sizes.items[i]);
            routine->sizes.items[i] = name;
        }
    }
}

// A query that fails says nothing about the size; the call itself will then be refused.
static void grow_buffers(Writer *writer) {
    Routine *routine = writer->routine;
    int grown = 0;
    for (size_t i = 0; i < routine->recipe->buffer_count; i++) {
        const Buffer *buffer = &routine->recipe->buffers[i];
        const char *condition = growing_condition(routine, buffer);
        if (condition == NULL) {
            continue;
        }
        const char *arguments =
            arguments_of(writer, &buffer->query, (Binding){NULL, buffer->query_result, "&needed"});
        if (grown++ == 0) {
            code_line(writer->code, "size_t needed = 0;");
        }
        bool always = strcmp(condition, "true") == 0;
        code_line(writer->code, "if (!abandoned && %s%s%s(%s) == CUDNN_STATUS_SUCCESS) {",
                  always ? "" : condition, always ? "" : " && ", buffer->query.function->name,
                  arguments);
        code_line(writer->code, "grow(%d, &%s, &%s, needed);", grown, routine->buffers.items[i],
                  routine->sizes.items[i]);
        code_line(writer->code, "}");
    }
}

static void choose_algorithm(Writer *writer) {
    const Invocation *ranking = &writer->routine->recipe->ranking;
    Binding binding = {NULL, api_argument_index(ranking->function, "perfResults"),
                       "(void *)ranking"};
    const char *arguments = arguments_of(writer, ranking, binding);
    code_line(writer->code, "_Alignas(8) int ranking[64] = {0}; // starts with the best algorithm");
    code_line(writer->code, "tolerate(\"%s\", %s(%s), \"to choose the algorithm\");",
              ranking->function->name, ranking->function->name, arguments);
}

void routine_write_legacy_call(Routine *routine) {
    Writer writer = {routine, .code = &routine->code};
    routine_place_buffers(routine);
    declare_sizes(routine);
    const char *arguments =
        arguments_of(&writer, &routine->recipe->call, (Binding){.result = NO_INDEX});
    writer.reuses = true;
    if (routine->recipe->ranking.function != NULL) {
        choose_algorithm(&writer);
    }
    grow_buffers(&writer);
    routine_fill_buffers(routine);
    routine_make_call(routine, arguments);
    while (writer.made.count > 0) {
        const Made *made = &writer.made.items[--writer.made.count];
        code_line(writer.code, "CUDNN(%s(%s));", made->type->destroy, made->name);
    }
    VECTOR_FREE(&writer.made);
    map_free(&writer.by_contents);
}
