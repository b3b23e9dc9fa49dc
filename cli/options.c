#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>

enum {
    FOR_ALL = FOR_SUMMARY | FOR_DUMP | FOR_DIFF | FOR_REPLAY | FOR_REDUCE | FOR_EXPORT,
    FOR_GPU = FOR_REPLAY | FOR_REDUCE,
    DEFAULT_TIME_LIMIT = 120
};

typedef enum {
    OPTION_TO,
    OPTION_OUTPUT,
    OPTION_SHAPES,
    OPTION_JSON,
    OPTION_HTML,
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
    OPTION_FILL,
    OPTION_SCALE,
    OPTION_SEED,
    OPTION_REPEAT,
    OPTION_UNIQUE,
    OPTION_BENCH,
    OPTION_SWEEP,
    OPTION_CALLS,
    OPTION_LAST,
    OPTION_MATCH,
    OPTION_PROCESS,
    OPTION_THREAD,
    OPTION_HELP,
    OPTION_COUNT,
} OptionId;

static const struct {
    const char *name, *value;
    unsigned commands;
    const char *help;
} options[OPTION_COUNT] = {
    [OPTION_TO] = {"to", "FORMAT", FOR_EXPORT, "c, html, dot, trace or csv"},
    [OPTION_OUTPUT] = {"output", "FILE", FOR_EXPORT | FOR_REDUCE,
                       "Write to this file; -o for short"},
    [OPTION_SHAPES] = {"shapes", NULL, FOR_REDUCE, "Also shrink batch, channels and spatial sizes"},
    [OPTION_JSON] = {"json", NULL, FOR_ALL & ~FOR_EXPORT, "Write JSON instead of text"},
    [OPTION_HTML] = {"html", NULL, FOR_DIFF, "Write one self-contained page instead of text"},
    [OPTION_RAW] = {"raw", NULL, FOR_DUMP,
                    "Write a cuDNN log of the calls and those that they depend on"},
    [OPTION_ALL] = {"all", NULL, FOR_SUMMARY | FOR_DIFF | FOR_REPLAY | FOR_EXPORT,
                    "Leave nothing out: long lists, knobs, a program's set-up calls"},
    [OPTION_DRY_RUN] = {"dry-run", NULL, FOR_REPLAY, "Print the plan and its memory; needs no GPU"},
    [OPTION_STRICT] = {"strict", NULL, FOR_GPU | FOR_EXPORT,
                       "Never adapt a call to this cuDNN or GPU"},
    [OPTION_CUDNN] = {"cudnn", "PATH", FOR_GPU,
                      "Use this library, folder or Python environment; several are compared"},
    [OPTION_DEVICE] = {"device", "N", FOR_GPU, "Use this GPU (default 0)"},
    [OPTION_TIMEOUT] = {"timeout", "SECONDS", FOR_GPU, "The limit for one call (default 120)"},
    [OPTION_KERNELS] = {"kernels", "FILE", FOR_REPLAY, "List the kernels that cuDNN launches"},
    [OPTION_RELOG] = {"relog", "FILE", FOR_REPLAY, "Keep cuDNN's own log of the replay"},
    [OPTION_VERIFY_LOG] = {"verify-log", NULL, FOR_REPLAY,
                           "Compare each reissued call with the original"},
    [OPTION_FREE_MEMORY] = {"free-memory", "SIZE", FOR_GPU | FOR_EXPORT,
                            "Leave cuDNN this much device memory, as in 64M; or \"search\""},
    [OPTION_FREE_MEMORY_FROM] = {"free-memory-from", "CALL", FOR_GPU | FOR_EXPORT,
                                 "Do so from this call on"},
    [OPTION_CHECK] = {"check", NULL, FOR_GPU,
                      "Look for stray writes, NaN, varying and wrong results"},
    [OPTION_FILL] = {"fill", "KIND", FOR_GPU, "The data: normal, uniform, ones or zeros"},
    [OPTION_SCALE] = {"scale", "X", FOR_GPU, "Multiply the data by this"},
    [OPTION_SEED] = {"seed", "N", FOR_GPU, "Other random data (default 0)"},
    [OPTION_REPEAT] = {"repeat", "N", FOR_GPU, "Make each computing call N times"},
    [OPTION_UNIQUE] = {"unique", NULL, FOR_REPLAY, "Run each distinct operation once"},
    [OPTION_BENCH] = {"bench", NULL, FOR_REPLAY, "Time each distinct operation"},
    [OPTION_SWEEP] = {"sweep", NULL, FOR_REPLAY, "Try every algorithm or engine for each"},
    [OPTION_CALLS] = {"calls", "RANGES", FOR_ALL, "Only these call numbers, as in 120-180,200"},
    [OPTION_LAST] = {"last", "N", FOR_ALL, "Only the last N computing calls"},
    [OPTION_MATCH] = {"match", "REGEX", FOR_ALL, "Only calls whose `dump` line matches"},
    [OPTION_PROCESS] = {"process", "PID", FOR_ALL, "Only this process"},
    [OPTION_THREAD] = {"thread", "TID", FOR_ALL, "Only this thread"},
    [OPTION_HELP] = {"help", NULL, FOR_ALL, "Show this help"},
};

static bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                         Error *error) {
    Slice digits = slice_of(text);
    return (slice_take_unsigned(&digits, number) && digits.size == 0 && *number >= least &&
            *number <= most) ||
           FAIL(error, "\"%s\" is not a whole number from %d up", text, (int)least);
}

static bool apply_selection(OptionId id, const char *value, Selection *selection, Error *error) {
    uint64_t number = 0;
    if (id == OPTION_CALLS) {
        return selection_set_calls(selection, value, error);
    }
    if (id == OPTION_MATCH) {
        return selection_set_match(selection, value, error);
    }
    if (!parse_number(value, id == OPTION_LAST, UINT64_MAX, &number, error)) {
        return false;
    }
    if (id == OPTION_LAST) {
        selection_set_last(selection, number);
    } else if (id == OPTION_PROCESS) {
        selection_set_process(selection, number);
    } else {
        selection_set_thread(selection, number);
    }
    return true;
}

// "64M", "1.5GiB": the units are powers of 1024.
static bool parse_size(const char *text, uint64_t *bytes, Error *error) {
    static const char units[] = "KMGT";
    size_t digits = strspn(text, "0123456789.");
    const char *suffix = text + digits;
    const char *unit = *suffix != '\0' ? strchr(units, toupper((unsigned char)*suffix)) : NULL;
    suffix += unit != NULL;
    double size = -1;
    bool valid = slice_to_double((Slice){text, digits}, &size) &&
                 (*suffix == '\0' || strcasecmp(suffix, "B") == 0 ||
                  (unit != NULL && strcasecmp(suffix, "iB") == 0));
    size = ldexp(size, unit != NULL ? 10 * (int)(unit - units + 1) : 0);
    *bytes = valid && size < 0x1p60 ? (uint64_t)size : 0;
    return (valid && size < 0x1p60) ||
           FAIL(error, "\"%s\" is neither a size such as 0, 64M or 1.5G, nor \"search\"", text);
}

static bool parse_distribution(const char *text, Distribution *distribution, Error *error) {
    static const char *const names[] = {[VALUES_NORMAL] = "normal",
                                        [VALUES_UNIFORM] = "uniform",
                                        [VALUES_ONES] = "ones",
                                        [VALUES_ZEROS] = "zeros"};
    for (*distribution = VALUES_NORMAL; *distribution < COUNT_OF(names); ++*distribution) {
        if (strcmp(text, names[*distribution]) == 0) {
            return true;
        }
    }
    return FAIL(error, "\"%s\" is not normal, uniform, ones or zeros", text);
}

static bool apply_hunting(OptionId id, const char *value, Arguments *arguments, Error *error) {
    ReplayOptions *replay = &arguments->replay;
    switch (id) {
    case OPTION_FREE_MEMORY:
        replay->limits_memory = true;
        arguments->seeks_threshold = strcmp(value, "search") == 0;
        return arguments->seeks_threshold || parse_size(value, &replay->free_memory, error);
    case OPTION_FREE_MEMORY_FROM:
        return parse_number(value, 1, UINT64_MAX, &arguments->limit_from_call, error);
    case OPTION_CHECK:
        return replay->check = true;
    case OPTION_FILL:
        return parse_distribution(value, &replay->values.distribution, error);
    case OPTION_SCALE:
        return (slice_to_double(slice_of(value), &replay->values.scale) &&
                isfinite(replay->values.scale)) ||
               FAIL(error, "\"%s\" is not a finite number", value);
    case OPTION_SEED:
        return parse_number(value, 0, UINT64_MAX, &replay->values.seed, error);
    case OPTION_REPEAT:
        return parse_number(value, 1, INT64_MAX, &replay->repeat, error);
    case OPTION_UNIQUE:
        return arguments->unique = true;
    case OPTION_BENCH:
        return arguments->unique = replay->bench = true;
    case OPTION_SWEEP:
        return arguments->unique = replay->sweep = true;
    default:
        return apply_selection(id, value, arguments->selection, error);
    }
}

