// usage: reference LOG
//        reference LOG CALL FOLDER host|gpu [SCRATCH_BYTES [SECONDS]]
//
// The first form prints a line of JSON for each distinct computing call: its program's tensors, or
// the reason why it has none.
//
// The second evaluates the program of one call. Buffer N is read from FOLDER/N.before; if that is
// missing, the buffer gets the replay's synthetic data. If there are files FOLDER/N.after, the
// outputs in them are compared with the reference. Otherwise the results are written to N.after,
// and the values and error bounds of output I to I.expected, as pairs of doubles.
#include <inttypes.h>
#include <stdio.h>

#include "kernels/reference/host.h"
#include "model/job/job.h"
#include "replay/plan/call_recipe.h"
#include "replay/reference/earlier_inputs.h"
#include "replay/reference/lower.h"

#ifdef WITH_GPU
#include <cuda_runtime_api.h>

#include "kernels/reference/device.h"
#endif

typedef struct {
    Job job;
    RecipeStore recipes;
    Map seen;
    char **words;
    int word_count;
    bool on_gpu;
    int status;
    VECTOR(void *) blocks;
} Tool;

static void print_integers(const char *key, const int64_t *items, int count) {
    printf(", \"%s\": [", key);
    for (int i = 0; i < count; i++) {
        printf("%s%" PRId64, i > 0 ? ", " : "", items[i]);
    }
    printf("]");
}

static void print_program(const Recipe *recipe, const RefProgram *program) {
    printf(", \"steps\": %d, \"tensors\": [", program->value_count);
    for (int i = 0; i < program->tensor_count; i++) {
        const RefTensor *tensor = &program->tensors[i];
        printf("%s{\"buffer\": %d, \"name\": \"%s\", \"bytes\": %" PRIu64, i > 0 ? ", " : "",
               tensor->buffer, recipe->buffers[tensor->buffer].name,
               recipe->buffers[tensor->buffer].bytes);
        print_integers("dims", tensor->shape.dims, tensor->shape.rank);
        print_integers("strides", tensor->strides, tensor->shape.rank);
        printf("}");
    }
    printf("], \"outputs\": [");
    for (int i = 0; i < program->output_count; i++) {
        printf("%s%d", i > 0 ? ", " : "", program->outputs[i].tensor);
    }
    printf("]");
}

static char *allocate(Tool *tool, size_t bytes) {
    void *block = NULL;
#ifdef WITH_GPU
    if (tool->on_gpu) {
        tool->status |= cudaMalloc(&block, bytes + 1) != cudaSuccess;
        return block;
    }
#endif
    block = memory_zeroed(bytes + 1, 1);
    VECTOR_PUSH(&tool->blocks, block);
    return block;
}

static void copy(Tool *tool, void *to, const void *from, size_t bytes) {
#ifdef WITH_GPU
    if (tool->on_gpu) {
        tool->status |= cudaMemcpy(to, from, bytes, cudaMemcpyDefault) != cudaSuccess;
        return;
    }
#endif
    (void)tool;
    memcpy(to, from, bytes);
}

// Copies between the memory and the file FOLDER/INDEX.SUFFIX. False if that cannot be opened.
static bool transfer(Tool *tool, size_t index, const char *suffix, char *memory, size_t bytes,
                     bool writes) {
    FILE *file =
        fopen(arena_printf(&tool->recipes.scratch, "%s/%zu.%s", tool->words[3], index, suffix),
              writes ? "wb" : "rb");
    if (file == NULL) {
        return false;
    }
    char *staged = memory_zeroed(bytes + 1, 1);
    if (writes) {
        copy(tool, staged, memory, bytes);
        tool->status |= fwrite(staged, 1, bytes, file) != bytes;
    } else {
        copy(tool, memory, staged, fread(staged, 1, bytes, file));
    }
    free(staged);
    tool->status |= fclose(file) != 0;
    return true;
}

static void fill(Tool *tool, const Buffer *buffer, size_t index, char *memory) {
    const Values values = {.scale = 1};
    Chunk *chunks = memory_zeroed(buffer->bytes / sizeof(Chunk) + 1, sizeof(Chunk));
    if (buffer->fill.kind == FILL_RANDOM || buffer->fill.kind == FILL_RAMP) {
        Generator generator = fill_generator(&buffer->fill);
        for (uint64_t i = 0; i * sizeof(Chunk) < buffer->bytes; i++) {
            chunks[i] = generate_chunk(&generator, &values, generator_seed(index + 1, &values), i);
        }
    }
    copy(tool, memory, buffer->fill.kind == FILL_LIST ? (const void *)buffer->fill.list : chunks,
         buffer->bytes);
    free(chunks);
}

static void print_comparisons(Tool *tool, const RefProgram *program, const RefRun *run) {
    RefComparison *results =
        ARENA_NEW(&tool->recipes.scratch, RefComparison, (size_t)program->output_count);
    tool->status |= ref_compare(program, run, results) != REF_DONE;
    for (const RefComparison *r = results; r < results + program->output_count; r++) {
        printf("{\"elements\": %" PRId64 ", \"visited\": %" PRId64 ", \"compared\": %" PRId64
               ", \"undefined\": %" PRId64 ", \"unbounded\": %" PRId64 ", \"wrong\": %" PRId64
               ", \"not_finite\": %" PRId64 ", \"vague\": %" PRId64 ", \"overflowed\": %" PRId64
               ", \"ratio\": %g, \"worst\": %" PRId64 "}\n",
               r->elements, r->visited, r->compared, r->undefined, r->unbounded, r->wrong,
               r->not_finite, r->vague, r->overflowed, fmin(r->ratio, 1e300), r->worst.position);
    }
}

