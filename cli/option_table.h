// The one table of options, which parsing, help, the man page and completion all read.
#pragma once

#include "cli/command.h"

typedef enum {
    OPTION_TO,
    OPTION_OUTPUT,
    OPTION_FOLDER,
    OPTION_KEEP,
    OPTION_LIGHT,
    OPTION_TENSORS,
    OPTION_SAVE,
    OPTION_VALUES_LIMIT,
    OPTION_SHAPES,
    OPTION_JSON,
    OPTION_HTML,
    OPTION_BRIEF,
    OPTION_INDENT,
    OPTION_RAW,
    OPTION_ALL,
    OPTION_DRY_RUN,
    OPTION_STRICT,
    OPTION_CUDNN,
    OPTION_DEVICE,
    OPTION_TIMEOUT,
    OPTION_KERNELS,
    OPTION_RELOG,
    OPTION_VERIFY_LOG,
    OPTION_FREE_MEMORY,
    OPTION_FREE_MEMORY_FROM,
    OPTION_CHECK,
    OPTION_STRESS,
    OPTION_FILL,
    OPTION_SCALE,
    OPTION_SEED,
    OPTION_REPEAT,
    OPTION_UNIQUE,
    OPTION_BENCH,
    OPTION_SWEEP,
    OPTION_ERRATA,
    OPTION_CALLS,
    OPTION_KIND,
    OPTION_LAST,
    OPTION_MATCH,
    OPTION_PROCESS,
    OPTION_THREAD,
    OPTION_HELP,
    OPTION_COUNT,
} OptionId;

typedef struct {
    const char *name, *value; // the second is NULL if it takes none
    unsigned commands;
    char letter; // of its short form; or 0
    const char *help;
    const char *choices; // with spaces between them; or NULL
} Option;

extern const Option option_table[OPTION_COUNT];
// Those that stand in place of a command. The last has no name.
extern const Option program_options[];

#define FOR_EACH_OPTION(option, command)                                                           \
    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++)      \
        if (option->commands & (command)->bit)
