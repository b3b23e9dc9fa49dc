// The fast paths have to give exactly what the general path gives, on good input and on bad.
#include <inttypes.h>

#include "base/files.h"
#include "base/memory.h"
#include "parser/records/fields.h"
#include "parser/repair/containers.h"
#include "parser/repair/gatherer.h"
#include "parser/repair/ownership.h"
#include "parser/scan/scan_thread.h"
#include "tests/unit/unit.h"

static uint64_t random_state;

static size_t below(size_t limit) {
    random_state = hash_number(1, random_state);
    return random_state % limit;
}

#define ANY_OF(array) (array)[below(COUNT_OF(array))]

static const char *const logs[] = {"samples/convolution_graph.log",
                                   "tests/inputs/corpus/failures/sticky_error-legacy.log"};

// What stands before the number of the rank, and after it.
static const char *const labels[][2] = {
    {"[rank", "]:"},
    {"[default", "]:"},
    {"", ": "},
    {"[1,", "]<stdout>:"},
    {"\x1b[36m(Worker pid=", ")\x1b[0m "},
    {"node", ""},
    {"&gt; ", "\t"},
    {"pod-", " stdout F "},
    {"a long label that names a host and rank ", " | "},
    {"{", "} "},
    {"\x1b[", ""},
    {"Done! ", " "},
};

static const char *const junk[] = {
    "\n",
    "\r",
    " ",
    "\t",
    "!",
    "i! ",
    "I! ",
    "...",
    "[...]",
    "&amp;",
    "\\n",
    "<br>",
    "\x01",
    "\xc3\xa9",
    "\xff",
    ";",
    ":",
    "; val=",
    ": type=",
    "NULL_PTR ",
    "Time: ",
    "Process=",
    " stdout F ",
    " stdout P ",
    "{\"log\":\"x\"}",
    "CuDNN (v8005) function f() called:",
    "\ni! COMPILED WITH x;\n",
    " at: x",
    "\nI! cuBLAS (v12.0) function f() called:\n",
    "\ni!     Error: CUDNN_STATUS_X; Reason: y;\n",
    "\r 50%|### | ",
};

static void damage(Text *text, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Text changed = {0};
        size_t at = below(text->size);
        // Half of the changes are at the start of a line, where the label and the mark are.
        while (i % 2 == 0 && at > 0 && text->data[at - 1] != '\n') {
            at--;
        }
        size_t removed = below(4) == 0 ? below(200) : 0;
        text_append(&changed, (Slice){text->data, at});
        text_add(&changed, ANY_OF(junk));
        text_append(&changed,
                    slice_skip(text_slice(text), at + removed < text->size ? at + removed : at));
        text_free(text);
        *text = changed;
    }
}

static Text read_log(void) {
    Text log = {0};
    assert_true(file_read_whole(ANY_OF(logs), 1 << 24, &log));
    return log;
}

// Some ranks write parts of a log in turns of random length. A rank may have no label.
static Text console_of_ranks(void) {
    enum { MOST_RANKS = 6, LINES = 600 };
    Text log = read_log();
    Slice rests[MOST_RANKS];
    const char *const *forms[MOST_RANKS];
    size_t ranks = 1 + below(MOST_RANKS);
    for (size_t rank = 0; rank < ranks; rank++) {
        rests[rank] = slice_skip(text_slice(&log), below(4) == 0 ? below(log.size) : 0);
        forms[rank] = rank > 0 && below(4) > 0 ? forms[0] : below(8) > 0 ? ANY_OF(labels) : NULL;
    }
    const char *line_end = below(4) == 0 ? "\r\n" : "\n";
    bool numbered = below(10) == 0;
    size_t longest_turn = below(2) == 0 ? 1 : 40;
    Text console = {0};
    Slice line;
    for (size_t written = 0; written < LINES; written++) {
        size_t rank = below(ranks);
        for (size_t turn = 1 + below(longest_turn);
             turn > 0 && slice_take_line(&rests[rank], &line); turn--) {
            if (numbered) {
                text_printf(&console, "%zu ", written);
            }
            if (forms[rank] != NULL) {
                text_printf(&console, "%s%zu%s", forms[rank][0], rank, forms[rank][1]);
            }
            text_printf(&console, "%.*s%s", SLICE_ARGS(line), line_end);
            written++;
        }
    }
    text_add(&console, "The end\n");
    text_free(&log);
    return console;
}

