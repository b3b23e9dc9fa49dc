#include "record/library/scanner.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "record/library/functions.h"
#include "record/library/settings.h"
#include "record/library/value_files.h"

enum { STAGE_BYTES = 16 * 1024 * 1024, MOST_PIECES_OF_CALL = INDEX_PIECES / 8 };
// A block takes at least this many bytes, and a buffer gets at most this many blocks.
enum { BYTES_OF_BLOCK = 32 * 1024, MOST_BLOCKS = 512 };

#ifdef SCAN_KERNEL_IMAGE
__asm__(".section .rodata\n.balign 16\nscan_kernel_image:\n.incbin \"" SCAN_KERNEL_IMAGE
        "\"\n.previous");
extern const char scan_kernel_image[] __attribute__((visibility("hidden")));
#else
static const char scan_kernel_image[16];
#endif

static int start_scanner(Scanner *scanner) {
    void *module = NULL;
    size_t sums_bytes = SLOTS * sizeof(ScanSums);
    size_t bytes = sums_bytes + sizeof(SaveState);
    scanner->room_bytes = settings_get()->values_limit;
    int error = cuda.load_module(&module, scan_kernel_image);
    error = error != 0 ? error : cuda.find_kernel(&scanner->kernel, module, SCAN_KERNEL_NAME);
    error = error != 0 ? error : cuda.allocate(&scanner->sums, bytes);
    error = error != 0 ? error : cuda_clear(scanner->sums, bytes);
    error = error != 0 ? error : cuda_share_memory(sizeof(SaveControl), &scanner->control);
    error = error != 0 ? error : cuda_share_memory(SLOTS * sizeof(ScanResult), &scanner->results);
    error = error != 0
                ? error
                : cuda_share_memory((size_t)INDEX_PIECES * INDEX_PIECE_BYTES, &scanner->index_ring);
    scanner->state = scanner->sums + sums_bytes;
    return error != 0 ? error : cuda_share_memory(scanner->room_bytes, &scanner->room);
}

Scanner *scanner_new(void) {
    Scanner *scanner = memory_zeroed(1, sizeof *scanner);
    int error = start_scanner(scanner);
    if (error != 0) {
        log_message("the calls on one GPU have no digests or values: the scan could not be set up "
                    "there (%s)",
                    cuda_error_name(error));
        free(scanner);
        return NULL;
    }
    pthread_mutex_init(&scanner->lock, NULL);
    ((SaveControl *)scanner->control.host)->latest_allowed = 1;
    return scanner;
}

void scan_copy_host_arrays(const CallLayout *layout, const uint64_t *words, Text *arrays) {
    for (size_t i = 0; i < layout->host_array_count; i++) {
        const HostArrayLayout *array = &layout->host_arrays[i];
        text_append(arrays, (Slice){word_pointer(words[array->word]), array->count * sizeof(int)});
    }
}

static uint64_t span_of(const ScanBuffer *buffer) {
    return scan_span_bytes(buffer, buffer->dims[0]);
}

static uint64_t rounded(uint64_t bytes) {
    return (bytes + 15) / 16 * 16;
}

// A scan must not fault where cuDNN would not have, so it reads only memory that is allocated.
static bool place_buffer(const BufferLayout *layout, Addresses addresses, ScanBuffer *buffer) {
    *buffer = layout->scan;
    buffer->address = addresses.items[buffer->address - 1];
    if (buffer->list != 0) {
        uint64_t list_bytes = (uint64_t)buffer->list_count * buffer->list_width;
        buffer->list = addresses.items[buffer->list - 1] + layout->list_offset;
        if (buffer->list % buffer->list_width != 0 ||
            cuda_allocated_bytes(buffer->list, list_bytes) < list_bytes) {
            return false;
        }
    }
    uint64_t span = span_of(buffer);
    uint64_t allocated = cuda_allocated_bytes(buffer->address, span);
    uint64_t first_row = scan_span_bytes(buffer, 1);
    if (allocated < span && layout->is_open_ended && allocated >= first_row) {
        buffer->dims[0] =
            (uint32_t)((allocated - first_row) / (buffer->strides[0] * buffer->width) + 1);
        return true;
    }
    return allocated == span;
}

