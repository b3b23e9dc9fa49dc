#include "record/call_layout.h"

#include <stdio.h>

#include "model/job/job.h"
#include "replay/plan/call_recipe.h"
#include "replay/plan/saved_index.h"

typedef struct {
    Job job;
    RecipeStore store;
    const regex_t *requested;
    CallLayout *layout;
    const Recipe *recipe;
    const CallValues *values;
} Reading;

typedef struct {
    int type;
    FloatFormat floats;
    const char *dtype;
} Format;

// Any other type is taken as bytes.
static const Format formats[] = {
    {API_DATA_HALF, FLOATS_HALF, "F16"},
    {API_DATA_BFLOAT16, FLOATS_BFLOAT16, "BF16"},
    {API_DATA_FLOAT, FLOATS_FLOAT, "F32"},
    {API_DATA_DOUBLE, FLOATS_DOUBLE, "F64"},
    {API_DATA_FP8_E4M3, FLOATS_E4M3, "F8_E4M3"},
    {API_DATA_FP8_E5M2, FLOATS_E5M2, "F8_E5M2"},
    {API_DATA_INT8, FLOATS_NONE, "I8"},
    {API_DATA_UINT8, FLOATS_NONE, "U8"},
    {API_DATA_INT32, FLOATS_NONE, "I32"},
    {API_DATA_INT64, FLOATS_NONE, "I64"},
    {API_DATA_FAST_FLOAT_FOR_FP8, FLOATS_FLOAT, "F32"},
};

static bool set_format(BufferLayout *buffer, const DataType *type) {
    const Format *format = NULL;
    for (size_t i = 0; type != NULL && i < COUNT_OF(formats); i++) {
        format = formats[i].type == type->id ? &formats[i] : format;
    }
    snprintf(buffer->entry.dtype, sizeof buffer->entry.dtype, "%s",
             format != NULL ? format->dtype : "U8");
    buffer->scan.floats = (uint8_t)(format != NULL ? format->floats : FLOATS_NONE);
    buffer->entry.width = buffer->scan.width = (uint8_t)(format != NULL ? type->bits / 8 : 1);
    return format != NULL;
}

typedef struct {
    uint64_t dim, stride;
} Axis;

typedef struct {
    Axis items[TENSOR_RANK_LIMIT + 1];
    size_t count;
} Axes;

static int by_falling_stride(const void *a, const void *b) {
    const Axis *first = a;
    const Axis *second = b;
    return first->stride != second->stride
               ? (first->stride < second->stride ? 1 : -1)
               : (first->dim < second->dim) - (first->dim > second->dim);
}

static Axes axes_of(const Tensor *tensor, size_t first) {
    Axes axes = {0};
    for (size_t i = first; i < tensor->dims.count && i < TENSOR_RANK_LIMIT; i++) {
        axes.items[axes.count++] =
            (Axis){(uint64_t)tensor->dims.items[i], (uint64_t)tensor->strides.items[i]};
    }
    qsort(axes.items, axes.count, sizeof(Axis), by_falling_stride);
    return axes;
}

// Leaves out the axes that address nothing, and joins those that have no gap between them. The
// first axis of a ragged tensor stays as it is.
static bool set_axes(ScanBuffer *scan, const Axes *all, bool is_ragged) {
    Axes axes = {0};
    for (size_t i = 0; i < all->count; i++) {
        Axis axis = all->items[i];
        Axis *outer = axes.count > is_ragged ? &axes.items[axes.count - 1] : NULL;
        if ((axis.dim <= 1 || axis.stride == 0) && !(is_ragged && i == 0)) {
            continue;
        }
        if (outer != NULL && outer->stride == axis.dim * axis.stride &&
            outer->dim * axis.dim <= UINT32_MAX) {
            *outer = (Axis){outer->dim * axis.dim, axis.stride};
        } else {
            axes.items[axes.count++] = axis;
        }
    }
    bool fits = axes.count <= SCAN_RANK;
    for (size_t i = 0; i < SCAN_RANK; i++) {
        scan->dims[i] = 1;
        scan->strides[i] = i == 0;
    }
    for (size_t i = 0; i < axes.count && fits; i++) {
        size_t at = i == 0 ? 0 : SCAN_RANK - axes.count + i;
        scan->dims[at] = (uint32_t)axes.items[i].dim;
        scan->strides[at] = axes.items[i].stride;
        fits = axes.items[i].dim <= UINT32_MAX && axes.items[i].stride > 0;
    }
    return fits;
}

static uint64_t address_of(const Reading *reading, const Buffer *buffer) {
    return buffer->is_null || buffer->address == ADDRESS_NOT_LOGGED
               ? 0
               : reading->job.catalog.addresses.items[buffer->address].value;
}

static const Buffer *buffer_of_tensor(const Reading *reading, const GraphTensor *tensor) {
    for (size_t i = 0; i < reading->recipe->buffer_count; i++) {
        if (tensor_of_buffer(reading->recipe, reading->values, i) == tensor) {
            return &reading->recipe->buffers[i];
        }
    }
    return NULL;
}

