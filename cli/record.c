#include <sys/wait.h>

#include "cli/command.h"
#include "record/recorder.h"

// Looking for the failure takes about a second for this much.
enum { MOST_READ_BYTES = 512 * 1024 * 1024 };

static void warn_of_limits(const Recorder *recorder) {
    if (!recorder->follower.can_punch) {
        complain("the file system of %s cannot punch holes, so each log lies there unpacked until "
                 "the program ends%s",
                 recorder->folder,
                 recorder->keep > 0
                     ? ", and --keep does not bound that; a folder on a local disk would"
                     : "");
    }
    if (program_file_size_limit() > 0) {
        complain("files are limited to %s (ulimit -f); a log ends there, and the program goes on",
                 figure_bytes(program_file_size_limit()).text);
    }
}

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

static void write_summary(const Recorder *recorder) {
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
    text_printf(&text, "%s ended with %s %d", basename(recorder->command[0]),
                WIFSIGNALED(status) ? "signal" : "exit status",
                WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    if (follower->processes.count == 0) {
        text_add(&text, "\nno process logged anything: it did not reach cuDNN, or ran it where the "
                        "environment does not carry (a container, ssh, sudo)");
    } else {
        text_printf(&text, "\n%zu process%s logged %s; ", follower->processes.count,
                    follower->processes.count == 1 ? "" : "es", figure_bytes(logged).text);
        text_printf(&text, "%s holds %s, packed to %s", recorder->folder,
                    kept < logged ? figure_bytes(kept).text : "that", figure_bytes(packed).text);
        if (status != 0 && kept <= MOST_READ_BYTES && recorder->staying_files == 0) {
            add_first_failure(&text, follower->folder);
        }
        text_add(&text, "\na log reveals shapes, addresses, times and the libraries' paths, but no "
                        "tensor values");
    }
    add_troubles(&text, recorder);
    complain("%s", text_string(&text));
    text_free(&text);
}

static ExitCode run(const Arguments *arguments) {
    if (arguments->output_path == NULL || arguments->output_path[0] == '\0') {
        complain("record needs -o DIR, the folder for the logs");
        return (ExitCode)RECORDER_FAILED;
    }
    static Recorder recorder;
    recorder = (Recorder){arguments->output_path, arguments->keep, .command = arguments->program};
    Error error;
    int failure = RECORDER_FAILED;
    if (recorder_prepare(&recorder, &error)) {
        warn_of_limits(&recorder);
        failure = recorder_run(&recorder, &error);
    }
    if (failure != 0) {
        complain("%s", error.message);
    } else {
        write_summary(&recorder);
    }
    recorder_free(&recorder);
    return (ExitCode)(failure != 0 ? failure : program_imitate_end(&recorder.program));
}

const Command command_record = {
    .name = "record",
    .bit = FOR_RECORD,
    .usage = "-o DIR -- COMMAND...",
    .purpose = "Run a program with cuDNN's logging on, and keep each process's log packed",
    .examples = "  cudnnlog record -o logs -- python train.py\n"
                "  cudnnlog record -o logs --keep 100M -- torchrun --nproc-per-node 8 train.py\n",
    .run = run,
};
