#include "model/job/selection.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <inttypes.h>
#include <pcre2.h>

#include "base/last_items.h"
#include "model/calls/call_text.h"

typedef struct {
    uint64_t first, last;
} Range;

struct Selection {
    VECTOR(Range) ranges;
    bool by_process, by_thread;
    uint64_t process, thread;
    pcre2_code *pattern;
    pcre2_match_data *match;
    Text line;
    Arena scratch;
    uint64_t last; // 0 for no limit

    VECTOR(Slice) kinds;

    // What the logs have, for the message about an empty selection.
    bool has_admitted, has_seen_computing, has_seen_process, has_seen_thread;
    uint64_t highest_number;
    Text seen_kinds;

    // For --last.
    LastItems kept;
    LastItemsCursor cursor;
    uint64_t taken;
    Text packed; // a Call, and then its parts, its text and its raw text
    bool failed;
    Error error;
};

Selection *selection_new(void) {
    return memory_zeroed(1, sizeof(Selection));
}

void selection_free(Selection *selection) {
    last_items_free(&selection->kept);
    text_free(&selection->packed);
    VECTOR_FREE(&selection->ranges);
    VECTOR_FREE(&selection->kinds);
    text_free(&selection->seen_kinds);
    pcre2_match_data_free(selection->match);
    pcre2_code_free(selection->pattern);
    text_free(&selection->line);
    arena_free(&selection->scratch);
    free(selection);
}

static bool parse_range(Slice text, Range *range) {
    *range = (Range){1, UINT64_MAX};
    bool has_first = slice_take_unsigned(&text, &range->first);
    bool has_last = false;
    if (slice_take(&text, "-")) {
        has_last = slice_take_unsigned(&text, &range->last);
    } else {
        range->last = range->first;
    }
    return (has_first || has_last) && text.size == 0 && range->first > 0 &&
           range->first <= range->last;
}

bool selection_set_calls(Selection *selection, const char *ranges, Error *error) {
    Slice cursor = slice_of(ranges);
    Slice piece = cursor;
    do {
        Range range;
        slice_take_piece(&cursor, ',', &piece);
        if (!parse_range(slice_trim(piece), &range)) {
            return FAIL(error, "\"%.*s\" is no call number or range; write them as in 120-180,200",
                        SLICE_ARGS(piece));
        }
        VECTOR_PUSH(&selection->ranges, range);
    } while (cursor.size > 0);
    return true;
}

bool selection_set_match(Selection *selection, const char *pattern, Error *error) {
    pcre2_match_data_free(selection->match);
    pcre2_code_free(selection->pattern);
    selection->match = NULL;
    int code = 0;
    PCRE2_SIZE offset = 0;
    selection->pattern =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);
    if (selection->pattern == NULL) {
        PCRE2_UCHAR reason[200];
        pcre2_get_error_message(code, reason, sizeof reason);
        return FAIL(error, "%s at character %zu of \"%s\"", (char *)reason, offset + 1, pattern);
    }
    selection->match = pcre2_match_data_create(1, NULL);
    return true;
}

bool selection_set_kinds(Selection *selection, const char *kinds, Error *error) {
    Slice cursor = slice_of(kinds);
    Slice piece = cursor;
    do {
        slice_take_piece(&cursor, ',', &piece);
        if (slice_trim(piece).size == 0) {
            return FAIL(error,
                        "give kinds as summary prints them, as in attention,convolution_forward");
        }
        VECTOR_PUSH(&selection->kinds, slice_trim(piece));
    } while (cursor.size > 0);
    return true;
}

void selection_set_last(Selection *selection, uint64_t computing_calls) {
    selection->last = computing_calls;
}

void selection_set_process(Selection *selection, uint64_t process) {
    selection->by_process = true;
    selection->process = process;
}

void selection_set_thread(Selection *selection, uint64_t thread) {
    selection->by_thread = true;
    selection->thread = thread;
}

bool selection_is_everything(const Selection *selection) {
    return selection->ranges.count == 0 && !selection->by_process && !selection->by_thread &&
           selection->pattern == NULL && selection->kinds.count == 0 && selection->last == 0;
}

static bool is_in_ranges(const Selection *selection, uint64_t number) {
    for (size_t i = 0; i < selection->ranges.count; i++) {
        const Range *range = &selection->ranges.items[i];
        if (number >= range->first && number <= range->last) {
            return true;
        }
    }
    return selection->ranges.count == 0;
}

static bool matches_pattern(Selection *selection, const Call *call, bool with_file) {
    if (selection->pattern == NULL) {
        return true;
    }
    text_clear(&selection->line);
    call_format_line(&selection->line, call, with_file, &selection->scratch);
    return pcre2_match(selection->pattern, (PCRE2_SPTR)text_string(&selection->line),
                       selection->line.size, 0, 0, selection->match, NULL) >= 0;
}