// The sequences of a ragged tensor follow each other, so it is one row for each token. Its last
// offset tells how many there are.
static bool set_ragged(const Reading *reading, const GraphTensor *tensor, BufferLayout *layout) {
    const Buffer *offsets = buffer_of_tensor(reading, tensor->ragged_offsets);
    const DataType *type = tensor->ragged_offsets->shape.type;
    Axes axes = axes_of(&tensor->shape, 1);
    if (offsets == NULL || axes.count == 0 || (type->bits != 32 && type->bits != 64) ||
        address_of(reading, offsets) == 0 || tensor->ragged_multiplier > UINT32_MAX) {
        return false;
    }
    uint64_t batch = (uint64_t)tensor->shape.dims.items[0];
    axes.items[0].dim *= batch;
    layout->scan.list = address_of(reading, offsets);
    layout->scan.list_width = (uint8_t)(type->bits / 8);
    layout->scan.list_count = 1;
    layout->scan.list_unit = (uint32_t)tensor->ragged_multiplier;
    layout->list_offset = batch * layout->scan.list_width;
    layout->is_open_ended = true;
    return set_axes(&layout->scan, &axes, true);
}

// Labels on the device are as many as their lengths add up to.
static void set_label_count(const Reading *reading, BufferLayout *layout) {
    for (size_t i = 0; i < reading->recipe->buffer_count; i++) {
        const Buffer *lengths = &reading->recipe->buffers[i];
        if (strcmp(lengths->name, "labelLengths") == 0 && !lengths->is_null) {
            int64_t longest = integer_at(reading->values->arguments, "maxLabelLength", 0);
            layout->scan.list = address_of(reading, lengths);
            layout->scan.list_width = sizeof(int32_t);
            layout->scan.list_count = (uint32_t)(lengths->bytes / sizeof(int32_t));
            layout->scan.list_unit = 1;
            layout->scan.dims[0] = layout->scan.list_count * (uint32_t)(longest > 0 ? longest : 1);
            layout->is_open_ended = true;
        }
    }
}

static void describe_shape(const Buffer *buffer, const Tensor *shape, EntryLayout *entry) {
    Text text = {0};
    text_add(&text, "dims ");
    integers_format(&text, shape->dims, "x");
    text_add(&text, ", strides ");
    integers_format(&text, shape->strides, ",");
    snprintf(entry->description, sizeof entry->description, "%s", text_string(&text));
    text_free(&text);
    Axes axes = axes_of(shape, 0);
    for (size_t i = 0; buffer_is_dense(buffer) && axes.count <= LAYOUT_RANK && i < axes.count;
         i++) {
        entry->dims[entry->rank++] = (int64_t)axes.items[i].dim;
    }
}

static bool set_shape(const Reading *reading, const Buffer *buffer, const GraphTensor *tensor,
                      BufferLayout *layout) {
    const DataType *type = tensor != NULL                   ? tensor->shape.type
                           : buffer->shape.type != NULL     ? buffer->shape.type
                           : buffer->fill.kind == FILL_LIST ? api_data_type(API_DATA_INT32)
                                                            : buffer->fill.data;
    bool has_format = set_format(layout, layout->is_opaque ? NULL : type);
    if (tensor != NULL && tensor->ragged_offsets != NULL) {
        describe_shape(buffer, &tensor->shape, &layout->entry);
        return has_format && set_ragged(reading, tensor, layout);
    }
    if (has_format && buffer->shape.type != NULL) {
        Axes axes = axes_of(&buffer->shape, 0);
        describe_shape(buffer, &buffer->shape, &layout->entry);
        return set_axes(&layout->scan, &axes, false);
    }
    layout->is_open_ended = !buffer->size_exact;
    bool fits =
        set_axes(&layout->scan, &(Axes){{{buffer->bytes / layout->scan.width, 1}}, 1}, false);
    if (tensor == NULL && strcmp(buffer->name, "labels") == 0) {
        set_label_count(reading, layout);
    }
    return fits;
}

static bool has_attention_role(const Reading *reading, const GraphTensor *tensor,
                               AttentionTensor first, AttentionTensor last) {
    const Attention *attention = reading->values->attention;
    for (AttentionTensor role = first; attention != NULL && tensor != NULL && role <= last;
         role++) {
        if (attention_tensor(attention, reading->values->graph, role) == tensor) {
            return true;
        }
    }
    return false;
}

static bool is_index(const Reading *reading, size_t index) {
    const Buffer *buffer = &reading->recipe->buffers[index];
    return buffer->role == ROLE_INPUT &&
           (buffer->fill.kind == FILL_LIST || buffer->fill.kind == FILL_RAMP) &&
           !has_attention_role(reading, tensor_of_buffer(reading->recipe, reading->values, index),
                               ATTENTION_SEED, ATTENTION_RNG_OFFSET);
}

