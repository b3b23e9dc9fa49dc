#include "cli/record_summary.h"

#include <glob.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/files.h"
#include "cli/command.h"

// Looking for the failure takes about a second for this much of a full log, and of a light one.
enum { MOST_READ_BYTES = 512 * 1024 * 1024, MOST_LIGHT_BYTES = 4 * 1024 * 1024 };

static void add_first_failure(Text *text, const char *folder) {
    Job job = {0};
    Selection *everything = selection_new();
    if (job_read(&job, &folder, 1, everything, (JobVisitor){.assembly_in_any_order = true},
                 &(Error){""}) &&
        job.failures.failures.count > 0) {
        const Failure *failure = &job.failures.failures.items[0];
        text_printf(text, "\nthe log %s a failure: %s %s %s",
                    failure->certain ? "shows" : "suggests", failure->place.function->name,
                    failure->kind == FAILURE_STATUS ? "returned" : "->", failure->status);
    }
    selection_free(everything);
    job_free(&job);
}

static void add_troubles(Text *text, const Recorder *recorder) {
    for (size_t i = 0; i < recorder->follower.processes.count; i++) {
        const ProcessLog *log = &recorder->follower.processes.items[i]->log;
        if (log->pending.size > 0 || log->lost > 0) {
            text_printf(text, "\npart of %s is missing: %s", basename(log->file.path),
                        log->write_error != 0 ? strerror(log->write_error)
                                              : "it was written faster than it could be packed");
        }
    }
    for (size_t i = 0; i < recorder->follower.remarks.count; i++) {
        text_printf(text, "\n%s", recorder->follower.remarks.items[i]);
    }
    if (recorder->follower.disk_was_full) {
        text_add(text, "\nthe disk was full for a time, so records may be missing");
    }
    if (recorder->follower.files_vanished) {
        text_add(
            text,
            "\nfiles were removed from the folder while the program ran, so records are missing");
    }
    if (recorder->notes_error != 0) {
        text_printf(text, "\n" RECORDING_NAME " could not be brought up to date: %s",
                    strerror(recorder->notes_error));
    }
    if (recorder->staying_files > 0) {
        text_printf(
            text, "\n%zu log%s left unpacked, and will grow while %s process outlives the command",
            recorder->staying_files, recorder->staying_files == 1 ? " is" : "s are",
            recorder->staying_files == 1 ? "its" : "their");
    }
}

static glob_t find_files(const char *folder, const char *prefix) {
    Text pattern = {0};
    file_add_literal_pattern(&pattern, slice_of(folder));
    text_printf(&pattern, "/%s-*.safetensors", prefix);
    glob_t found = {0};
    glob(text_string(&pattern), 0, NULL, &found);
    text_free(&pattern);
    return found;
}

static void add_files(Text *text, const glob_t *files, const char *contents) {
    for (size_t i = 0; i < files->gl_pathc; i++) {
        struct stat status = {0};
        stat(files->gl_pathv[i], &status);
        text_printf(text, "\n  %s (%s): %s", basename(files->gl_pathv[i]),
                    figure_bytes((uint64_t)status.st_size).text, contents);
    }
}

static void add_value_files(Text *text, const char *folder) {
    enum { MOST_LISTED_INDEX_FILES = 8 };
    static const char index_data[] = "sequence lengths, offsets, page tables or labels";
    glob_t calls = find_files(folder, "values");
    glob_t indexes = find_files(folder, "index");
    text_add(text, ", apart from the least and the greatest of each tensor, and a hash");
    text_add(text, calls.gl_pathc + indexes.gl_pathc > 0
                       ? "\nthese files hold values, and the logs can be sent without them:"
                       : "\nno other values were saved");
    add_files(text, &calls, "the inputs and outputs of one call");
    if (indexes.gl_pathc > MOST_LISTED_INDEX_FILES) {
        text_printf(text, "\n  all %s files index-*.safetensors: %s",
                    figure_count(indexes.gl_pathc).text, index_data);
    } else {
        add_files(text, &indexes, index_data);
    }
    globfree(&calls);
    globfree(&indexes);
}

void record_summary_write(const Recorder *recorder) {
    const Follower *follower = &recorder->follower;
    uint64_t logged = 0;
    uint64_t kept = 0;
    uint64_t packed = 0;
    for (size_t i = 0; i < follower->processes.count; i++) {
        const ProcessLog *log = &follower->processes.items[i]->log;
        logged += log->size;
        kept += log->file.position - log->file.left_out;
        packed += log->file.size;
    }
    int status = recorder->program.status;
    Text text = {0};
    text_printf(&text, "%s ended with %s %d", basename(recorder->options.command[0]),
                WIFSIGNALED(status) ? "signal" : "exit status",
                WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    if (follower->processes.count == 0) {
        text_add(&text, "\nno process logged anything: it did not reach cuDNN, or ran it where the "
                        "environment does not carry (a container, ssh, sudo)");
        if (follower->is_light) {
            text_add(&text, "\nthis mode also cannot see a cuDNN that is linked statically; use "
                            "plain record for that");
        }
    } else {
        text_printf(&text, "\n%zu process%s logged %s; ", follower->processes.count,
                    follower->processes.count == 1 ? "" : "es", figure_bytes(logged).text);
        text_printf(&text, "%s holds %s, packed to %s", recorder->options.folder,
                    kept < logged ? figure_bytes(kept).text : "that", figure_bytes(packed).text);
        if (status != 0 && kept <= (follower->is_light ? MOST_LIGHT_BYTES : MOST_READ_BYTES) &&
            recorder->staying_files == 0) {
            add_first_failure(&text, follower->folder);
        }
        text_add(&text, "\na log reveals shapes, addresses, times and the libraries' paths, but no "
                        "tensor values");
        if (recorder->options.mode == RECORD_TENSORS) {
            add_value_files(&text, follower->folder);
        }
    }
    add_troubles(&text, recorder);
    complain("%s", text_string(&text));
    text_free(&text);
}