static bool place_buffers(CallScan *scan, Addresses addresses) {
    const Scanner *scanner = scan->scanner;
    const CallLayout *layout = &scan->layout->call;
    ScanLaunch *launch = &scan->after;
    launch->sums = (ScanSums *)word_pointer(scanner->sums) + scan->slot;
    launch->result = (ScanResult *)word_pointer(scanner->results.device) + scan->slot;
    launch->progress = word_pointer(scan->progress);
    launch->state = word_pointer(scanner->state);
    launch->control = word_pointer(scanner->control.device);
    launch->room = word_pointer(scanner->room.device);
    launch->room_bytes = scanner->room_bytes;
    for (size_t i = 0; i < layout->buffer_count; i++) {
        if (!place_buffer(&layout->buffers[i], addresses, &launch->buffers[i])) {
            return false;
        }
    }
    launch->buffer_count = (uint8_t)layout->buffer_count;
    return layout->buffer_count > 0 && !scanner->is_broken;
}

static bool launch_scan(CallScan *scan, ScanLaunch *launch) {
    unsigned blocks = 0;
    for (size_t i = 0; i < launch->buffer_count; i++) {
        ScanBuffer *buffer = &launch->buffers[i];
        uint64_t wanted = span_of(buffer) / BYTES_OF_BLOCK + 1;
        buffer->first_block = (uint16_t)blocks;
        if ((buffer->flags & (SCAN_DIGEST | SCAN_COPY)) != 0) {
            blocks += wanted < MOST_BLOCKS ? (unsigned)wanted : MOST_BLOCKS;
        }
    }
    if (blocks == 0 && !launch->is_after_call) {
        return true;
    }
    int error = cuda.launch(scan->scanner->kernel, blocks > 0 ? blocks : 1, 1, 1, SCAN_THREADS, 1,
                            1, 0, scan->stream, (void *[]){launch}, NULL);
    if (error != 0 && !atomic_exchange(&scan->scanner->is_broken, true) &&
        !cuda_error_is_fault(error)) {
        log_message("the later calls on one GPU have no digests: a scan could not be launched (%s)",
                    cuda_error_name(error));
    }
    return error == 0;
}

static bool is_overwritten(const CallScan *scan, size_t index) {
    const ScanBuffer *buffers = scan->after.buffers;
    uint64_t start = buffers[index].address;
    uint64_t end = start + span_of(&buffers[index]);
    for (size_t i = 0; i < scan->after.buffer_count; i++) {
        if (scan->layout->call.buffers[i].is_overwritten && buffers[i].address < end &&
            start < buffers[i].address + span_of(&buffers[i])) {
            return true;
        }
    }
    return false;
}

// The stage stays taken until the launch after the call, since threads can share a stream.
static Stage *take_stage(Scanner *scanner, void *stream) {
    Stage *found = NULL;
    pthread_mutex_lock(&scanner->lock);
    for (Stage *stage = scanner->stages;
         stage < scanner->stages + COUNT_OF(scanner->stages) && found == NULL; stage++) {
        if (!stage->is_taken && (stage->address == 0 || stage->stream == stream)) {
            found = stage;
            found->is_taken = true;
        }
    }
    pthread_mutex_unlock(&scanner->lock);
    if (found != NULL && found->address == 0) {
        int mode = cuda_relax_capture();
        found->stream = stream;
        cuda.allocate(&found->address, STAGE_BYTES);
        cuda_restore_capture(mode);
    }
    return found;
}

// Gives 0 if there is no room. Such an input has a digest, but cannot be saved.
static uint64_t stage_input(CallScan *scan, uint64_t bytes, uint64_t *used) {
    if (*used + bytes > STAGE_BYTES) {
        return 0;
    }
    if (scan->stage == NULL) {
        scan->stage = take_stage(scan->scanner, scan->stream);
    }
    *used += rounded(bytes);
    return scan->stage != NULL && scan->stage->address != 0
               ? scan->stage->address + *used - rounded(bytes)
               : 0;
}