// With lengths that are not in the log, any output may have padding. The planner gives an RNN's
// buffer a shape only if the call uses all of it.
static bool may_leave_elements(const Reading *reading, const Buffer *buffer) {
    bool has_lengths = reading->layout->host_array_count > 0;
    for (size_t i = 0; i < reading->recipe->buffer_count; i++) {
        const Buffer *other = &reading->recipe->buffers[i];
        has_lengths |= is_index(reading, i) && strcmp(other->name, "devSeqLengths") != 0;
    }
    return has_lengths || (reading->values->graph == NULL && buffer->shape.type == NULL);
}

static bool add_buffer(Reading *reading, size_t index, Error *error) {
    const Buffer *buffer = &reading->recipe->buffers[index];
    const GraphTensor *tensor = tensor_of_buffer(reading->recipe, reading->values, index);
    bool is_state = buffer->role == ROLE_STATE_IN || buffer->role == ROLE_STATE_UPDATE;
    if (address_of(reading, buffer) == 0 || buffer->bytes == 0 || buffer->role == ROLE_WORKSPACE ||
        (buffer->role == ROLE_STATE_OUT && buffer->shape.type == NULL) ||
        has_attention_role(reading, tensor, ATTENTION_SOFTMAX_SUM, ATTENTION_DV_ACCUMULATOR)) {
        return true;
    }
    CallLayout *call = reading->layout;
    if (call->buffer_count == SCAN_MOST_BUFFERS) {
        return FAIL(error, "it has more buffers than the limit of %d", SCAN_MOST_BUFFERS);
    }
    BufferLayout *layout = &call->buffers[call->buffer_count++];
    snprintf(layout->entry.name, sizeof layout->entry.name, "%s", buffer->name);
    layout->is_opaque = is_state && buffer->shape.type == NULL;
    layout->is_overwritten = role_writes(buffer->role);
    layout->is_index = is_index(reading, index);
    layout->is_partial = !role_reads(buffer->role) && may_leave_elements(reading, buffer);
    layout->scan.address = address_of(reading, buffer);
    layout->scan.flags = (role_reads(buffer->role) ? SCAN_READ : 0) |
                         (layout->is_overwritten && !layout->is_opaque ? SCAN_WRITTEN : 0);
    return set_shape(reading, buffer, tensor, layout) ||
           FAIL(error, "the layout of %s is not one that can be scanned", buffer->name);
}

static void add_host_arrays(Reading *reading) {
    const Recipe *recipe = reading->recipe;
    CallLayout *call = reading->layout;
    size_t word = 0;
    for (size_t i = 0; reading->values->graph == NULL && i < recipe->function->argument_count;
         i++) {
        const ApiArgument *argument = &recipe->function->arguments[i];
        const Value *value = &recipe->call.values[i];
        if (argument->kind == ARGUMENT_INTS && !value->is_null && value->ints != NULL &&
            call->host_array_count < MOST_HOST_ARRAYS) {
            HostArrayLayout *array = &call->host_arrays[call->host_array_count++];
            *array = (HostArrayLayout){
                {.dtype = "I32", .width = sizeof(int32_t)}, word, (size_t)value->integer};
            snprintf(array->entry.name, sizeof array->entry.name, "%.*s",
                     SLICE_ARGS(api_argument_name(argument)));
        }
        word += argument->kind != ARGUMENT_FLOAT && argument->kind != ARGUMENT_DOUBLE;
    }
}

static bool is_requested(const Reading *reading, const Call *call) {
    Text text = {0};
    text_printf(&text, "%s ", call->place.function->name);
    operation_format(&text, reading->recipe->operation, false);
    bool matches = regexec(reading->requested, text_string(&text), 0, NULL, 0) == 0;
    text_free(&text);
    return matches;
}

static bool read_call(void *context, const Call *call) {
    Reading *reading = context;
    CallLayout *layout = reading->layout;
    if (!call_computes(call)) {
        return true;
    }
    snprintf(layout->function, sizeof layout->function, "%s", call->place.function->name);
    reading->recipe = recipe_of_call(&reading->store, &reading->job.catalog, call);
    reading->values = &catalog_computation(&reading->job.catalog, call)->values;
    Error error = {""};
    if (reading->recipe->skip_reason != NULL) {
        error_format(&error, "%s", reading->recipe->skip_reason);
    } else {
        layout->is_requested = reading->requested != NULL && is_requested(reading, call);
        add_host_arrays(reading);
        for (size_t i = 0; i < reading->recipe->buffer_count && add_buffer(reading, i, &error);
             i++) {
        }
    }
    snprintf(layout->problem, sizeof layout->problem, "%.*s", (int)sizeof layout->problem - 1,
             error.message);
    return false;
}

void call_layout_read(Slice log, const regex_t *requested, CallLayout *layout) {
    *layout = (CallLayout){"a function", .problem = "its record cannot be read"};
    Reading *reading = memory_zeroed(1, sizeof *reading);
    reading->requested = requested;
    reading->layout = layout;
    job_read_bytes(&reading->job, "call", log, (JobVisitor){reading, .on_call = read_call});
    recipe_store_free(&reading->store);
    job_free(&reading->job);
    free(reading);
}
