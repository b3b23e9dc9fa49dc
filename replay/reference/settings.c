#include "replay/reference/settings.h"

#include "replay/reference/arguments.h"
#include "replay/reference/steps.h"

static const Value *value_in(const Invocation *call, Slice name, const ApiArgument **argument) {
    for (size_t i = 0; call->function != NULL && i < call->function->argument_count; i++) {
        *argument = &call->function->arguments[i];
        if (slice_is_any(name, (*argument)->name)) {
            return call->values[i].is_null ? NULL : &call->values[i];
        }
    }
    return NULL;
}

static const Value *find_setting(const Builder *builder, const char *path,
                                 const ApiArgument **argument) {
    Slice rest = slice_of(path);
    Slice name;
    slice_take_piece(&rest, '.', &name);
    const Value *value = value_in(&builder->recipe->call, name, argument);
    while (value != NULL && slice_take_piece(&rest, '.', &name)) {
        const Descriptor *descriptor = value->descriptor;
        value = NULL;
        // A later setter overrides an earlier one.
        for (size_t i = descriptor != NULL ? descriptor->setter_count : 0; i > 0 && value == NULL;
             i--) {
            value = value_in(&descriptor->setters[i - 1], name, argument);
        }
    }
    return value;
}

const Value *setting_at(const Builder *builder, const char *path) {
    const ApiArgument *argument = NULL;
    return find_setting(builder, path, &argument);
}

int64_t setting_integer(const Builder *builder, const char *path, int64_t otherwise) {
    const Value *value = setting_at(builder, path);
    return value != NULL ? value->integer : otherwise;
}

double setting_real(Builder *builder, const char *path) {
    const ApiArgument *argument = NULL;
    const Value *value = find_setting(builder, path, &argument);
    if (value == NULL) {
        return builder_fail(builder, "its %s is missing", path);
    }
    if (argument->kind == ARGUMENT_SCALAR) {
        return ref_decode((const char *)value->scalar.bytes, 0,
                          builder_type(builder, value->scalar.type));
    }
    return argument->kind == ARGUMENT_FLOAT ? (float)value->real : value->real;
}

int64_t setting_item(Builder *builder, const char *path, int64_t index) {
    const Value *value = setting_at(builder, path);
    return value != NULL && value->ints != NULL && index < value->integer
               ? value->ints[index]
               : builder_fail(builder, "its %s is missing", path);
}

void compute_as_for(Builder *builder, RefTensor tensor) {
    builder->compute_type = tensor.type == REF_DOUBLE ? REF_DOUBLE : REF_FLOAT;
}

RefId build_parameter(Builder *builder, double value) {
    double error = ref_format(builder->compute_type).epsilon * fabs(value);
    return build_step(builder, (RefValue){.operation = REF_CONSTANT, .reals = {value, error}});
}

RefId build_argument(Builder *builder, const char *names) {
    return build_input(builder, argument_tensor(builder, names));
}

void build_blended_output(Builder *builder, const char *names, RefId value, const char *alpha,
                          const char *beta) {
    RefTensor tensor = argument_tensor(builder, names);
    double kept = setting_real(builder, beta);
    double factor = setting_real(builder, alpha);
    // A kernel may store its result before another one blends it.
    if ((factor != 1 || kept != 0) && (tensor.type == REF_HALF || tensor.type == REF_BFLOAT16)) {
        value = build_rounded(builder, value, tensor.type);
    }
    build_output(builder, tensor, build_blend(builder, value, factor, tensor, kept));
}

RefId build_either(Builder *builder, RefId value, RefId other) {
    return build_binary(builder, REF_WIDEN, value, build_binary(builder, REF_SUB, value, other));
}

RefId build_list(Builder *builder, const int32_t *items, int64_t count, int axis) {
    enum { ROOM = REF_INTEGERS - 1 };
    if (items == NULL || count < 1 || count > (int64_t)ROOM * MOST_REFERENCE_VALUES) {
        return builder_fail(builder, "one of its arrays is missing, empty or too long");
    }
    size_t part_count = (size_t)(count + ROOM - 1) / ROOM;
    RefId *parts = ARENA_NEW(&builder->scratch, RefId, part_count);
    for (int64_t first = 0; first < count; first += ROOM) {
        RefValue part = {.operation = REF_LIST, .shape = SHAPE(1), .integers = {axis}};
        part.shape.rank = axis + 1;
        part.shape.dims[axis] = ref_min(ROOM, count - first);
        for (int64_t i = 0; i < part.shape.dims[axis]; i++) {
            part.integers[1 + i] = items[first + i];
        }
        parts[first / ROOM] = build_step(builder, part);
    }
    return build_concat(builder, parts, part_count, axis);
}

RefId build_agreement(Builder *builder, RefId one, RefId other) {
    RefShape shape = shape_of(builder, one);
    if (!shapes_equal(shape, shape_of(builder, other))) {
        return builder_fail(builder, "the shapes of its tensors do not fit together");
    }
    return build_step(
        builder, (RefValue){.operation = REF_AGREEMENT, .shape = shape, .inputs = {one, other}});
}
