// The pieces of exported programs that check results. They follow those of support.inc, and work in
// the same way. The rules for a fault are those of replay/verdict/output_faults.c.

//: poison(
// Bytes of 0xFF are NaN in every floating-point type, so a result that was never written shows, and
// so does a read of memory that was never written.
enum { POISON = 0xFF };

void poison(void *to, size_t bytes) {
    CUDA(cudaMemset(to, POISON, bytes));
}

//: hard_data(
// The calls get the stress data that this program was exported with, unless --fill is given.
bool hard_data(void) {
    return values.distribution == VALUES_DEFAULT;
}

//: CallMemory
// The reference, which computes each result in double precision with a bound on its rounding error.
#include "kernels/reference/demand.c"
#include "kernels/reference/evaluate.c"
#include "kernels/reference/host.c"

enum { REFERENCE_MEMORY = 1 << 30, REFERENCE_SECONDS = 20 };

typedef struct {
    const char *name;
    void *device;
    size_t bytes;
    enum { USE_INPUT, USE_RESULT, USE_STATE, USE_WORKSPACE } use;
    // The rest is set if the layout of its elements is known.
    unsigned width;
    RefType type; // REF_EXACT unless it holds floating-point numbers
    RefShape shape;
    int64_t strides[REF_RANK];
} CallBuffer;

// A buffer lies in the block, unless it has grown.
typedef struct {
    char *block;
    size_t bytes;
    int count;
    const CallBuffer *buffers;
} CallMemory;

typedef struct {
    char *block;
    char **buffers;
} HostCopy;

void *host_memory(size_t bytes) {
    void *memory = calloc(bytes + 1, 1);
    if (memory == NULL) {
        printf("call %llu cannot be checked: there is too little host memory\n", call);
        exit(exit_status != 0 ? exit_status : 2);
    }
    return memory;
}

bool lies_in_block(const CallMemory *memory, const CallBuffer *buffer) {
    return (uintptr_t)buffer->device - (uintptr_t)memory->block < memory->bytes;
}

bool has_own_copy(const CallMemory *memory, const CallBuffer *buffer) {
    return buffer->device != NULL && buffer->use != USE_WORKSPACE && !lies_in_block(memory, buffer);
}

HostCopy copy_to_host(const CallMemory *memory) {
    HostCopy copy = {host_memory(memory->bytes), host_memory(memory->count * sizeof(char *))};
    CUDA(cudaDeviceSynchronize());
    CUDA(cudaMemcpy(copy.block, memory->block, memory->bytes, cudaMemcpyDeviceToHost));
    for (int i = 0; i < memory->count; i++) {
        const CallBuffer *buffer = &memory->buffers[i];
        if (has_own_copy(memory, buffer)) {
            copy.buffers[i] = host_memory(buffer->bytes);
            CUDA(
                cudaMemcpy(copy.buffers[i], buffer->device, buffer->bytes, cudaMemcpyDeviceToHost));
        } else if (lies_in_block(memory, buffer)) {
            copy.buffers[i] = copy.block + ((char *)buffer->device - memory->block);
        }
    }
    return copy;
}

void copy_to_device(const CallMemory *memory, HostCopy copy) {
    upload(memory->block, copy.block, memory->bytes);
    for (int i = 0; i < memory->count; i++) {
        if (has_own_copy(memory, &memory->buffers[i])) {
            upload(memory->buffers[i].device, copy.buffers[i], memory->buffers[i].bytes);
        }
    }
}

void free_copy(const CallMemory *memory, HostCopy copy) {
    for (int i = 0; i < memory->count; i++) {
        free(has_own_copy(memory, &memory->buffers[i]) ? copy.buffers[i] : NULL);
    }
    free(copy.buffers);
    free(copy.block);
}

int64_t element_offset(const CallBuffer *buffer, const int64_t index[REF_RANK]) {
    int64_t offset = 0;
    for (int d = 0; d < REF_RANK; d++) {
        offset += index[d] * buffer->strides[d];
    }
    return offset;
}

