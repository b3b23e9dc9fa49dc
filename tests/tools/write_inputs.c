// usage: write_inputs LOG CALL FOLDER FILL SCALE SEED
//
// Writes the bytes that a replay gives each input of one call into FOLDER, in a file with the
// buffer's name. FILL is what --fill takes, or "mild".
#include <stdio.h>

#include "model/job/job.h"
#include "replay/actions/check_plan.h"
#include "replay/plan/call_recipe.h"
#include "replay/plan/recipe_data.h"
#include "tests/tools/host_fill.h"

static Job job;
static ReplayOptions options;
static uint64_t number;
static const char *folder;

static bool write_buffer(const Recipe *recipe, size_t index) {
    const Buffer *buffer = &recipe->buffers[index];
    Fill fill = recipe_shared_fill(recipe, index, options.data);
    if (fill.kind == FILL_NOTHING || buffer->is_null || buffer->role == ROLE_WORKSPACE) {
        return true;
    }
    char *bytes = memory_zeroed(buffer->bytes + sizeof(Chunk), 1);
    fill_on_host(buffer, fill, &options.values, recipe_buffer_seed(recipe, buffer), bytes);
    Text path = {0};
    text_printf(&path, "%s/%s", folder, buffer->name);
    FILE *file = fopen(text_string(&path), "wb");
    bool written = file != NULL && fwrite(bytes, 1, buffer->bytes, file) == buffer->bytes;
    text_free(&path);
    free(bytes);
    return file != NULL && fclose(file) == 0 && written;
}

// The inputs that only the forward call has are written too.
static bool write_buffers(const Recipe *recipe) {
    bool written = recipe->forward == NULL || write_buffers(recipe->forward);
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        written &= write_buffer(recipe, i);
    }
    return written;
}

static bool write_call(void *context, const Call *call) {
    bool *written = context;
    if (call->place.number == number) {
        RecipeStore store = {.on_recipe = check_plan_hook(&options)};
        const Recipe *recipe = recipe_of_call(&store, &job.catalog, call);
        *written = recipe->buffer_count > 0 && write_buffers(recipe);
        recipe_store_free(&store);
    }
    return true;
}

int main(int count, char **words) {
    if (count != 7) {
        return 2;
    }
    number = strtoull(words[2], NULL, 10);
    folder = words[3];
    options.check = data_set_find(words[4], &options.data);
    distribution_find(words[4], &options.values.distribution);
    options.values.scale = strtod(words[5], NULL);
    options.values.seed = strtoull(words[6], NULL, 10);
    Selection *everything = selection_new();
    bool written = false;
    bool read = job_read(&job, (const char *const *)words + 1, 1, everything,
                         (JobVisitor){&written, .on_call = write_call}, &(Error){""});
    selection_free(everything);
    return read && written ? 0 : 2;
}
