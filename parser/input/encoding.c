#include "parser/input/encoding.h"

#include <errno.h>
#include <iconv.h>

#include "base/memory.h"

enum { CHUNK_SIZE = 64 * 1024 };

typedef struct {
    Stream stream;
    Stream *below;
    bool converts; // or else only changes CR into LF
    iconv_t converter;
    size_t unit;
    Slice undecoded, decoded;
    char undecoded_buffer[CHUNK_SIZE], decoded_buffer[CHUNK_SIZE];
} Decoder;

// Without a byte order mark, UTF-16 shows in the NUL beside each ASCII character.
static bool has_alternate_nuls(Slice start, size_t parity) {
    size_t count = 0;
    size_t size = start.size < 256 ? start.size : 256;
    for (size_t i = parity; i < size && (i ^ 1) < size; i += 2) {
        count += start.data[i] == '\0' && start.data[i ^ 1] != '\0';
    }
    return size >= 16 && count * 3 > size;
}

static const char *encoding_of(Slice start) {
    if (start.size >= 4 && memcmp(start.data, "\xff\xfe\0\0", 4) == 0) {
        return "UTF-32LE";
    }
    if (slice_starts_with(start, "\xff\xfe") || has_alternate_nuls(start, 1)) {
        return "UTF-16LE";
    }
    return slice_starts_with(start, "\xfe\xff") || has_alternate_nuls(start, 0) ? "UTF-16BE" : NULL;
}

static size_t change_line_ends(Slice *input, char *output, size_t capacity) {
    size_t size = input->size < capacity ? input->size : capacity;
    for (size_t i = 0; i < size; i++) {
        output[i] = (char)(input->data[i] == '\r' ? '\n' : input->data[i]);
    }
    *input = slice_skip(*input, size);
    return size;
}

// Gives the number of bytes written. An incomplete character stays in `input`.
static size_t decode(Decoder *decoder, Slice *input, char *output, size_t capacity) {
    if (!decoder->converts) {
        return change_line_ends(input, output, capacity);
    }
    char *from = (char *)input->data;
    size_t room = capacity;
    while (input->size > 0 &&
           iconv(decoder->converter, &from, &input->size, &output, &room) == (size_t)-1 &&
           errno == EILSEQ && room > 0) {
        // Write a control character in its place, so that the line is reported as damaged.
        *output++ = '\x1a';
        room--;
        from += decoder->unit;
        input->size -= decoder->unit;
    }
    input->data = from;
    return capacity - room;
}

static size_t read_decoded(Stream *stream, char *buffer, size_t capacity) {
    Decoder *self = (Decoder *)stream;
    for (;;) {
        if (self->decoded.size == 0) {
            self->decoded = (Slice){self->decoded_buffer, decode(self, &self->undecoded,
                                                                 self->decoded_buffer, CHUNK_SIZE)};
        }
        if (self->decoded.size > 0) {
            return slice_take_bytes(&self->decoded, buffer, capacity);
        }
        size_t kept = self->undecoded.size;
        memmove(self->undecoded_buffer, self->undecoded.data, kept);
        size_t got = stream_read(self->below, self->undecoded_buffer + kept, CHUNK_SIZE - kept);
        self->undecoded = (Slice){self->undecoded_buffer, kept + got};
        if (got == 0) {
            stream_inherit_problem(stream, self->below);
            return 0;
        }
    }
}

static void release(Stream *stream) {
    Decoder *self = (Decoder *)stream;
    if (self->converts) {
        iconv_close(self->converter);
    }
    stream_close(self->below);
}

Stream *encoding_decode(Stream *stream) {
    Slice start = stream_start(stream);
    const char *encoding = encoding_of(start);
    bool ends_lines_in_cr = slice_find(start, "\n") == NULL &&
                            slice_find(start, "called:\r") != NULL &&
                            !slice_ends_with(start, "called:\r");
    if (encoding == NULL && !ends_lines_in_cr) {
        return stream;
    }
    Decoder *self = memory_zeroed(1, sizeof *self);
    self->stream = (Stream){read_decoded, .release = release};
    self->below = stream;
    self->undecoded.data = self->undecoded_buffer;
    if (encoding != NULL) {
        self->converter = iconv_open("UTF-8", encoding);
        self->converts = (intptr_t)self->converter != -1;
        self->unit = strstr(encoding, "32") != NULL ? 4 : 2;
        if (!self->converts) {
            error_format(&self->stream.problem,
                         "the text is %s, which this system's iconv cannot read", encoding);
        }
    }
    return &self->stream;
}