// Whether `words` stands in `text` with a separator or an end on both sides.
static bool has_words(const char *text, Slice words, const char *separators) {
    for (const char *at = text; *at != '\0'; at++) {
        if ((at == text || strchr(separators, at[-1]) != NULL) &&
            strncmp(at, words.data, words.size) == 0 &&
            strchr(separators, at[words.size]) != NULL) {
            return true;
        }
    }
    return false;
}

static bool has_selected_kind(Selection *selection, const Call *call, Catalog *catalog) {
    enum { LONGEST_LIST = 600 };
    if (selection->kinds.count == 0 || !call_computes(call)) {
        return selection->kinds.count == 0;
    }
    const char *kind = catalog_operation(catalog, call)->problem.kind;
    Text *seen = &selection->seen_kinds;
    if (seen->size < LONGEST_LIST && !has_words(text_string(seen), slice_of(kind), ", ")) {
        text_separate(seen, ", ");
        text_add(seen, kind);
    }
    for (size_t i = 0; i < selection->kinds.count; i++) {
        if (has_words(kind, selection->kinds.items[i], "_")) {
            return true;
        }
    }
    return false;
}

uint64_t selection_last(const Selection *selection) {
    return selection->last;
}

bool selection_admits(Selection *selection, const Call *call, Catalog *catalog, bool with_file) {
    const LogThread *thread = call->place.thread;
    selection->highest_number = call->place.number > selection->highest_number
                                    ? call->place.number
                                    : selection->highest_number;
    selection->has_seen_computing |= call_computes(call);
    selection->has_seen_process |= thread->process->id == selection->process;
    selection->has_seen_thread |= thread->id == selection->thread;
    bool is_admitted = has_selected_kind(selection, call, catalog) &&
                       (selection->last == 0 || call_computes(call)) &&
                       (!selection->by_process || thread->process->id == selection->process) &&
                       (!selection->by_thread || thread->id == selection->thread) &&
                       is_in_ranges(selection, call->place.number) &&
                       matches_pattern(selection, call, with_file);
    selection->has_admitted |= is_admitted;
    return is_admitted;
}

static void pack_call(Text *packed, const Call *call) {
    text_clear(packed);
    text_append(packed, (Slice){(const char *)call, sizeof *call});
    text_append(packed,
                (Slice){(const char *)call->parts.items, call->parts.count * sizeof(CallPart)});
    text_append(packed, (Slice){text_string(&call->text), call->text.size + 1});
    text_append(packed, text_slice(&call->raw));
}

// The returned call points into `packed`.
static const Call *unpack_call(Text *packed) {
    Call *call = (Call *)packed->data;
    call->parts.items = (CallPart *)(call + 1);
    call->text.data = (char *)(call->parts.items + call->parts.count);
    call->raw.data = call->text.data + call->text.size + 1;
    return call;
}

bool selection_offer(Selection *selection, const Call *call, Catalog *catalog, bool with_file) {
    if (!selection_admits(selection, call, catalog, with_file)) {
        return false;
    }
    if (selection->last == 0) {
        return true;
    }
    pack_call(&selection->packed, call);
    selection->failed =
        selection->failed || !last_items_add(&selection->kept, selection->last,
                                             text_slice(&selection->packed), &selection->error);
    return false;
}

const Call *selection_take_kept(Selection *selection) {
    if (selection->failed || selection->taken == selection->kept.count) {
        return NULL;
    }
    selection->taken++;
    selection->failed = !last_items_read(&selection->kept, &selection->cursor, &selection->packed,
                                         &selection->error);
    return selection->failed ? NULL : unpack_call(&selection->packed);
}

bool selection_check(const Selection *selection, Error *error) {
    if (selection->failed) {
        *error = selection->error;
    }
    return !selection->failed;
}

bool selection_check_not_empty(const Selection *selection, Error *error) {
    if (selection->has_admitted || selection_is_everything(selection)) {
        return true;
    }
    Text why = {0};
    if (selection->by_process && !selection->has_seen_process) {
        text_printf(&why, "; the log has no process %" PRIu64, selection->process);
    } else if (selection->by_thread && !selection->has_seen_thread) {
        text_printf(&why, "; the log has no thread %" PRIu64, selection->thread);
    } else if ((selection->last > 0 || selection->kinds.count > 0) &&
               !selection->has_seen_computing) {
        text_add(&why, "; the log has no computing call");
    } else if (selection->kinds.count > 0) {
        text_printf(&why, "; the kinds in the log are %s", text_string(&selection->seen_kinds));
    } else if (selection->ranges.count > 0) {
        text_printf(&why,
                    "; the last call is number %" PRIu64
                    ", and the numbers have gaps. dump --brief lists them",
                    selection->highest_number);
    }
    error_format(error, "no call is selected%s", text_string(&why));
    text_free(&why);
    return false;
}

void selection_rewind(Selection *selection) {
    last_items_free(&selection->kept);
    selection->cursor = (LastItemsCursor){0};
    selection->taken = 0;
}