// Copies a buffer's elements, and not the gaps between them.
void copy_elements(const CallBuffer *buffer, char *to, const char *from) {
    RefBox whole = ref_whole(&buffer->shape);
    int64_t index[REF_RANK] = {0};
    if (to == NULL) {
        return;
    }
    if (buffer->width == 0 || (size_t)ref_volume(&whole) * buffer->width == buffer->bytes) {
        memcpy(to, from, buffer->bytes);
        return;
    }
    do {
        int64_t at = element_offset(buffer, index) * buffer->width;
        memcpy(to + at, from + at, buffer->width);
    } while (ref_advance(&whole, index));
}

// Stores the program's outputs in `after` if there are no `results`.
void run_reference(const RefProgram *program, char *const *before, char *const *after,
                   double seconds, RefComparison *results) {
    RefRun run = {&ref_host,        NULL,   before, after, host_memory(REFERENCE_MEMORY),
                  REFERENCE_MEMORY, seconds};
    if (!abandoned &&
        (results != NULL ? ref_compare(program, &run, results) : ref_store(program, &run)) != 0) {
        abandon("the reference", "it needs more memory");
    }
    free(run.scratch);
}

//: poison_gaps(
void poison_gaps(const CallMemory *memory) {
    HostCopy filled = copy_to_host(memory);
    poison(memory->block, memory->bytes);
    HostCopy poisoned = copy_to_host(memory);
    for (int i = 0; i < memory->count; i++) {
        copy_elements(&memory->buffers[i], poisoned.buffers[i], filled.buffers[i]);
    }
    copy_to_device(memory, poisoned);
    free_copy(memory, filled);
    free_copy(memory, poisoned);
}

//: store_forward(
// Gives a backward call the results that its forward call would have had on the same data.
void store_forward(const CallMemory *memory, const RefProgram *program) {
    HostCopy before = copy_to_host(memory);
    HostCopy after = copy_to_host(memory);
    if (!abandoned) {
        printf("call %llu: computing the results of its forward call on the CPU\n", call);
    }
    run_reference(program, before.buffers, after.buffers, 0, NULL);
    copy_to_device(memory, after);
    free_copy(memory, before);
    free_copy(memory, after);
}

//: check_results(
typedef struct {
    int64_t count, first, last; // the two are positions, with the last axis running fastest
} Hits;

typedef struct {
    const CallMemory *memory;
    HostCopy before, after;
    const RefProgram *program; // NULL if the call has no reference
    bool is_hard_data;         // so it may overflow, or leave results undefined
    bool is_judged;            // false if only stray writes are looked for
    bool has_fault, has_undefined;
    RefNotes notes;
} Check;

__attribute__((format(printf, 2, 3))) void print_fault(Check *check, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("call %llu failed a check: ", call);
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
    check->has_fault = true;
    exit_status = 1;
}

const char *position_text(const RefShape *shape, int64_t position) {
    static char text[24 * REF_RANK];
    RefBox whole = ref_whole(shape);
    int64_t index[REF_RANK];
    int size = 0;
    ref_index_in(&whole, position, index);
    for (int d = 0; d == 0 || d < shape->rank; d++) {
        size += sprintf(text + size, "%c%lld", d == 0 ? '[' : ',', (long long)index[d]);
    }
    sprintf(text + size, "]");
    return text;
}

void add_hit(Hits *hits, bool is_hit, int64_t position) {
    if (is_hit) {
        *hits = (Hits){hits->count + 1, hits->count > 0 ? hits->first : position, position};
    }
}

void scan_result(const CallBuffer *buffer, const char *start, Hits *unwritten, Hits *not_finite) {
    RefBox whole = ref_whole(&buffer->shape);
    int64_t index[REF_RANK] = {0};
    int64_t position = 0;
    uint64_t poisoned = UINT64_MAX;
    do {
        int64_t offset = element_offset(buffer, index);
        add_hit(unwritten, memcmp(start + offset * buffer->width, &poisoned, buffer->width) == 0,
                position);
        add_hit(not_finite, !isfinite(ref_decode(start, offset, buffer->type)), position++);
    } while (ref_advance(&whole, index));
}

