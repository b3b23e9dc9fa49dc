#include "parser/input/light_records.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "base/light_format.h"

static void add_blank(RecordForm *form, BlankKind kind, size_t address) {
    VECTOR_PUSH(&form->blanks, ((Blank){(uint32_t)form->text.size, kind, (uint32_t)address}));
}

static void take_address(RecordForm *form, Slice *line, const AddressVector *addresses) {
    Slice rest = *line;
    Slice before;
    uint64_t address = 0;
    if (addresses == NULL || !slice_take_until(&rest, "; addr=0x", &before)) {
        return;
    }
    const char *digits = rest.data;
    bool is_whole = slice_take_hex(&rest, &address) && slice_starts_with(rest, ";");
    for (size_t i = 0; i < addresses->count && is_whole; i++) {
        if (addresses->items[i] == address) {
            text_append(&form->text, slice_between(line->data, digits));
            add_blank(form, BLANK_ADDRESS, i);
            *line = rest;
            return;
        }
    }
}

// A record that cuDNN cut can end inside these lines, and then keeps what it has.
static void take_time_or_thread(RecordForm *form, Slice *line) {
    Slice rest = *line;
    Slice passed;
    if (slice_starts_with(*line, "Time: ") && slice_ends_with(*line, " since start)")) {
        add_blank(form, BLANK_TIME, 0);
        *line = (Slice){0};
    } else if (slice_take(&rest, "Process=") && slice_take_until(&rest, "; Thread=", &passed) &&
               slice_take_until(&rest, ";", &passed)) {
        add_blank(form, BLANK_THREAD, 0);
        *line = rest;
    }
}

void record_form_add(RecordForm *form, char level, Slice record, Slice header,
                     const AddressVector *addresses) {
    Slice line = {0};
    slice_take_piece(&record, LIGHT_LINE_END, &line);
    text_printf(&form->text, "\n%c! %.*s\n", level, SLICE_ARGS(header.size > 0 ? header : line));
    while (slice_take_piece(&record, LIGHT_LINE_END, &line)) {
        text_append(&form->text, (Slice){(char[]){(char)tolower(level), '!', ' '}, 3});
        take_time_or_thread(form, &line);
        take_address(form, &line, addresses);
        size_t start = form->text.size;
        text_append(&form->text, line);
        for (char *at = form->text.data + start; at < form->text.data + form->text.size; at++) {
            if (*at == LIGHT_INNER_BREAK) {
                *at = '\n';
            }
        }
        text_add(&form->text, "\n");
    }
    text_add(&form->text, "\n");
}

static void print_time(const FormValues *values, Text *out) {
    enum { MILLION = 1000000, DAY = 86400 };
    uint64_t now = values->start + values->time;
    time_t local = (time_t)(now / MILLION) + values->utc_offset % DAY;
    struct tm parts = {0};
    gmtime_r(&local, &parts);
    uint64_t seconds = values->time / MILLION;
    text_printf(out,
                "Time: %04d-%02d-%02dT%02d:%02d:%02d.%06d (%" PRIu64 "d+%dh+%dm+%ds since start)",
                parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min,
                parts.tm_sec, (int)(now % MILLION), seconds / DAY, (int)(seconds / 3600 % 24),
                (int)(seconds / 60 % 60), (int)(seconds % 60));
}

static void print_thread(const FormValues *values, Text *out) {
    text_add(out, "Process=");
    text_add_count(out, values->process);
    text_add(out, "; Thread=");
    text_add_count(out, values->thread);
    text_add(out, ";");
}

void record_form_print(const RecordForm *form, const FormValues *values, Text *out) {
    size_t printed = 0;
    for (size_t i = 0; i < form->blanks.count; i++) {
        const Blank *blank = &form->blanks.items[i];
        text_append(out, (Slice){form->text.data + printed, blank->offset - printed});
        printed = blank->offset;
        if (blank->kind == BLANK_TIME) {
            print_time(values, out);
        } else if (blank->kind == BLANK_THREAD) {
            print_thread(values, out);
        } else {
            text_printf(out, "%" PRIx64, values->addresses->items[blank->address]);
        }
    }
    text_append(out, slice_skip(text_slice(&form->text), printed));
}

void record_form_free(RecordForm *form) {
    text_free(&form->text);
    VECTOR_FREE(&form->blanks);
}

void recorder_record_print(Slice version, Slice fields, const FormValues *values, Text *out) {
    text_add(out, "\nI! CuDNN (");
    text_append(out, version);
    text_add(out, ") function cudnnlogRecorderInternal() called:\n");
    text_append(out, fields);
    text_add(out, "i! ");
    print_time(values, out);
    text_add(out, "\ni! ");
    print_thread(values, out);
    text_add(out, " GPU=NULL; Handle=NULL; StreamId=NULL.\n\n");
}