// Stores each output once more, into a tensor that keeps the unrounded values and their bounds.
static void write_expected(Tool *tool, const RefProgram *program, RefRun run) {
    Arena *arena = &tool->recipes.scratch;
    size_t count = (size_t)program->output_count;
    RefTensor *tensors = ARENA_NEW(arena, RefTensor, (size_t)program->tensor_count + count);
    RefOutput *outputs = ARENA_NEW(arena, RefOutput, count);
    char **buffers = ARENA_NEW(arena, char *, count);
    memcpy(tensors, program->tensors, (size_t)program->tensor_count * sizeof *tensors);
    for (int i = 0; i < program->output_count; i++) {
        outputs[i] = (RefOutput){.value = program->outputs[i].value, program->tensor_count + i};
        RefTensor *tensor = &tensors[outputs[i].tensor];
        *tensor =
            (RefTensor){i, REF_EXACT, tensors[program->outputs[i].tensor].shape, .capacity = 1};
        for (int d = REF_RANK - 1; d >= 0; d--) {
            tensor->strides[d] = tensor->capacity;
            tensor->capacity *= tensor->shape.dims[d];
        }
        buffers[i] = allocate(tool, (size_t)tensor->capacity * sizeof(RefNumber));
    }
    RefProgram exact = *program;
    exact.tensors = tensors;
    exact.outputs = outputs;
    run.after = buffers;
    tool->status |= ref_store(&exact, &run) != REF_DONE;
    for (size_t i = 0; i < count; i++) {
        size_t bytes = (size_t)tensors[outputs[i].tensor].capacity * sizeof(RefNumber);
        transfer(tool, i, "expected", buffers[i], bytes, true);
    }
}

static void evaluate(Tool *tool, const Recipe *recipe, RefProgram program) {
    char **before = ARENA_NEW(&tool->recipes.scratch, char *, recipe->buffer_count);
    char **after = ARENA_NEW(&tool->recipes.scratch, char *, recipe->buffer_count);
    bool compares = false;
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        const Buffer *buffer = &recipe->buffers[i];
        before[i] = allocate(tool, buffer->bytes);
        after[i] = allocate(tool, buffer->bytes);
        if (!transfer(tool, i, "before", before[i], buffer->bytes, false)) {
            fill(tool, buffer, i, before[i]);
        }
        copy(tool, after[i], before[i], buffer->bytes);
        compares |= transfer(tool, i, "after", after[i], buffer->bytes, false);
    }
    RefRun run = {&ref_host, .before = before, .after = after};
#ifdef WITH_GPU
    run.processor = tool->on_gpu ? &ref_device : &ref_host;
#endif
    run.scratch_bytes = run.processor->reserved_bytes +
                        (tool->word_count > 5 ? strtoull(tool->words[5], NULL, 10) : 256 << 20);
    run.scratch = allocate(tool, run.scratch_bytes);
    run.seconds = tool->word_count > 6 ? strtod(tool->words[6], NULL) : 0;
    const char *notes = getenv("ENGINE_NOTES");
    if (notes != NULL) {
        program = ref_for_engine(
            program,
            (RefNotes){true, strstr(notes, "transforms") != NULL, strstr(notes, "reduces") != NULL},
            true);
    }
    if (compares) {
        print_comparisons(tool, &program, &run);
        return;
    }
    write_expected(tool, &program, run);
    tool->status |= ref_store(&program, &run) != REF_DONE;
    for (int i = 0; i < program.output_count; i++) {
        size_t buffer = (size_t)program.tensors[program.outputs[i].tensor].buffer;
        transfer(tool, buffer, "after", after[buffer], recipe->buffers[buffer].bytes, true);
    }
}

static bool visit(void *context, const Call *call) {
    Tool *tool = context;
    Catalog *catalog = &tool->job.catalog;
    bool lists = tool->word_count == 2;
    if (!call_computes(call) ||
        (!lists && call->place.number != strtoull(tool->words[2], NULL, 10))) {
        return true;
    }
    uint64_t key = catalog_operation(catalog, call)->problem.key;
    if (map_get(&tool->seen, key) != NULL) {
        return true;
    }
    map_put(&tool->seen, key, tool);
    Recipe *recipe = ARENA_NEW(&tool->recipes.lasting, Recipe, 1);
    *recipe = *recipe_of_call(&tool->recipes, catalog, call);
    recipe_add_earlier_inputs(recipe, &tool->recipes.lasting);
    Error error;
    const Reference *reference = reference_of_call(catalog_computation(catalog, call), recipe,
                                                   &tool->recipes.scratch, &error);
    if (!lists && reference != NULL) {
        tool->status = 0;
        evaluate(tool, recipe, reference->program);
        return true;
    }
    printf("{\"call\": %" PRIu64 ", \"kind\": \"%s\", \"graph\": %s", (uint64_t)call->place.number,
           catalog_operation(catalog, call)->problem.kind,
           catalog_computation(catalog, call)->values.graph != NULL ? "true" : "false");
    if (reference != NULL) {
        print_program(recipe, &reference->program);
    } else {
        printf(", \"reason\": \"%s\"", error.message);
    }
    printf("}\n");
    return true;
}

int main(int count, char **words) {
    static Tool tool;
    if (count != 2 && count < 5) {
        return 2;
    }
    tool.words = words;
    tool.word_count = count;
    tool.on_gpu = count > 4 && strcmp(words[4], "gpu") == 0;
    tool.status = count > 2;
#ifndef WITH_GPU
    if (tool.on_gpu) {
        return 2;
    }
#endif
    Selection *everything = selection_new();
    Error error;
    bool read = job_read(&tool.job, (const char *const *)words + 1, 1, everything,
                         (JobVisitor){&tool, .on_call = visit}, &error);
    selection_free(everything);
    return read ? tool.status : 2;
}