static bool apply(OptionId id, const char *value, Arguments *arguments, Error *error) {
    ReplayOptions *replay = &arguments->replay;
    uint64_t device = 0;
    switch (id) {
    case OPTION_JSON:
        return arguments->json = true;
    case OPTION_HTML:
        return arguments->html = true;
    case OPTION_RAW:
        return arguments->raw = true;
    case OPTION_SHAPES:
        return arguments->shapes = true;
    case OPTION_TO:
        arguments->format = value;
        return true;
    case OPTION_OUTPUT:
        arguments->output_path = value;
        return true;
    case OPTION_ALL:
        return arguments->all = true;
    case OPTION_DRY_RUN:
        return arguments->dry_run = true;
    case OPTION_STRICT:
        return replay->strict = true;
    case OPTION_VERIFY_LOG:
        return replay->verify = true;
    case OPTION_HELP:
        return arguments->help = true;
    case OPTION_CUDNN:
        VECTOR_PUSH(&arguments->libraries, value);
        return true;
    case OPTION_KERNELS:
        arguments->kernels_path = value;
        return replay->list_kernels = true;
    case OPTION_RELOG:
        arguments->relog_path = value;
        return true;
    case OPTION_DEVICE:
        if (!parse_number(value, 0, INT_MAX, &device, error)) {
            return false;
        }
        replay->device = (int)device;
        return true;
    case OPTION_TIMEOUT:
        return (slice_to_double(slice_of(value), &replay->time_limit) && replay->time_limit > 0) ||
               FAIL(error, "\"%s\" is not a number of seconds above 0", value);
    default:
        return apply_hunting(id, value, arguments, error);
    }
}

// getopt_long also takes abbreviations, which a new option could later make ambiguous.
static bool is_spelled_out(const char *word, OptionId id) {
    Slice rest = slice_of(word);
    return slice_take(&rest, "--") && slice_take(&rest, options[id].name) &&
           (rest.size == 0 || rest.data[0] == '=');
}

// What getopt_long returns.
enum { FIRST_ID = 256, POSITIONAL = 1 };

static OptionId id_of(int found) {
    return found == 'h' ? OPTION_HELP : found == 'o' ? OPTION_OUTPUT : (OptionId)(found - FIRST_ID);
}

bool arguments_parse(const Command *command, int count, char **words, Arguments *arguments,
                     Error *error) {

    *arguments = (Arguments){
        .selection = selection_new(),
        .replay = {.time_limit = DEFAULT_TIME_LIMIT, .relog = -1, .values.scale = 1, .repeat = 1}};
    struct option table[OPTION_COUNT + 1] = {0};
    size_t used = 0;
    for (int id = 0; id < OPTION_COUNT; id++) {
        if (options[id].commands & command->bit) {
            int takes = options[id].value != NULL ? required_argument : no_argument;
            table[used++] = (struct option){options[id].name, takes, NULL, FIRST_ID + id};
        }
    }
    const char *letters = options[OPTION_OUTPUT].commands & command->bit ? "-:ho:" : "-:h";
    opterr = 0;
    for (;;) {
        const char *word = optind < count ? words[optind] : "";
        int found = getopt_long(count, words, letters, table, NULL);
        OptionId id = id_of(found);
        if (found == -1) {
            break;
        }
        if (found == POSITIONAL) {
            VECTOR_PUSH(&arguments->logs, optarg);
        } else if (found == ':') {
            return FAIL(error, "%s needs a value", word);
        } else if (found == '?' || (found >= FIRST_ID && !is_spelled_out(word, id))) {
            return FAIL(error, "%s has no option %s", command->name, word);
        } else if (!apply(id, optarg, arguments, error)) {
            return FAIL(error, "--%s: %s", options[id].name, error->message);
        }
    }
    while (optind < count) {
        VECTOR_PUSH(&arguments->logs, words[optind++]);
    }
    if (arguments->limit_from_call != 0 && !arguments->replay.limits_memory) {
        return FAIL(error, "--free-memory-from needs --free-memory");
    }
    return arguments->help || arguments->logs.count > 0 ||
           FAIL(error, "%s needs a log: a file, a folder, or - for the standard input",
                command->name);
}

void arguments_free(Arguments *arguments) {
    VECTOR_FREE(&arguments->logs);
    VECTOR_FREE(&arguments->libraries);
    selection_free(arguments->selection);
}

void options_write_help(FILE *out, const Command *command) {
    fprintf(out, "Usage: cudnnlog %s [OPTION]... LOG...\n\n%s.\n\nOptions:\n", command->name,
            command->purpose);
    for (int id = 0; id < OPTION_COUNT; id++) {
        if (options[id].commands & command->bit) {
            char usage[40];
            snprintf(usage, sizeof usage, "--%s %s", options[id].name,
                     options[id].value != NULL ? options[id].value : "");
            fprintf(out, "  %-23s %s\n", usage, options[id].help);
        }
    }
    fprintf(out, "\nExamples:\n%s", command->examples);
}
