// usage: round_trip LOG [CUDNN]
//
// Hands each distinct call of a log to the real cuDNN, with no GPU, and compares what that logs
// with the original. Prints "same", "differs" or "unreached", the function or graph operation, the
// call's number and a reason, with tabs between.
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/computation/call_values.h"
#include "model/job/job.h"
#include "replay/cudnn/backend.h"
#include "replay/cudnn/invoke.h"
#include "replay/plan/call_recipe.h"
#include "replay/verdict/verify.h"

enum { PLACEHOLDER_BYTES = 1 << 20, EXIT_NO_LIBRARY = 3 };

typedef struct {
    Library library;
    RecipeStore store;
    Catalog catalog;
    Map seen;
    Text written;
} Trip;

// Zeros pass for a handle, and for device memory, as far as cuDNN gets without a GPU.
static _Alignas(256) char placeholder_handle[PLACEHOLDER_BYTES];
static _Alignas(256) char placeholder_buffer[PLACEHOLDER_BYTES];

static void issue_legacy(Trip *trip, const Recipe *recipe, Attempt *attempt) {
    void *pointers[API_MOST_ARGUMENTS];
    uint64_t sizes[API_MOST_ARGUMENTS];
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        pointers[i] = recipe->buffers[i].is_null ? NULL : placeholder_buffer;
        sizes[i] = recipe->buffers[i].bytes;
    }
    Bindings bindings = {
        .handle = recipe->null_handle ? NULL : placeholder_handle,
        .setter_handle = placeholder_handle,
        .pointers = pointers,
        .sizes = sizes,
        .recipe = recipe,
        .random_states = placeholder_buffer,
        .random_state_bytes = INT32_MAX,
    };
    Prepared *prepared = prepared_new(&trip->library, &recipe->call, &bindings, attempt);
    if (prepared != NULL) {
        Error ignored;
        own_log_take(&trip->library.log, NULL, &ignored);
        prepared_call(prepared, &bindings);
    }
}

static void issue_graph(Trip *trip, const Recipe *recipe, Attempt *attempt) {
    Backend backend = {.library = &trip->library};
    Error ignored;
    if (backend_build(&backend, &recipe->backend, recipe->backend.graph_index, attempt)) {
        void *graph = backend_make_next(&backend, &recipe->backend, attempt);
        own_log_take(&trip->library.log, NULL, &ignored);
        ((int (*)(void *))library_function(&trip->library, "cudnnBackendFinalize"))(graph);
    }
}

// Many calls crash on the placeholders, but only after they have been logged.
static Attempt issue_in_child(Trip *trip, const Recipe *recipe) {
    Attempt *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        close(STDERR_FILENO);
        (recipe->function->reissue == REISSUE_ARGUMENTS ? issue_legacy : issue_graph)(trip, recipe,
                                                                                      shared);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    Attempt attempt = *shared;
    munmap(shared, sizeof *shared);
    Error ignored;
    own_log_take(&trip->library.log, &trip->written, &ignored);
    return attempt;
}

static void print_result(Trip *trip, const Call *call, const char *result, const char *reason) {
    const Function *function = call->place.function;
    if (function->row == NULL || function->row->reissue == REISSUE_ARGUMENTS) {
        printf("%s\t%s\t%" PRIu64 "\t%s\n", result, function->name, call->place.number, reason);
        return;
    }
    const Graph *graph = call_values_decode(call, &(AddressList){0}, &trip->store.scratch).graph;
    for (size_t i = 0; i < (graph != NULL ? graph->node_count : 1); i++) {
        printf("%s\t%s\t%" PRIu64 "\t%s\n", result,
               graph != NULL ? graph->nodes[i].logged_type : function->name, call->place.number,
               reason);
    }
}

static bool is_wanted(const Call *call) {
    const ApiFunction *row = call->place.function->row;
    if (row == NULL || !call_has_arguments(call)) {
        return false;
    }
    return row->reissue == REISSUE_ARGUMENTS || row->reissue == REISSUE_GRAPH ||
           (row->reissue == REISSUE_IF_FAILED &&
            record_opens_with(call_part_body(call, &call->parts.items[0]), "_OPERATIONGRAPH_"));
}

static bool try_call(void *context, const Call *call) {
    Trip *trip = context;
    catalog_select(&trip->catalog, call);
    uint64_t key = trip->catalog.hash;
    if (!is_wanted(call) || map_get(&trip->seen, key) != NULL) {
        return true;
    }
    map_put(&trip->seen, key, trip);
    const Recipe *recipe = recipe_of_call(&trip->store, &trip->catalog, call);
    if (recipe->skip_reason != NULL) {
        print_result(trip, call, "unreached", recipe->skip_reason);
        return true;
    }
    Attempt attempt = issue_in_child(trip, recipe);
    Error difference = {""};
    Slice written = text_slice(&trip->written);
    if (attempt.kind != ATTEMPT_SUCCEEDED) {
        print_result(trip, call, "unreached", attempt.detail);
    } else if (recipe->function->reissue == REISSUE_GRAPH
                   ? verify_graph(call, written, &difference)
                   : verify_relog(call, written, &difference)) {
        print_result(trip, call, "same", "");
    } else {
        bool logged = strstr(difference.message, "did not log") == NULL;
        print_result(trip, call, logged ? "differs" : "unreached", difference.message);
    }
    return true;
}

int main(int count, char **words) {
    static Trip trip;
    Error error = {"usage: round_trip LOG [CUDNN]"};
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    uint64_t *read =
        mmap(NULL, sizeof *read, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    trip.library.log = (OwnLog){memfd_create("cudnn-log", 0), -1, read};
    own_log_connect(&trip.library.log, true);
    if (count < 2 || !library_open(&trip.library, count > 2 ? words[2] : NULL, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_NO_LIBRARY;
    }
    // This loads cuDNN's parts once, rather than in every child.
    for (size_t i = 0; api_function_at(i) != NULL; i++) {
        const char *name = api_function_at(i)->name;
        AnyFunction load = library_function(&trip.library, name);
        if (load != NULL && slice_ends_with(slice_of(name), "VersionCheck")) {
            load();
        }
    }
    static Job job;
    if (!job_read(&job, (const char *const *)words + 1, 1, selection_new(),
                  (JobVisitor){&trip, .on_call = try_call}, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    fflush(stdout);
    _exit(0);
}
