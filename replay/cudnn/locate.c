#include "replay/cudnn/locate.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"

Slice path_folder(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slice_between(path, slash) : slice_of(".");
}

bool locate_files(Slice folder, const char *pattern, glob_t *matches) {
    Text whole = {0};
    file_add_literal_pattern(&whole, folder);
    text_printf(&whole, "/%s", pattern);
    *matches = (glob_t){0};
    bool found = glob(text_string(&whole), 0, NULL, matches) == 0;
    text_free(&whole);
    return found;
}

bool locate_file(Slice folder, const char *pattern, Text *path) {
    glob_t matches;
    bool found = locate_files(folder, pattern, &matches);
    if (found) {
        text_clear(path);
        text_add(path, matches.gl_pathv[0]);
    }
    globfree(&matches);
    return found;
}

static bool search_folder(Slice folder, Text *path) {
    // An environment's own packages come before what is in its lib/, as they do for PyTorch.
    static const char *const places[] = {
        "",
        "lib/python*/*-packages/nvidia/cudnn/lib/",
        "local/lib/python*/*-packages/nvidia/cudnn/lib/",
        "lib/python*/*-packages/torch/lib/",
        "nvidia/cudnn/lib/",
        "lib/",
        "lib64/",
        "lib/*-linux-gnu/",
    };
    static const char *const names[] = {"libcudnn.so.9", "libcudnn.so.8", "libcudnn.so.7",
                                        "libcudnn.so*"};
    Text pattern = {0};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(places) * COUNT_OF(names) && !found; i++) {
        text_clear(&pattern);
        text_printf(&pattern, "%s%s", places[i / COUNT_OF(names)], names[i % COUNT_OF(names)]);
        found = locate_file(folder, text_string(&pattern), path);
    }
    text_free(&pattern);
    return found;
}

static bool search_above(Slice bin_folder, Text *path) {
    Text environment = {0};
    text_printf(&environment, "%.*s/..", SLICE_ARGS(bin_folder));
    bool found = slice_ends_with(bin_folder, "/bin")
                     ? search_folder(slice_without_suffix(bin_folder, "/bin"), path)
                     : search_folder(text_slice(&environment), path);
    text_free(&environment);
    return found;
}

bool locate_cudnn(const char *given, Text *path, Error *error) {
    struct stat status;
    if (stat(given, &status) != 0) {
        return FAIL(error, "--cudnn %s: %s", given, strerror(errno));
    }
    const char *slash = strrchr(given, '/');
    bool is_python = slice_starts_with(slice_of(slash != NULL ? slash + 1 : given), "python");
    if (!S_ISDIR(status.st_mode) && !is_python) {
        // Without a slash, dlopen would search the system instead.
        text_printf(path, "%s%s", slash != NULL ? "" : "./", given);
        return true;
    }
    bool found = S_ISDIR(status.st_mode)
                     ? search_folder(slice_without_suffix(slice_of(given), "/"), path)
                     : search_above(path_folder(given), path);
    return found || FAIL(error,
                         "--cudnn %s: there is no libcudnn.so in it, in its lib/ or in its "
                         "site-packages/nvidia/cudnn/lib",
                         given);
}

bool locate_cudnn_beside_program(Text *path) {
    char *program = realpath("/proc/self/exe", NULL);
    bool found = program != NULL && search_above(path_folder(program), path) &&
                 (slice_find(text_slice(path), "-packages/") != NULL ||
                  slice_find(text_slice(path), "nvidia/cudnn/") != NULL);
    free(program);
    if (!found) {
        text_clear(path);
    }
    return found;
}

// A relative folder is passed over: the current folder may be one that a stranger sent.
bool locate_cudnn_in_environment(Text *path) {
    static const char *const variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *folder = getenv(variables[i]);
        if (folder != NULL && folder[0] == '/' && search_folder(slice_of(folder), path)) {
            return true;
        }
    }
    const char *search_path = getenv("PATH");
    Slice cursor = slice_of(search_path != NULL ? search_path : "");
    Slice folder;
    while (slice_take_piece(&cursor, ':', &folder)) {
        if (slice_starts_with(folder, "/") && locate_file(folder, "python3", path)) {
            text_clear(path);
            return search_above(folder, path);
        }
    }
    return false;
}