static void note_thread(Text *events, const Trailer *ids) {
    text_printf(events, " %" PRIx64 " %" PRIu64 " %" PRIu64 " %" PRIx64 " %" PRIx64 " %d\n",
                ids->writer, ids->process, ids->thread, ids->handle, ids->stream,
                ids->tf32_override);
}

static bool note_record(void *events, const Record *record) {
    text_printf(events, "record %" PRIu64 " %" PRIu64 " %d %d %.*s", record->number, record->line,
                record->cut, record->has_trailer, SLICE_ARGS(record->time));
    note_thread(events, &record->trailer);
    record_format(events, record);
    return true;
}

static void note_loss(void *events, const Trailer *thread) {
    text_add(events, "loss");
    note_thread(events, thread != NULL ? thread : &(Trailer){0});
}

static void note_damage(void *events, uint64_t line, const char *message) {
    text_printf(events, "damage %" PRIu64 " %s\n", line, message);
}

static void note_text(void *events, uint64_t line, Slice text) {
    text_printf(events, "text %" PRIu64 " %.*s\n", line, SLICE_ARGS(text));
}

static ScanListener listener_for(Text *events) {
    return (ScanListener){events,      note_record, note_loss,
                          note_damage, note_text,   .needs_endings = true};
}

// With `common_lines`, the gatherer's fast path is tried first on each line.
static Text gather(Slice log, bool common_lines) {
    Text padded = {0};
    text_append(&padded, log);
    text_append(&padded, (Slice){(char[PLAIN_TEXT_OVERREAD]){0}, PLAIN_TEXT_OVERREAD});
    Slice rest = {padded.data, log.size};
    Text events = {0};
    ScanListener listener = listener_for(&events);
    Gatherer *gatherer = gatherer_new(&listener);
    Containers containers = {0};
    uint64_t number = 1;
    Slice line;
    while (rest.size > 0) {
        uint64_t taken = common_lines ? gatherer_take_common_lines(gatherer, number, &rest) : 0;
        if (taken == 0 && slice_take_line(&rest, &line) && containers_unwrap(&containers, &line)) {
            gatherer_add_line(gatherer, number, line);
        }
        number += taken > 0 ? taken : 1;
    }
    while (containers_take_unfinished(&containers, &line)) {
        gatherer_add_line(gatherer, number, line);
    }
    gatherer_finish(gatherer);
    containers_free(&containers);
    text_free(&padded);
    return events;
}

static void assert_same_events(Text found, const Text *expected) {
    Slice rests[] = {text_slice(&found), text_slice(expected)};
    Slice lines[2] = {0};
    while (slice_take_line(&rests[0], &lines[0]) && slice_take_line(&rests[1], &lines[1])) {
        if (!slice_same(lines[0], lines[1])) {
            fail_msg("\"%.*s\" should be \"%.*s\"", SLICE_ARGS(lines[0]), SLICE_ARGS(lines[1]));
        }
    }
    assert_int_equal(found.size, expected->size);
    text_free(&found);
}

static Text scan(Slice log) {
    Text events = {0};
    ScanListener listener = listener_for(&events);
    Source *source = source_of_bytes(log);
    scan_thread_run(source, &listener);
    source_close(source);
    return events;
}

TEST(common_lines_are_read_as_the_general_path_reads_them) {
    for (uint64_t seed = 0; seed < 1000; seed++) {
        random_state = seed;
        Text console = console_of_ranks();
        damage(&console, seed % 4 * 12);
        Text expected = gather(text_slice(&console), false);
        assert_same_events(gather(text_slice(&console), true), &expected);
        text_free(&expected);
        text_free(&console);
    }
}

TEST(the_fast_path_takes_every_line_of_a_labelled_record) {
    static const char record[PLAIN_TEXT_OVERREAD + 300] =
        "[rank3]:I! CuDNN (v91900 56) function cudnnCreate() called:\n"
        "[rank3]:i!     handle: location=host; addr=0x30352500;\n"
        "[rank3]:i! Time: 2026-12-25T08:58:47.252498 (0d+0h+0m+0s since start)\n"
        "[rank3]:i! Process=1; Thread=1; GPU=NULL; Handle=NULL; StreamId=NULL.\n"
        "[rank3]:\n";
    Text events = {0};
    ScanListener listener = listener_for(&events);
    Gatherer *gatherer = gatherer_new(&listener);
    Slice rest = slice_of(record);
    assert_int_equal(gatherer_take_common_lines(gatherer, 1, &rest), 5);
    gatherer_finish(gatherer);
    assert_null(strstr(text_string(&events), "text 5"));
    text_free(&events);
}

