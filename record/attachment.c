#include "record/attachment.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "record/new_files.h"
#include "record/preload.h"
#include "record/processes.h"

// cuDNN passes the name through strftime, and 7.x and 8.x silently give up on a long one. A
// socket's name is short too.
enum { LONGEST_FOLDER = 80, LONGEST_TEMPORARY_FOLDER = 64 };
// --keep drops whole sections of a light log, and a reader keeps one section's templates in memory.
enum { SECTIONS_KEPT = 4, SMALLEST_SECTION = 16 * 1024, LARGEST_SECTION = 32 * 1024 * 1024 };

enum { LINK, LIBRARY, SOCKET, PRIVATE_FILES };
static const char *const private_names[PRIVATE_FILES] = {"to", "cudnnlog-recorder.so", "layouts"};

// The first gives the destination, and the others switch logging on.
static const char *const cudnn_variables[][2] = {
    {"CUDNN_LOGDEST_DBG", NULL}, {"CUDNN_LOGLEVEL_DBG", "3"}, {"CUDNN_LOGINFO_DBG", "1"},
    {"CUDNN_LOGWARN_DBG", "1"},  {"CUDNN_LOGERR_DBG", "1"},
};

static void set_variable(Attachment *attachment, const char *name, const char *value) {
    VECTOR_PUSH(&attachment->variables,
                value != NULL ? arena_printf(&attachment->arena, "%s=%s", name, value) : name);
}

static const char *private_path(Attachment *attachment, int file) {
    return arena_printf(&attachment->arena, "%s/%s", attachment->private_folder,
                        private_names[file]);
}

// LD_PRELOAD is a list, which spaces and colons separate.
static bool make_private_folder(Attachment *attachment, Error *error) {
    const char *parent = file_temporary_folder();
    if (parent[0] != '/' || strlen(parent) > LONGEST_TEMPORARY_FOLDER ||
        strpbrk(parent, "% :$") != NULL) {
        parent = "/tmp";
    }
    attachment->private_folder =
        mkdtemp((char *)arena_printf(&attachment->arena, "%s/cudnnlog-XXXXXX", parent));
    return attachment->private_folder != NULL ||
           FAIL(error, "cannot make a temporary folder in %s: %s", parent, strerror(errno));
}

// What LD_PRELOAD names, or NULL. The library of an enclosing `record` is left out: it would switch
// cuDNN's logging off, and two such libraries would wrap each other.
static const char *other_preloads(Arena *arena) {
    const char *list = getenv("LD_PRELOAD");
    Text others = {0};
    Slice rest = slice_of(list != NULL ? list : "");
    for (Slice library; slice_take_piece(&rest, ':', &library);) {
        if (!slice_ends_with(library, private_names[LIBRARY])) {
            text_separate(&others, ":");
            text_append(&others, library);
        }
    }
    const char *kept = others.size > 0 ? arena_copy(arena, text_slice(&others)) : NULL;
    text_free(&others);
    return kept;
}

// If cuDNN cannot take the folder's name, it is given a short link to the folder.
static bool switch_logging_on(Attachment *attachment, const char *folder, Error *error) {
    if (strlen(folder) > LONGEST_FOLDER || strchr(folder, '%') != NULL) {
        if (!make_private_folder(attachment, error)) {
            return false;
        }
        const char *link = private_path(attachment, LINK);
        if (symlink(folder, link) != 0) {
            return FAIL(error,
                        "cuDNN cannot be given the name %s, and the link %s cannot be made: %s",
                        folder, link, strerror(errno));
        }
        folder = link;
    }
    const char *destination = arena_printf(&attachment->arena, "%s/%s", folder, NEW_FILE_PATTERN);
    for (size_t i = 0; i < COUNT_OF(cudnn_variables); i++) {
        set_variable(attachment, cudnn_variables[i][0],
                     i == 0 ? destination : cudnn_variables[i][1]);
    }
    if (getenv(FOLDER_VARIABLE) != NULL) {
        set_variable(attachment, "LD_PRELOAD", other_preloads(&attachment->arena));
    }
    return true;
}

static void set_number(Attachment *attachment, const char *name, uint64_t number) {
    set_variable(attachment, name, arena_printf(&attachment->arena, "%" PRIu64, number));
}

// A program that is built with AddressSanitizer refuses to start unless that library comes first.
static void set_preload(Attachment *attachment, const char *library) {
    const char *others = other_preloads(&attachment->arena);
    const char *sanitizer = getenv("ASAN_OPTIONS");
    Arena *arena = &attachment->arena;
    set_variable(attachment, "LD_PRELOAD",
                 others != NULL ? arena_printf(arena, "%s:%s", library, others) : library);
    set_variable(
        attachment, "ASAN_OPTIONS",
        arena_printf(arena, "verify_asan_link_order=0:%s", sanitizer != NULL ? sanitizer : ""));
}

static bool preload_library(Attachment *attachment, const RecordOptions *options,
                            const char *folder, Error *error) {
    bool scans = options->mode == RECORD_TENSORS;
    if (scans && !preload_has_kernel()) {
        return FAIL(error,
                    "--tensors needs a cudnnlog that was built with CUDA, as its packages are; "
                    "--light works without");
    }
    if (!make_private_folder(attachment, error) ||
        !preload_write(private_path(attachment, LIBRARY), error) ||
        (scans && !layout_server_open(&attachment->server, private_path(attachment, SOCKET),
                                      options->save, error))) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(cudnn_variables); i++) {
        set_variable(attachment, cudnn_variables[i][0], NULL);
    }
    uint64_t section = options->keep / SECTIONS_KEPT;
    set_number(attachment, SECTION_VARIABLE,
               options->keep == 0 || section > LARGEST_SECTION ? LARGEST_SECTION
               : section < SMALLEST_SECTION                    ? SMALLEST_SECTION
                                                               : section);
    set_variable(attachment, FOLDER_VARIABLE, folder);
    set_variable(attachment, SOCKET_VARIABLE, scans ? private_path(attachment, SOCKET) : NULL);
    set_number(attachment, VALUES_LIMIT_VARIABLE, options->values_limit);
    set_preload(attachment, private_path(attachment, LIBRARY));
    return true;
}

bool attachment_prepare(Attachment *attachment, const RecordOptions *options, const char *folder,
                        const HeldTable *held, Error *error) {
    if (held->shared != NULL) {
        set_variable(attachment, HELD_LINES_VARIABLE,
                     arena_printf(&attachment->arena, "/proc/%d/fd/%d", getpid(), held->file));
        set_number(attachment, COOKIE_VARIABLE, held->shared->cookie);
    }
    bool is_ready = options->mode == RECORD_FULL
                        ? switch_logging_on(attachment, folder, error)
                        : preload_library(attachment, options, folder, error);
    VECTOR_PUSH(&attachment->variables, NULL);
    return is_ready;
}

void attachment_free(Attachment *attachment) {
    layout_server_close(&attachment->server);
    if (attachment->private_folder != NULL && !processes_inherited(attachment->private_folder)) {
        for (int file = 0; file < PRIVATE_FILES; file++) {
            unlink(private_path(attachment, file));
        }
        rmdir(attachment->private_folder);
    }
    VECTOR_FREE(&attachment->variables);
    arena_free(&attachment->arena);
}
