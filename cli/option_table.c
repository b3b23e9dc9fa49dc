#include "cli/option_table.h"

#include "replay/data/data_sets.h"

#define DATA_SET_NAME(constant, name, description) " " name

enum {
    FOR_READING = FOR_SUMMARY | FOR_DUMP | FOR_DIFF | FOR_REPLAY | FOR_REDUCE | FOR_EXPORT,
    FOR_GPU = FOR_REPLAY | FOR_REDUCE,
};

const Option option_table[OPTION_COUNT] = {
    [OPTION_TO] = {"to", "FORMAT", FOR_EXPORT, .help = "c, html, dot, trace or csv",
                   "c html dot trace csv"},
    [OPTION_OUTPUT] = {"output", "FILE", FOR_EXPORT | FOR_REDUCE, .help = "Write to this file",
                       .letter = 'o'},
    [OPTION_FOLDER] = {"output", "DIR", FOR_RECORD, .help = "Keep the logs in this folder",
                       .letter = 'o'},
    [OPTION_KEEP] = {"keep", "SIZE", FOR_RECORD,
                     .help =
                         "Keep only the start and this much of the end of each log, as in 100M"},
    [OPTION_SHAPES] = {"shapes", NULL, FOR_REDUCE,
                       .help = "Also shrink batch, channels and spatial sizes"},
    [OPTION_JSON] = {"json", NULL, FOR_READING & ~FOR_EXPORT, .help = "Write JSON instead of text"},
    [OPTION_HTML] = {"html", NULL, FOR_DIFF,
                     .help = "Write one self-contained page instead of text"},
    [OPTION_RAW] = {"raw", NULL, FOR_DUMP,
                    .help = "Write a cuDNN log of the calls and those that they depend on"},
    [OPTION_ALL] = {"all", NULL, FOR_SUMMARY | FOR_DIFF | FOR_REPLAY | FOR_EXPORT,
                    .help = "Leave nothing out: long lists, knobs, a program's set-up calls"},
    [OPTION_DRY_RUN] = {"dry-run", NULL, FOR_REPLAY,
                        .help = "Print the plan and its memory; needs no GPU"},
    [OPTION_STRICT] = {"strict", NULL, FOR_GPU | FOR_EXPORT,
                       .help = "Never adapt a call to this cuDNN or GPU"},
    [OPTION_CUDNN] = {"cudnn", "PATH", FOR_GPU,
                      .help =
                          "Use this library, folder or Python environment; several are compared"},
    [OPTION_DEVICE] = {"device", "N", FOR_GPU, .help = "Use this GPU (default 0)"},
    [OPTION_TIMEOUT] = {"timeout", "SECONDS", FOR_GPU,
                        .help = "The limit for one call (default 120)"},
    [OPTION_KERNELS] = {"kernels", "FILE", FOR_REPLAY,
                        .help = "List the kernels that cuDNN launches"},
    [OPTION_RELOG] = {"relog", "FILE", FOR_REPLAY, .help = "Keep cuDNN's own log of the replay"},
    [OPTION_VERIFY_LOG] = {"verify-log", NULL, FOR_REPLAY,
                           .help = "Compare each reissued call with the original"},
    [OPTION_FREE_MEMORY] = {"free-memory", "SIZE", FOR_GPU | FOR_EXPORT,
                            .help = "Leave cuDNN this much device memory, as in 64M; or \"search\"",
                            "search"},
    [OPTION_FREE_MEMORY_FROM] = {"free-memory-from", "CALL", FOR_GPU | FOR_EXPORT,
                                 .help = "Do so from this call on"},
    [OPTION_CHECK] = {"check", NULL, FOR_GPU | FOR_EXPORT,
                      .help = "Look for stray writes, NaN, varying and wrong results"},
    [OPTION_STRESS] = {"stress", NULL, FOR_GPU,
                       .help = "Check each distinct operation on hard but valid data"},
    [OPTION_FILL] = {"fill", "KIND", FOR_GPU | FOR_EXPORT,
                     .help = "The data: normal, uniform, ones, zeros or a name from --stress",
                     "normal uniform ones zeros" DATA_SET_LIST(DATA_SET_NAME)},
    [OPTION_SCALE] = {"scale", "X", FOR_GPU | FOR_EXPORT, .help = "Multiply the data by this"},
    [OPTION_SEED] = {"seed", "N", FOR_GPU | FOR_EXPORT, .help = "Other random data (default 0)"},
    [OPTION_REPEAT] = {"repeat", "N", FOR_GPU, .help = "Make each computing call N times"},
    [OPTION_UNIQUE] = {"unique", NULL, FOR_REPLAY, .help = "Run each distinct operation once"},
    [OPTION_BENCH] = {"bench", NULL, FOR_REPLAY, .help = "Time each distinct operation"},
    [OPTION_SWEEP] = {"sweep", NULL, FOR_REPLAY, .help = "Try every algorithm or engine for each"},
    [OPTION_CALLS] = {"calls", "RANGES", FOR_READING,
                      .help = "Only these call numbers, as in 120-180,200"},
    [OPTION_LAST] = {"last", "N", FOR_READING, .help = "Only the last N computing calls"},
    [OPTION_MATCH] = {"match", "REGEX", FOR_READING,
                      .help = "Only calls whose line in dump matches"},
    [OPTION_PROCESS] = {"process", "PID", FOR_READING, .help = "Only this process"},
    [OPTION_THREAD] = {"thread", "TID", FOR_READING, .help = "Only this thread"},
    [OPTION_HELP] = {"help", NULL, FOR_READING | FOR_RECORD, .help = "Show this help",
                     .letter = 'h'},
};

const Option program_options[] = {
    {"help", .help = "List the commands", .letter = 'h'},
    {"version", .help = "Show the version, and the cuDNN and driver that a replay would use"},
    {"manual", .help = "Write the man page"},
    {"completion", "SHELL", .help = "Write the completion script for bash or zsh", "bash zsh"},
    {0},
};
