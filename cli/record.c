#include "cli/command.h"
#include "cli/record_summary.h"

static void warn_of_limits(const Recorder *recorder) {
    if (!recorder->follower.can_punch) {
        complain("the file system of %s cannot punch holes, so each log lies there unpacked until "
                 "the program ends%s",
                 recorder->options.folder,
                 recorder->options.keep > 0
                     ? ", and --keep does not bound that; a folder on a local disk would"
                     : "");
    }
    if (program_file_size_limit() > 0) {
        complain("files are limited to %s (ulimit -f); a log ends there, and the program goes on",
                 figure_bytes(program_file_size_limit()).text);
    }
}

static ExitCode run(const Arguments *arguments) {
    if (arguments->output_path == NULL || arguments->output_path[0] == '\0') {
        complain("record needs -o DIR, the folder for the logs");
        return (ExitCode)RECORDER_FAILED;
    }
    RecordOptions options = arguments->record;
    if (options.mode != RECORD_TENSORS && (options.save != NULL || options.values_limit > 0)) {
        complain("%s needs --tensors, without which no values are saved",
                 options.save != NULL ? "--save" : "--values-limit");
        return (ExitCode)RECORDER_FAILED;
    }
    options.folder = arguments->output_path;
    options.values_limit = options.values_limit > 0 ? options.values_limit : DEFAULT_VALUES_LIMIT;
    static Recorder recorder;
    recorder = (Recorder){.options = options};
    Error error;
    int failure = RECORDER_FAILED;
    if (recorder_prepare(&recorder, &error)) {
        warn_of_limits(&recorder);
        failure = recorder_run(&recorder, &error);
    }
    if (failure != 0) {
        complain("%s", error.message);
    } else {
        record_summary_write(&recorder);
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
                "  cudnnlog record -o logs --light --keep 100M -- torchrun train.py\n"
                "  cudnnlog record -o logs --tensors -- python train.py\n",
    .run = run,
};
