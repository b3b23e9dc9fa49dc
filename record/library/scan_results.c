#include "record/library/scan_results.h"

#include <math.h>

#include "base/clock.h"
#include "record/library/value_files.h"

// A program that makes NaN in every step must not be slowed by saving them all.
static const double SECONDS_BETWEEN_LATEST = 5;

static const ScanResult *result_of(const CallScan *scan) {
    return (const ScanResult *)scan->scanner->results.host + scan->slot;
}

static void add_host_arrays(FileEntries *entries, const CallLayout *layout, const Text *arrays) {
    for (size_t i = 0, at = 0; i < layout->host_array_count; i++) {
        Slice bytes = {text_string(arrays) + at, layout->host_arrays[i].count * sizeof(int)};
        entries->items[entries->count++] =
            (FileEntry){&layout->host_arrays[i].entry, BEFORE_CALL, bytes};
        at += bytes.size;
    }
}

void scan_results_save_host_arrays(CallNumber call, const CallLayout *layout, const Text *arrays) {
    FileEntries entries = {0};
    add_host_arrays(&entries, layout, arrays);
    value_files_save_index(call, layout->function, &entries);
}

void scan_results_save_index(CallScan *scan) {
    if (scan->piece_count == 0) {
        return;
    }
    const CallLayout *layout = &scan->layout->call;
    const char *start =
        (const char *)scan->scanner->index_ring.host + scan->first_piece * INDEX_PIECE_BYTES;
    FileEntries entries = {0};
    add_host_arrays(&entries, layout, &scan->host_arrays);
    for (size_t i = 0; i < layout->buffer_count; i++) {
        if (layout->buffers[i].is_index) {
            Slice bytes = {start + scan->index_at[i], result_of(scan)->bytes[i]};
            entries.items[entries.count++] =
                (FileEntry){&layout->buffers[i].entry, BEFORE_CALL, bytes};
        }
    }
    value_files_save_index(scan->call, layout->function, &entries);
    scan_release_index(scan);
}

// Undoes the order of Totals.
static double number_of(uint64_t ordered, const ScanBuffer *buffer) {
    const uint64_t middle = UINT64_C(1) << 63;
    uint64_t magnitude = ordered >= middle ? ordered - middle : middle - ordered;
    int fraction_bits = (int)float_fraction_bits(buffer->floats);
    int bias = (1 << (8 * buffer->width - 2 - fraction_bits)) - 1;
    int exponent = (int)(magnitude >> fraction_bits);
    uint64_t one = UINT64_C(1) << fraction_bits;
    double number = ldexp((double)(magnitude % one + (exponent > 0 ? one : 0)),
                          (exponent > 0 ? exponent : 1) - bias - fraction_bits);
    return ordered >= middle ? number : -number;
}

static void add_number(Text *line, bool is_known, uint64_t bits) {
    if (is_known) {
        log_format_hex(line, bits);
    } else {
        text_add(line, " -");
    }
}

static void add_digest(Text *line, const char *moment, const BufferLayout *layout,
                       const Totals *totals, bool has_hash) {
    text_add(line, moment);
    log_format_hex(line, totals->nans);
    log_format_hex(line, totals->infinities);
    const uint64_t ends[] = {~totals->not_least, totals->most};
    for (size_t i = 0; i < 2; i++) {
        double number = totals->most != 0 ? number_of(ends[i], &layout->scan) : 0;
        uint64_t bits = 0;
        memcpy(&bits, &number, sizeof bits);
        add_number(line, totals->most != 0, bits);
    }
    add_number(line, has_hash, totals->hash);
    text_printf(line, " %s%c", layout->entry.name, LIGHT_LINE_END);
}

// What a partly written output holds depends on what lay there before, so it gets no hash.
static void log_digests(const CallScan *scan) {
    const CallLayout *call = &scan->layout->call;
    Text line = {0};
    for (size_t i = 0; i < call->buffer_count; i++) {
        const BufferLayout *layout = &call->buffers[i];
        const Totals *totals = result_of(scan)->totals[i];
        bool is_exact = !layout->is_open_ended || layout->scan.list != 0;
        if (layout->is_opaque) {
            continue;
        }
        if ((layout->scan.flags & SCAN_READ) != 0) {
            add_digest(&line, "b", layout, &totals[BEFORE_CALL], is_exact);
        } else if (layout->is_partial) {
            add_digest(&line, "s", layout, &totals[BEFORE_CALL], false);
        }
        if ((layout->scan.flags & SCAN_WRITTEN) != 0) {
            add_digest(&line, "a", layout, &totals[AFTER_CALL], is_exact && !layout->is_partial);
        }
    }
    log_add(LIGHT_DIGESTS, scan->call, text_slice(&line));
    text_free(&line);
}

static void save_values(const CallScan *scan) {
    const CallLayout *layout = &scan->layout->call;
    const ScanResult *result = result_of(scan);
    const char *room = scan->scanner->room.host;
    FileEntries entries = {0};
    add_host_arrays(&entries, layout, &scan->host_arrays);
    bool lacks_an_input = false;
    for (size_t i = 0; i < layout->buffer_count; i++) {
        uint8_t flags = scan->after.buffers[i].flags;
        lacks_an_input |= (flags & (SCAN_READ | SCAN_HAS_EARLIER)) == SCAN_READ;
        for (int moment = 0; moment < MOMENTS; moment++) {
            if ((flags & (moment == BEFORE_CALL ? SCAN_HAS_EARLIER : SCAN_WRITTEN)) != 0) {
                Slice bytes = {room + result->saved_at[i][moment], result->bytes[i]};
                entries.items[entries.count++] =
                    (FileEntry){&layout->buffers[i].entry, moment, bytes};
            }
        }
    }
    // The file that --save wrote before the call has all the inputs.
    if (!lacks_an_input || !layout->is_requested) {
        value_files_save_call(scan->call, layout->function, &entries, result->reason);
    }
}

void scan_results_collect(CallScan *scan) {
    Scanner *scanner = scan->scanner;
    volatile SaveControl *control = scanner->control.host;
    const ScanResult *result = result_of(scan);
    if (scan->has_digests) {
        log_digests(scan);
    }
    if (result->reason != SAVED_NOT && result->is_saved) {
        save_values(scan);
        control->saves_collected++;
    } else if (result->reason != SAVED_NOT) {
        value_files_report_no_room(scan->layout->call.function, result->saved_bytes,
                                   result->reason);
    }
    if (result->reason == SAVED_LATEST) {
        scanner->next_latest = clock_seconds() + SECONDS_BETWEEN_LATEST;
    } else if (scanner->next_latest > 0 && clock_seconds() >= scanner->next_latest) {
        scanner->next_latest = 0;
        control->latest_allowed++;
    }
}