// Compares one element of an output that has a plain layout, with a program that computes no more.
RefComparison compare_element(const Check *check, RefOutput output, int64_t position) {
    RefProgram program = *check->program;
    RefValue *steps = host_memory((program.value_count + 1) * sizeof *steps);
    RefTensor *tensors = host_memory((program.tensor_count + 1) * sizeof *tensors);
    memcpy(steps, program.values, program.value_count * sizeof *steps);
    memcpy(tensors, program.tensors, program.tensor_count * sizeof *tensors);
    RefValue *slice = &steps[program.value_count];
    RefTensor *element = &tensors[program.tensor_count];
    *element = tensors[output.tensor];
    *slice = (RefValue){REF_SLICE, element->shape, .inputs = {output.value}};
    RefBox whole = ref_whole(&element->shape);
    int64_t index[REF_RANK];
    int64_t offset = 0;
    ref_index_in(&whole, position, index);
    for (int d = 0; d < REF_RANK; d++) {
        slice->shape.dims[d] = element->shape.dims[d] = 1;
        slice->integers[REF_SLICE_AXIS + d] = d;
        slice->integers[REF_SLICE_FIRST + d] = steps[output.value].shape.dims[d] > 1 ? index[d] : 0;
        offset += index[d] * element->strides[d];
    }
    output.value = program.value_count++;
    output.tensor = program.tensor_count++;
    program.values = steps;
    program.tensors = tensors;
    program.outputs = &output;
    program.output_count = 1;
    char **start = &check->after.buffers[element->buffer];
    RefComparison result;
    *start += offset * check->memory->buffers[element->buffer].width;
    run_reference(&program, check->before.buffers, check->after.buffers, REFERENCE_SECONDS,
                  &result);
    *start -= offset * check->memory->buffers[element->buffer].width;
    result.worst.position = position;
    free(steps);
    free(tensors);
    return result;
}

// `output` and `found` are NULL for a result that has no reference.
void judge_result(Check *check, int index, const RefOutput *output, const RefComparison *found) {
    const CallBuffer *buffer = &check->memory->buffers[index];
    const RefShape *shape =
        output != NULL ? &check->program->tensors[output->tensor].shape : &buffer->shape;
    RefComparison result = found != NULL ? *found : (RefComparison){.elements = 1};
    RefBox scanned = ref_whole(&buffer->shape);
    RefBox compared = ref_whole(shape);
    Hits unwritten = {0};
    Hits not_finite = {0};
    if (buffer->use == USE_RESULT && buffer->type != REF_EXACT &&
        ref_volume(&scanned) == ref_volume(&compared)) {
        scan_result(buffer, check->after.buffers[index], &unwritten, &not_finite);
    }
    bool is_whole = result.visited == result.elements;
    bool is_defined = result.undefined == 0 && (is_whole || !check->is_hard_data);
    check->has_undefined |= result.undefined > 0;
    // The tiles that were compared may have missed what the scan found.
    for (int i = 0; i < 2 && output != NULL && !is_whole && not_finite.count > 0; i++) {
        if (result.wrong == 0) {
            RefComparison one =
                compare_element(check, *output, i == 0 ? not_finite.first : not_finite.last);
            ref_comparison_join(&result, &one);
        }
    }
    const RefElement *worst = &result.worst;
    if (is_defined && unwritten.count > 0) {
        print_fault(check, "%s has %lld elements left unwritten, the first at %s", buffer->name,
                    (long long)unwritten.count, position_text(shape, unwritten.first));
    } else if (result.wrong > 0) {
        print_fault(
            check,
            "%s has %lld wrong elements among the %lld that were compared, and %lld of them "
            "are NaN or Inf. At %s cuDNN gives %.9g and the reference %.9g, and rounding "
            "explains a difference of %.2g",
            buffer->name, (long long)result.wrong, (long long)result.compared,
            (long long)result.not_finite, position_text(shape, worst->position), worst->got,
            worst->expected, worst->bound);
    } else if (!check->is_hard_data && result.overflowed > 0) {
        print_fault(check,
                    "%s has NaN or Inf where the reference also outgrows the type, so the data is "
                    "too large and cuDNN is not at fault",
                    buffer->name);
    } else if (!check->is_hard_data && is_defined && !is_whole && not_finite.count > 0) {
        print_fault(check,
                    "%s has %lld elements of NaN or Inf, the first at %s, where there is no "
                    "reference to tell whether the data is too large",
                    buffer->name, (long long)not_finite.count,
                    position_text(shape, not_finite.first));
    } else if (found != NULL && result.compared == 0) {
        printf("call %llu: no element of %s could be compared with the reference\n", call,
               buffer->name);
    } else if (found != NULL) {
        printf("call %llu: %s agrees with the reference; %lld of its %lld elements were compared\n",
               call, buffer->name, (long long)result.compared, (long long)result.elements);
    }
}

