#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>

#include "cli/command_table.h"
#include "cli/option_table.h"
#include "cli/suggestion.h"

enum { DEFAULT_TIME_LIMIT = 120, SMALLEST_RECORD_SIZE = 1024 };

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
    if (id == OPTION_KIND) {
        return selection_set_kinds(selection, value, error);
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
static bool parse_size(const char *text, uint64_t *bytes) {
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
    return valid && size < 0x1p60;
}

static bool parse_fill(const char *name, ReplayOptions *replay, Error *error) {
    replay->data = DATA_MILD;
    replay->values.distribution = VALUES_DEFAULT;
    if (distribution_find(name, &replay->values.distribution) ||
        data_set_find(name, &replay->data)) {
        return true;
    }
    error_format(
        error,
        "\"%s\" is not normal, uniform, ones or zeros, nor one of the stress data sets:", name);
    for (DataSet set = DATA_MILD + 1; set < DATA_SETS; set++) {
        error_format(error, "%s %s", error->message, data_set_name(set));
    }
    return false;
}

static bool apply_check_options(OptionId id, const char *value, Arguments *arguments,
                                Error *error) {
    ReplayOptions *replay = &arguments->replay;
    switch (id) {
    case OPTION_FREE_MEMORY:
        replay->limits_memory = true;
        arguments->seeks_threshold = strcmp(value, "search") == 0;
        return arguments->seeks_threshold || parse_size(value, &replay->free_memory) ||
               FAIL(error, "\"%s\" is neither a size such as 0, 64M or 1.5G, nor \"search\"",
                    value);
    case OPTION_FREE_MEMORY_FROM:
        return parse_number(value, 1, UINT64_MAX, &arguments->limit_from_call, error);
    case OPTION_CHECK:
        return replay->check = true;
    case OPTION_STRESS:
        return arguments->unique = replay->check = replay->stress = true;
    case OPTION_FILL:
        return parse_fill(value, replay, error);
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
    case OPTION_ERRATA:
        arguments->errata_path = value;
        return arguments->unique = replay->sweep = replay->check = true;
    case OPTION_SWEEP:
        return arguments->unique = replay->sweep = true;
    default:
        return apply_selection(id, value, arguments->selection, error);
    }
}

static bool parse_record_size(const char *value, uint64_t *size, Error *error) {
    return (parse_size(value, size) && *size >= SMALLEST_RECORD_SIZE) ||
           FAIL(error, "\"%s\" is not a size from 1K up, such as 100M or 1.5G", value);
}

static bool apply(OptionId id, const char *value, Arguments *arguments, Error *error) {
    ReplayOptions *replay = &arguments->replay;
    uint64_t device = 0;
    switch (id) {
    case OPTION_JSON:
        return arguments->json = true;
    case OPTION_HTML:
        return arguments->html = true;
    case OPTION_BRIEF:
        return arguments->brief = true;
    case OPTION_INDENT:
        return arguments->indent = true;
    case OPTION_RAW:
        return arguments->raw = true;
    case OPTION_SHAPES:
        return arguments->shapes = true;
    case OPTION_TO:
        arguments->format = value;
        return true;
    case OPTION_KEEP:
        return parse_record_size(value, &arguments->record.keep, error);
    case OPTION_VALUES_LIMIT:
        return parse_record_size(value, &arguments->record.values_limit, error);
    case OPTION_LIGHT:
    case OPTION_TENSORS:
        arguments->record.mode = id == OPTION_TENSORS || arguments->record.mode == RECORD_TENSORS
                                     ? RECORD_TENSORS
                                     : RECORD_LIGHT;
        return true;
    case OPTION_SAVE:
        arguments->record.save = value;
        return true;
    case OPTION_FOLDER:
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
        return apply_check_options(id, value, arguments, error);
    }
}

// getopt_long also takes abbreviations, which a new option could later make ambiguous.
static bool is_spelled_out(const char *word, const Option *option) {
    Slice rest = slice_of(word);
    return !slice_take(&rest, "--") ||
           (slice_take(&rest, option->name) && (rest.size == 0 || rest.data[0] == '='));
}

static bool refuse_option(const Command *command, const char *word, Error *error) {
    Suggestion suggestion = {
        .typed = slice_without_prefix(slice_without_prefix(slice_of(word), "-"), "-")};
    Slice rest = suggestion.typed;
    slice_take_until(&rest, "=", &suggestion.typed);
    Text others = {0};
    FOR_EACH_COMMAND (other) {
        FOR_EACH_OPTION (option, other) {
            if (other == command) {
                suggestion_offer(&suggestion, option->name);
            } else if (slice_is(suggestion.typed, option->name)) {
                text_separate(&others, ", ");
                text_add(&others, other->name);
            }
        }
    }
    error_format(error, "%s has no option %s", command->name, word);
    if (suggestion.best != NULL && (others.size == 0 || suggestion.distance == 0)) {
        error_format(error, "%s; did you mean --%s?", error->message, suggestion.best);
    } else if (others.size > 0) {
        error_format(error, "%s; it is for %s", error->message, text_string(&others));
    }
    text_free(&others);
    return false;
}

// What getopt_long returns.
enum { FIRST_ID = 256, POSITIONAL = 1 };

static const Option *option_found(const Command *command, int found) {
    FOR_EACH_OPTION (option, command) {
        if (found == option->letter || found == FIRST_ID + (option - option_table)) {
            return option;
        }
    }
    return NULL;
}

// The options of a program that is to be recorded are not ours, so its name ends them.
static void describe_options(const Command *command, struct option *table, char *letters) {
    letters = stpcpy(letters, command->bit == FOR_RECORD ? "+:" : "-:");
    FOR_EACH_OPTION (option, command) {
        *table++ =
            (struct option){option->name, option->value != NULL ? required_argument : no_argument,
                            NULL, FIRST_ID + (int)(option - option_table)};
        if (option->letter != '\0') {
            *letters++ = option->letter;
            letters = stpcpy(letters, option->value != NULL ? ":" : "");
        }
    }
}

static bool check_whole(const Command *command, const Arguments *arguments, Error *error) {
    if (arguments->limit_from_call != 0 && !arguments->replay.limits_memory) {
        return FAIL(error, "--free-memory-from needs --free-memory");
    }
    if (arguments->replay.stress && arguments->replay.data != DATA_MILD) {
        return FAIL(error,
                    "--stress tries every data set; for one of them, use --check with --fill");
    }
    return arguments->help || arguments->logs.count > 0 ||
           FAIL(error, "%s needs %s", command->name,
                command->bit == FOR_RECORD
                    ? "a command to run"
                    : "a log: a file, a folder, or - for the standard input");
}

static void add_to_origin(Text *origin, const Option *option, const char *value) {
    if (option->value == NULL) {
        text_printf(origin, " --%s", option->name);
    } else if (!slice_is_any(slice_of(option->value), "FILE|DIR|PATH")) {
        text_printf(origin, " --%s %s", option->name, value);
    }
}

bool arguments_parse(const Command *command, int count, char **words, Arguments *arguments,
                     Error *error) {
    *arguments = (Arguments){
        .selection = selection_new(),
        .replay = {.time_limit = DEFAULT_TIME_LIMIT, .relog = -1, .values.scale = 1, .repeat = 1}};
    struct option table[OPTION_COUNT + 1] = {0};
    char letters[2 * OPTION_COUNT];
    describe_options(command, table, letters);
    text_printf(&arguments->origin, "Written by cudnnlog " CUDNNLOG_VERSION ": %s", command->name);
    opterr = 0;
    for (;;) {
        const char *word = optind < count ? words[optind] : "";
        int found = getopt_long(count, words, letters, table, NULL);
        const Option *option = option_found(command, found);
        if (found == -1) {
            break;
        }
        if (found == POSITIONAL) {
            VECTOR_PUSH(&arguments->logs, optarg);
        } else if (found == ':') {
            return FAIL(error, "%s needs a value", word);
        } else if (option == NULL || !is_spelled_out(word, option)) {
            return refuse_option(command, word, error);
        } else if (!apply((OptionId)(option - option_table), optarg, arguments, error)) {
            return FAIL(error, "--%s: %s", option->name, error->message);
        } else {
            add_to_origin(&arguments->origin, option, optarg);
        }
    }
    arguments->record.command = words + optind;
    while (optind < count) {
        VECTOR_PUSH(&arguments->logs, words[optind++]);
    }
    return check_whole(command, arguments, error);
}

void arguments_free(Arguments *arguments) {
    VECTOR_FREE(&arguments->logs);
    VECTOR_FREE(&arguments->libraries);
    text_free(&arguments->origin);
    selection_free(arguments->selection);
}
