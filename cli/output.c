#include "cli/output.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

bool output_is_a_file(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && (stat(path, &status) != 0 || S_ISREG(status.st_mode));
}

bool output_open(Output *output, const char *path, Error *error) {
    *output = (Output){.file = stdout};
    if (path == NULL || strcmp(path, "-") == 0) {
        return true;
    }
    output->path = path;
    if (!output_is_a_file(path)) {
        output->file = fopen(path, "we");
    } else {
        // Renaming onto a link would replace the link.
        path = realpath(path, output->resolved) != NULL ? output->resolved : path;
        output->path = path;
        // Hidden, so that it is not read as a log if it lies in a job's folder.
        text_printf(&output->partial, "%.*s.cudnnlog-%d", (int)file_folder(path).size, path,
                    getpid());
        output->file = fopen(text_string(&output->partial), "wxe");
    }
    if (output->file == NULL) {
        error_format(error, "cannot write %s: %s", path, strerror(errno));
        text_free(&output->partial);
    }
    return output->file != NULL;
}

bool output_is_input(const Job *job, const char *path) {
    struct stat target;
    bool exists = stat(path, &target) == 0 && S_ISREG(target.st_mode);
    for (size_t i = 0; exists && i < job->listing.roots.count; i++) {
        const char *file = job->listing.roots.items[i]->file.path;
        struct stat input;
        int failed = strcmp(file, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(file, &input);
        if (failed == 0 && input.st_dev == target.st_dev && input.st_ino == target.st_ino) {
            return true;
        }
    }
    return false;
}

static bool is_no_input(const Job *job, const char *path, Error *error) {
    return !output_is_input(job, path) ||
           FAIL(error, "%s is a log that was read, and is left as it is", path);
}

bool output_is_possible(const Job *job, const char *path, Error *error) {
    Output output;
    if (!is_no_input(job, path, error) || !output_open(&output, path, error)) {
        return false;
    }
    output_discard(&output);
    return true;
}

bool output_keep(Output *output, const Job *job, Error *error) {
    if (output->path == NULL) {
        return true;
    }
    bool kept = is_no_input(job, output->path, error) &&
                ((fflush(output->file) == 0 && !ferror(output->file) &&
                  (output->partial.size == 0 ||
                   rename(text_string(&output->partial), output->path) == 0)) ||
                 FAIL(error, "cannot write %s: %s", output->path, strerror(errno)));
    if (kept) {
        text_clear(&output->partial);
    }
    output_discard(output);
    return kept;
}

void output_discard(Output *output) {
    if (output->path != NULL) {
        fclose(output->file);
    }
    if (output->partial.size > 0) {
        unlink(text_string(&output->partial));
    }
    text_free(&output->partial);
}