void judge_results(Check *check) {
    const RefProgram *program = check->program;
    int outputs = program != NULL ? program->output_count : 0;
    RefComparison *results = host_memory(outputs * sizeof *results);
    if (program != NULL) {
        run_reference(program, check->before.buffers, check->after.buffers, REFERENCE_SECONDS,
                      results);
    }
    for (int index = 0; index < check->memory->count && !abandoned; index++) {
        bool has_reference = false;
        for (int i = 0; i < outputs; i++) {
            if (program->tensors[program->outputs[i].tensor].buffer == index) {
                has_reference = true;
                judge_result(check, index, &program->outputs[i], &results[i]);
            }
        }
        if (!has_reference && check->after.buffers[index] != NULL) {
            judge_result(check, index, NULL, NULL);
        }
    }
    free(results);
}

// With all that the call may write put back, the block has to be as it was.
void find_stray_writes(Check *check) {
    const CallMemory *memory = check->memory;
    HostCopy restored = copy_to_host(memory);
    for (int i = 0; i < memory->count; i++) {
        if (memory->buffers[i].use != USE_INPUT) {
            copy_elements(&memory->buffers[i], restored.buffers[i], check->before.buffers[i]);
        }
    }
    Hits stray = {0};
    for (size_t at = 0; at < memory->bytes && !abandoned; at++) {
        add_hit(&stray, restored.block[at] != check->before.block[at], (int64_t)at);
    }
    int nearest = 0;
    ptrdiff_t distance = PTRDIFF_MAX;
    for (int i = 0; i < memory->count; i++) {
        if (lies_in_block(memory, &memory->buffers[i])) {
            ptrdiff_t from_start = restored.block + stray.first - restored.buffers[i];
            nearest =
                (size_t)from_start < (size_t)distance || distance == PTRDIFF_MAX ? i : nearest;
            distance = nearest == i ? from_start : distance;
        }
    }
    if (stray.count > 0) {
        const CallBuffer *buffer = &memory->buffers[nearest];
        print_fault(check,
                    "it changed %lld bytes that it may not write, the first at byte %td of %s, "
                    "which has %zu bytes",
                    (long long)stray.count, distance, buffer->name, buffer->bytes);
    }
    free_copy(memory, restored);
}

// Returns whether the results have to be the same when the call is made again.
bool check_results(Check *check, cudnnStatus_t status, const RefProgram *program) {
    RefProgram own = program != NULL ? *program : (RefProgram){0};
    if (status != CUDNN_STATUS_SUCCESS) {
        return false;
    }
    own = ref_for_engine(own, check->notes, adapted_call != call);
    check->program = program != NULL ? &own : NULL;
    check->after = copy_to_host(check->memory);
    if (check->is_judged) {
        judge_results(check);
    }
    find_stray_writes(check);
    check->program = NULL;
    return check->is_judged && !check->has_fault && !check->has_undefined && adapted_call != call;
}

void end_check(Check *check) {
    free_copy(check->memory, check->before);
    if (check->after.block != NULL) {
        free_copy(check->memory, check->after);
    }
}

