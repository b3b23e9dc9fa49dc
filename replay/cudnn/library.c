#include "replay/cudnn/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "parser/scan/scanner.h"
#include "replay/cudnn/locate.h"

static void preload(Slice folder, const char *pattern) {
    Text path = {0};
    if (locate_file(folder, pattern, &path)) {
        // cuDNN itself reports a library that does not load, if it turns out to need it.
        dlopen(text_string(&path), RTLD_LAZY);
    }
    text_free(&path);
}

// `suffix` is ".so.9" or the like, since a folder can hold several major versions.
static void preload_sublibraries(Slice folder, const char *suffix) {
    // Other sub-libraries link to these, so these go first. The last pattern is for all the rest.
    static const char *const parts[] = {"graph",     "ops",       "ops_infer", "ops_train",
                                        "cnn_infer", "adv_infer", "*"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char pattern[64];
        snprintf(pattern, sizeof pattern, "libcudnn_%s%.5s*", parts[i], suffix);
        glob_t matches;
        locate_files(folder, pattern, &matches);
        const char *loaded = NULL;
        for (size_t m = 0; m < matches.gl_pathc; m++) {
            // The names of one sub-library sort together, and the first is enough.
            const char *path = matches.gl_pathv[m];
            if (loaded == NULL || !slice_starts_with(slice_of(path), loaded)) {
                dlopen(path, RTLD_LAZY);
                loaded = path;
            }
        }
        globfree(&matches);
    }
}

// cuDNN loads its sub-libraries by name, so LD_LIBRARY_PATH could give it those of another version.
// A library that is loaded already wins over that path.
static void preload_companions(const char *path) {
    static const char *const in_python_environment[] = {
        "../../*/lib/libcublasLt.so.*",
        "../../*/lib/libnvrtc-builtins.so.*",
        "../../*/lib/libnvrtc.so.*",
    };
    Slice folder = path_folder(path);
    for (size_t i = 0;
         slice_ends_with(folder, "nvidia/cudnn/lib") && i < COUNT_OF(in_python_environment); i++) {
        preload(folder, in_python_environment[i]);
    }
    char *real = realpath(path, NULL);
    const char *suffix = real != NULL ? strstr(real + path_folder(real).size, ".so.") : NULL;
    preload_sublibraries(folder, suffix != NULL ? suffix : ".so");
    free(real);
}

static bool open_path(Library *library, Error *error) {
    library->module = dlopen(text_string(&library->path), RTLD_LAZY);
    if (library->module == NULL) {
        return FAIL(error, "cannot load cuDNN: %s", dlerror());
    }
    preload_companions(text_string(&library->path));
    return true;
}

static bool open_default(Library *library, Error *error) {
    static const char *const names[] = {"libcudnn.so.9", "libcudnn.so.8", "libcudnn.so.7"};
    if (locate_cudnn_beside_program(&library->path)) {
        return open_path(library, error);
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct link_map *loaded = NULL;
        library->module = dlopen(names[i], RTLD_LAZY);
        if (library->module != NULL && dlinfo(library->module, RTLD_DI_LINKMAP, &loaded) == 0) {
            text_add(&library->path, loaded->l_name);
            return true;
        }
    }
    if (locate_cudnn_in_environment(&library->path)) {
        return open_path(library, error);
    }
    return FAIL(
        error,
        "no cuDNN was found on the library path or in the Python environment; name "
        "one with --cudnn PATH (pip install nvidia-cudnn-cu12 or nvidia-cudnn-cu13 gets one)");
}

AnyFunction library_function(Library *library, const char *name) {
    void *symbol = map_get(&library->symbols, (uintptr_t)name);
    if (symbol == NULL) {
        symbol = dlsym(library->module, name);
        map_put(&library->symbols, (uintptr_t)name, symbol != NULL ? symbol : library);
    }
    return symbol != library ? (AnyFunction)symbol : NULL;
}

bool library_open(Library *library, const char *given, Error *error) {
    if (given != NULL ? !locate_cudnn(given, &library->path, error) || !open_path(library, error)
                      : !open_default(library, error)) {
        return false;
    }
    size_t (*get_version)(void) = (size_t(*)(void))library_function(library, "cudnnGetVersion");
    library->create = (int (*)(void **))library_function(library, "cudnnCreate");
    library->destroy = (int (*)(void *))library_function(library, "cudnnDestroy");
    library->set_stream = (int (*)(void *, void *))library_function(library, "cudnnSetStream");
    library->error_string = (const char *(*)(int))library_function(library, "cudnnGetErrorString");
    if (get_version == NULL || library->create == NULL || library->destroy == NULL ||
        library->set_stream == NULL || library->error_string == NULL) {
        return FAIL(error, "%s is not cuDNN", text_string(&library->path));
    }
    library->version = get_version();
    return true;
}

Library library_for_thread(const Library *library) {
    Library copy = *library;
    copy.symbols = (Map){0};
    copy.log.read = NULL;
    return copy;
}

// Only the last record counts: an earlier traceback is another call's.
static bool note_reason(void *context, const Record *record) {
    Attempt *attempt = context;
    TracebackReason found = {0};
    attempt->reason[0] = '\0';
    if (record->level != LEVEL_INFO &&
        traceback_find_reason(record->body, 0, slice_of(attempt->status), &found)) {
        Text reason = {0};
        traceback_format_reason(&reason, &found.message);
        snprintf(attempt->reason, sizeof attempt->reason, "%s", text_string(&reason));
        text_free(&reason);
    }
    return true;
}

void library_explain_status(Library *library, int status, Text *written, Attempt *attempt) {
    Error ignored; // a --relog file that cannot be written fails again at the next step
    if (written->size == 0 && library->log.read != NULL) {
        own_log_take(&library->log, written, &ignored);
    }
    attempt->kind = ATTEMPT_STATUS;
    attempt->reason[0] = '\0';
    snprintf(attempt->status, sizeof attempt->status, "%s", library->error_string(status));
    if (written->size == 0) {
        return;
    }
    Source *source = source_of_bytes(text_slice(written));
    scanner_run(source, &(ScanListener){attempt, .on_record = note_reason});
    source_close(source);
}

bool library_check(Library *library, int status, const char *function, const char *what,
                   Attempt *attempt) {
    if (status == 0) {
        return true;
    }
    Text written = {0};
    library_explain_status(library, status, &written, attempt);
    text_free(&written);
    bool has_reason = attempt->reason[0] != '\0';
    return attempt_end(attempt, ATTEMPT_REFUSED, "%s refused %s with %s%s%s%s", function, what,
                       attempt->status, has_reason ? " (" : "", attempt->reason,
                       has_reason ? ")" : "");
}