static bool take_word(Slice *rest, Slice *word) {
    return slice_take_piece(rest, ' ', word) && word->size > 0;
}

static bool add_status(Text *fields, Slice rest) {
    Slice code = slice_of("0");
    Slice name = slice_of("CUDNN_STATUS_SUCCESS");
    if (rest.size > 0 && !(take_word(&rest, &code) && take_word(&rest, &name))) {
        return false;
    }
    text_add(fields, "i!     returned: type=cudnnStatus_t; val=");
    text_append(fields, name);
    text_add(fields, " (");
    text_append(fields, code);
    text_add(fields, ");\n");
    if (rest.size > 0) {
        text_printf(fields, "i!     freeMemory: type=size_t; val=%.*s;\n", SLICE_ARGS(rest));
    }
    return true;
}

static bool add_override(Text *fields, Slice rest) {
    Slice uid;
    Slice dims;
    if (!take_word(&rest, &uid) || !take_word(&rest, &dims)) {
        return false;
    }
    text_printf(fields,
                "i!     override: type=struct:\n"
                "i!         uid: type=int64_t; val=%.*s;\n"
                "i!         dimA: type=int64_t; val=[%.*s];\n"
                "i!         strideA: type=int64_t; val=[%.*s];\n",
                SLICE_ARGS(uid), SLICE_ARGS(dims), SLICE_ARGS(rest));
    return true;
}

static bool add_fault(Text *fields, Slice rest) {
    Slice progress;
    Slice code;
    if (!take_word(&rest, &progress) || !take_word(&rest, &code)) {
        return false;
    }
    text_printf(fields,
                "i!     fault: type=struct:\n"
                "i!         error: type=CUresult; val=%.*s (%.*s);\n"
                "i!         progress: type=string; val=\"%.*s\";\n",
                SLICE_ARGS(rest), SLICE_ARGS(code), SLICE_ARGS(progress));
    return true;
}

// The numbers are in hexadecimal, those of the range as the bits of doubles. "-" is for no number.
static bool add_digest(Text *fields, Slice rest) {
    static const char *const names[] = {"nanCount", "infCount", "least", "most", "hash"};
    enum { LEAST = 2, MOST = 3 };
    Slice moment;
    if (!take_word(&rest, &moment) || !slice_is_any(moment, "b|a|s")) {
        return false;
    }
    text_printf(fields,
                "i!     digest: type=struct:\ni!         moment: type=string; val=\"%s\";\n",
                moment.data[0] == 'b'   ? "before"
                : moment.data[0] == 'a' ? "after"
                                        : "stale");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint64_t bits = 0;
        double number = 0;
        if (i >= LEAST && slice_take(&rest, "- ")) {
            continue;
        }
        if (!slice_take_hex(&rest, &bits) || !slice_take(&rest, " ")) {
            return false;
        }
        memcpy(&number, &bits, sizeof number);
        if (i == LEAST || i == MOST) {
            text_printf(fields, "i!         %s: type=double; val=%.9g;\n", names[i], number);
        } else {
            text_printf(fields, "i!         %s: type=uint64_t; val=%" PRIu64 ";\n", names[i], bits);
        }
    }
    text_printf(fields, "i!         buffer: type=string; val=\"%.*s\";\n", SLICE_ARGS(rest));
    return true;
}

// A call with only some of its digests could seem to have made a NaN that it was given.
static bool add_digests(Text *fields, Slice rest) {
    size_t before = fields->size;
    for (Slice digest; slice_take_piece(&rest, LIGHT_LINE_END, &digest);) {
        if (!add_digest(fields, digest)) {
            fields->size = before;
            return false;
        }
    }
    return true;
}

bool recorder_fields_add(Text *fields, char letter, Slice rest) {
    switch (letter) {
    case LIGHT_RETURN:
        return add_status(fields, rest);
    case LIGHT_WORKSPACE:
        text_printf(fields, "i!     workspaceSize: type=size_t; val=%.*s;\n", SLICE_ARGS(rest));
        return true;
    case LIGHT_OVERRIDE:
        return add_override(fields, rest);
    case LIGHT_FAULT:
        return add_fault(fields, rest);
    case LIGHT_DIGESTS:
        return add_digests(fields, rest);
    case LIGHT_VALUES_FILE:
        text_printf(fields, "i!     valuesFile: type=string; val=\"%.*s\";\n", SLICE_ARGS(rest));
        return true;
    default:
        return false;
    }
}
