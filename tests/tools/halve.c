// usage: halve LOG
//
// Halves all free sizes of each distinct computing call, as --shapes would, and prints the problem
// as a line of JSON. Of a graph it also says under "accepted" whether the real cuDNN finalizes it.
#include <stdio.h>

#include "replay/cudnn/backend.h"
#include "replay/plan/call_recipe.h"
#include "replay/search/reshape.h"
#include "replay/search/shape_rules.h"
#include "report/formats/json.h"

enum { EXIT_NO_LIBRARY = 3 };

static bool cudnn_accepts(const Recipe *recipe) {
    static Library library = {.log = {-1, -1, NULL}};
    Error error;
    if (library.version == 0 && !library_open(&library, NULL, &error)) {
        exit(EXIT_NO_LIBRARY);
    }
    Backend backend = {.library = &library};
    Attempt attempt = {0};
    bool built =
        backend_build(&backend, &recipe->backend, recipe->backend.graph_index + 1, &attempt);
    backend_free(&backend);
    return built;
}

static void print_resized(const Call *call) {
    RecipeStore store = {0};
    Catalog catalog = {0};
    const Recipe *recipe = recipe_of_call(&store, &catalog, call);
    if (recipe->skip_reason == NULL) {
        cJSON *line = json_document();
        json_add_problem(line, &recipe->operation->problem);
        bool is_graph = recipe->backend.count > 0;
        json_add_flag_if(line, "accepted", is_graph, is_graph && cudnn_accepts(recipe));
        json_write(stdout, line, true);
    }
    recipe_store_free(&store);
    catalog_free(&catalog);
}

static Map seen;

static bool halve(void *context, const Call *call) {
    Catalog *catalog = context;
    if (!call_computes(call) || map_get(&seen, catalog_operation(catalog, call)->problem.key)) {
        return true;
    }
    map_put(&seen, catalog_operation(catalog, call)->problem.key, catalog);
    Shapes shapes = {0};
    Error error;
    if (shapes_read(&catalog_computation(catalog, call)->values, &shapes, &error)) {
        for (size_t i = 0; i < shapes.free.count; i++) {
            Axis *axis = &shapes.axes.items[shapes.free.items[i]];
            axis->size /= 2;
            axis->size = shapes_are_consistent(&shapes) ? axis->size : axis->logged;
        }
        Call resized = *call;
        resized.given = reshape_values(&shapes, &catalog->addresses, &shapes.arena);
        print_resized(&resized);
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    shapes_free(&shapes);
    return true;
}

int main(int count, char **words) {
    static Job job;
    own_log_silence();
    Selection *everything = selection_new();
    Error error;
    bool read = count == 2 && job_read(&job, (const char *const *)words + 1, 1, everything,
                                       (JobVisitor){&job.catalog, .on_call = halve}, &error);
    selection_free(everything);
    map_free(&seen);
    job_free(&job);
    return read ? 0 : 2;
}