static void take_index_room(CallScan *scan) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < scan->after.buffer_count; i++) {
        scan->index_at[i] = bytes;
        bytes +=
            scan->layout->call.buffers[i].is_index ? rounded(span_of(&scan->after.buffers[i])) : 0;
    }
    size_t count = (bytes + INDEX_PIECE_BYTES - 1) / INDEX_PIECE_BYTES;
    if (count == 0) {
        return;
    }
    if (count > MOST_PIECES_OF_CALL) {
        value_files_report_lost_index(INDEX_TOO_LARGE);
        return;
    }
    Scanner *scanner = scan->scanner;
    pthread_mutex_lock(&scanner->lock);
    size_t first = scanner->next_piece + count <= INDEX_PIECES ? scanner->next_piece : 0;
    if (memchr(scanner->is_piece_taken + first, true, count) == NULL) {
        memset(scanner->is_piece_taken + first, true, count);
        scan->first_piece = first;
        scan->piece_count = count;
    }
    scanner->next_piece = first + count;
    pthread_mutex_unlock(&scanner->lock);
    if (scan->piece_count == 0) {
        value_files_report_lost_index(INDEX_TOO_MANY_IN_FLIGHT);
    }
}

void scan_release_index(CallScan *scan) {
    pthread_mutex_lock(&scan->scanner->lock);
    memset(scan->scanner->is_piece_taken + scan->first_piece, false, scan->piece_count);
    scan->piece_count = 0;
    pthread_mutex_unlock(&scan->scanner->lock);
}

// An input that the call leaves alone is scanned after it, together with the outputs.
void scan_before_call(CallScan *scan, Addresses addresses) {
    if (!place_buffers(scan, addresses)) {
        return;
    }
    take_index_room(scan);
    ScanLaunch before = scan->after;
    uint64_t staged = 0;
    for (size_t i = 0; i < before.buffer_count; i++) {
        const BufferLayout *layout = &scan->layout->call.buffers[i];
        ScanBuffer *first = &before.buffers[i];
        ScanBuffer *second = &scan->after.buffers[i];
        uint8_t digest = layout->is_opaque ? 0 : SCAN_DIGEST;
        bool is_read = (first->flags & SCAN_READ) != 0;
        bool is_written = (first->flags & SCAN_WRITTEN) != 0;
        if (is_read && is_overwritten(scan, i)) {
            second->copy = first->copy = stage_input(scan, span_of(first), &staged);
            first->flags |= digest | (first->copy != 0 ? SCAN_COPY : 0);
        } else if (is_read) {
            second->copy = second->address;
            second->flags |= digest;
        } else if (layout->is_partial) {
            first->flags |= digest;
        }
        if (layout->is_index && scan->piece_count > 0) {
            first->copy = scan->scanner->index_ring.device + scan->first_piece * INDEX_PIECE_BYTES +
                          scan->index_at[i];
            first->flags |= SCAN_COPY;
            second->copy = second->copy == second->address ? second->address : 0;
        }
        second->flags |= (is_written ? digest : 0) | (second->copy != 0 ? SCAN_HAS_EARLIER : 0);
    }
    scan->has_digests = launch_scan(scan, &before);
    if (!scan->has_digests) {
        scan_release_index(scan);
    }
}

bool scan_after_call(CallScan *scan, bool succeeded) {
    ScanLaunch *launch = &scan->after;
    bool is_launched = scan->has_digests;
    launch->is_after_call = true;
    launch->saves_anyway = succeeded && scan->layout->call.is_requested;
    // After a failure the launch only clears the sums.
    for (size_t i = 0; i < launch->buffer_count && !succeeded; i++) {
        launch->buffers[i].flags = 0;
    }
    is_launched = is_launched && launch_scan(scan, launch);
    scan->has_digests = is_launched && succeeded;
    if (scan->stage != NULL) {
        pthread_mutex_lock(&scan->scanner->lock);
        scan->stage->is_taken = false;
        pthread_mutex_unlock(&scan->scanner->lock);
    }
    return is_launched;
}

bool scan_save_inputs(CallScan *scan, Addresses addresses) {
    ScanLaunch *launch = &scan->after;
    if (!place_buffers(scan, addresses)) {
        return false;
    }
    for (size_t i = 0; i < launch->buffer_count; i++) {
        ScanBuffer *buffer = &launch->buffers[i];
        buffer->copy = buffer->address;
        buffer->flags = (buffer->flags & SCAN_READ) != 0 ? SCAN_READ | SCAN_HAS_EARLIER : 0;
    }
    launch->is_after_call = launch->saves_anyway = true;
    return launch_scan(scan, launch);
}