TEST(a_log_of_many_buffers_is_scanned_as_the_general_path_reads_it) {
    random_state = 1;
    Text log = {0};
    while (log.size < (size_t)8 * 1024 * 1024) {
        Text part = below(2) == 0 ? read_log() : console_of_ranks();
        text_append(&log, text_slice(&part));
        text_add(&log, "\n[...]\n");
        text_free(&part);
    }
    Text expected = gather(text_slice(&log), false);
    assert_same_events(scan(text_slice(&log)), &expected);
    text_free(&expected);
    text_free(&log);
}

TEST(plain_text_ends_at_the_same_byte_on_every_processor) {
    random_state = 2;
    Text log = read_log();
    damage(&log, 300);
    size_t size = log.size;
    text_append(&log, (Slice){(char[PLAIN_TEXT_OVERREAD]){0}, PLAIN_TEXT_OVERREAD});
    for (size_t start = 0; start < size; start++) {
        assert_ptr_equal(plain_text_end(log.data + start),
                         plain_text_end_portable(log.data + start));
    }
    text_free(&log);
}

// Without its index, the same set of records has to compare labels.
TEST(the_index_of_labels_finds_the_record_that_comparing_finds) {
    static const char *const prefixes[] = {
        "", "0:", "1:", "2:", "[a] 1:", "50%| 1:", "7 1:", "8 1:"};
    enum { RECORDS = 5 };
    PartialRecord records[RECORDS] = {0};
    OpenPartials open = {0};
    size_t found_by_index = 0;
    random_state = 3;
    for (uint64_t line = 1; line < 200000; line++) {
        Label label;
        label_read(slice_of(ANY_OF(prefixes)), &label);
        OpenPartials unindexed = open;
        unindexed.by_label = (Map){0};
        assert_ptr_equal(ownership_of_writer(&open, &label, NULL),
                         ownership_of_writer(&unindexed, &label, NULL));
        Ownership found = ownership_find(&open, &label, line, true);
        assert_ptr_equal(found.partial, ownership_find(&unindexed, &label, line, true).partial);
        found_by_index += ownership_find_by_label(&open, &label, line) != NULL;
        PartialRecord *record = &records[below(RECORDS)];
        if (below(2) == 0 && found.partial != NULL) {
            if (below(8) > 0) {
                ownership_note_label(&open, found, &label);
            }
            found.partial->line_count++;
            found.partial->last_line = line;
            ownership_note_line(&open, found.partial);
        } else if (record->open) {
            ownership_close(&open, record);
        } else {
            *record = (PartialRecord){.record.line = line, .last_line = line};
            ownership_open(&open, record, &label);
            map_free(&open.writer_labels);
        }
    }
    assert_true(found_by_index > 1000);
    ownership_free(&open);
}

static void note_fields(Text *text, const Field *parent) {
    FOR_EACH_FIELD (field, parent) {
        text_printf(text, "%d|%.*s|%.*s|%.*s{\n", field->kind, SLICE_ARGS(field->name),
                    SLICE_ARGS(field->type), SLICE_ARGS(field->value));
        note_fields(text, field);
        text_add(text, "}");
    }
}

static Text describe_fields(Slice body, bool cut) {
    Arena arena = {0};
    const FieldTree *tree = fields_parse(&arena, body, cut);
    Text text = {0};
    note_fields(&text, &tree->root);
    text_printf(&text, "%d %.*s\n", tree->too_deep, SLICE_ARGS(tree->unreadable));
    arena_free(&arena);
    return text;
}

// A space at its end sends a line down the general path, which trims it.
TEST(common_fields_are_parsed_as_the_general_path_parses_them) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        random_state = seed;
        Text body = read_log();
        body.size = 1 + below(body.size < 20000 ? body.size : 20000);
        damage(&body, seed % 3 * 100);
        Text padded = {0};
        for (size_t i = 0; i < body.size; i++) {
            text_add(&padded, body.data[i] == '\n' ? " " : "");
            text_append(&padded, (Slice){body.data + i, 1});
        }
        Text expected = describe_fields(text_slice(&padded), seed % 2 == 0);
        assert_same_events(describe_fields(text_slice(&body), seed % 2 == 0), &expected);
        text_free(&expected);
        text_free(&padded);
        text_free(&body);
    }
}