//: engine_notes(
// Without the notes of the plan's engine, the tolerances allow for any engine.
RefNotes engine_notes(Descriptor plan) {
    Descriptor choice = create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    Descriptor engine = create(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    cudnnBackendNumericalNote_t listed[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    int64_t count = 0;
    RefNotes notes = {0};
    notes.are_known =
        !abandoned &&
        cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG,
                                 CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count,
                                 &choice) == CUDNN_STATUS_SUCCESS &&
        cudnnBackendGetAttribute(choice, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                 1, &count, &engine) == CUDNN_STATUS_SUCCESS &&
        cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                 CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT, &count,
                                 listed) == CUDNN_STATUS_SUCCESS &&
        count > 0;
    for (int64_t i = 0; notes.are_known && i < count && i < CUDNN_NUMERICAL_NOTE_TYPE_COUNT; i++) {
        notes.transforms |=
            listed[i] == CUDNN_NUMERICAL_NOTE_FFT || listed[i] == CUDNN_NUMERICAL_NOTE_WINOGRAD;
        notes.reduces_precision |= listed[i] == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION;
    }
    cudnnBackendDestroyDescriptor(engine);
    cudnnBackendDestroyDescriptor(choice);
    return notes;
}

//: check_second_run(
void check_second_run(Check *check, cudnnStatus_t status) {
    if (status != CUDNN_STATUS_SUCCESS) {
        print_fault(check, "it failed when it was made again with the same inputs");
        return;
    }
    HostCopy again = copy_to_host(check->memory);
    for (int i = 0; i < check->memory->count && !abandoned; i++) {
        const CallBuffer *buffer = &check->memory->buffers[i];
        if (buffer->use == USE_RESULT && again.buffers[i] != NULL &&
            memcmp(again.buffers[i], check->after.buffers[i], buffer->bytes) != 0) {
            print_fault(check, "a second run with the same inputs gave other bits in %s",
                        buffer->name);
        }
    }
    free_copy(check->memory, again);
}

//: load_saved(
// Copies bytes of a safetensors file, which is `file_bytes` long, into a buffer.
void load_saved(void *to, const char *name, long file_bytes, long offset, size_t bytes) {
    extern char *program_invocation_name;
    const char *slash = strrchr(program_invocation_name, '/');
    char beside[8192];
    snprintf(beside, sizeof beside, "%.*s%s",
             slash != NULL ? (int)(slash + 1 - program_invocation_name) : 0,
             program_invocation_name, name);
    FILE *file = fopen(name, "rb");
    file = file != NULL ? file : fopen(beside, "rb");
    void *contents = malloc(bytes + 1);
    if (abandoned) {
        // The reason has been printed.
    } else if (file == NULL || contents == NULL) {
        abandon(name, strerror(errno));
    } else if (fseek(file, 0, SEEK_END) != 0 || ftell(file) != file_bytes ||
               fseek(file, offset, SEEK_SET) != 0 || fread(contents, 1, bytes, file) != bytes) {
        abandon(name, "it is not the file that this program was exported with");
    } else {
        upload(to, contents, bytes);
    }
    free(contents);
    if (file != NULL) {
        fclose(file);
    }
}

//: count_nan(
// Looks for NaN in a result of a call that had the sender's values. It passes over elements that
// are still poisoned, since the call did not write them.
void count_nan(const Check *check, cudnnStatus_t status, int index, RefType type,
               const char *for_sender) {
    CallBuffer buffer = check->memory->buffers[index];
    if (status != CUDNN_STATUS_SUCCESS) {
        return;
    }
    if (buffer.width == 0) {
        buffer.width = ref_format(type).bits / 8;
        buffer.shape = (RefShape){1, {(int64_t)(buffer.bytes / buffer.width), 1, 1, 1, 1, 1, 1, 1}};
        buffer.strides[0] = 1;
    }
    char *start = host_memory(buffer.bytes);
    CUDA(cudaMemcpy(start, buffer.device, buffer.bytes, cudaMemcpyDeviceToHost));
    RefBox whole = ref_whole(&buffer.shape);
    int64_t at[REF_RANK] = {0};
    uint64_t poisoned = UINT64_MAX;
    long long count = 0;
    do {
        int64_t offset = element_offset(&buffer, at);
        count += isnan(ref_decode(start, offset, type)) &&
                 memcmp(start + offset * buffer.width, &poisoned, buffer.width) != 0;
    } while (ref_advance(&whole, at));
    if (!abandoned) {
        printf("call %llu: %s has %lld NaN; %s\n", call, buffer.name, count, for_sender);
        exit_status = count > 0 ? 1 : exit_status;
    }
    free(start);
}
