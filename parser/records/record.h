// One record of a log: a header line, a body, and a trailer of time and thread.
#pragma once

#include "base/text.h"

typedef enum { LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR } RecordLevel;

// From version 8, cuDNN copies the value of NVIDIA_TF32_OVERRIDE into the trailer, whatever it is.
typedef enum {
    TF32_NOT_OVERRIDDEN = 0, // the variable is unset or empty
    TF32_FORCED_OFF,         // "0"
    TF32_FORCED_ON,          // "1"
    TF32_OTHER_VALUE,        // any other text, whose effect is not known
} Tf32Override;

typedef struct {
    uint64_t writer; // a hash of the label of its lines, or 0; containers share process ids
    uint64_t process, thread;
    uint64_t handle, stream; // 0 for none, and for the default stream
    Tf32Override tf32_override;
    uint32_t gpu; // the device's number plus one, or 0 if it is not logged
} Trailer;

typedef struct {
    uint64_t number; // the place of its header among the file's headers, from 1
    uint64_t line;   // of the header
    RecordLevel level;
    uint32_t version; // as logged: 7402, 91900
    uint32_t build;   // the number that 9.x puts after it, plus one; or 0
    Slice function;
    Slice body;         // the lines between header and trailer, with their marks
    bool cut;           // the body ends early
    bool flat;          // its lines have lost their indentation
    uint8_t size_limit; // in KiB, if cuDNN itself cut the record at that size; otherwise 0
    Slice time;         // empty if lost
    Slice ending;       // the text of the time and the trailer
    bool has_trailer;
    Trailer trailer;
} Record;

// Consumes the "I!", "W!" or "E!" that starts a header.
bool record_take_level(Slice *cursor, RecordLevel *level);
// Where the rest of a header may start, or NULL.
const char *record_find_title(Slice text);
// Consumes the rest of a header: "CuDNN (v7402) function NAME() called:". NVIDIA's documentation
// spells it "cuDNN".
bool record_take_title(Slice *cursor, Record *record);

enum { CACHED_LINE_SIZE = 160 };

// Headers and trailers repeat, and comparing a line is quicker than parsing it. This holds the last
// line of each length. Zeroed, it is empty.
typedef struct {
    struct {
        char line[CACHED_LINE_SIZE];
        size_t name_offset, name_size;
        uint32_t version, build;
    } headers[CACHED_LINE_SIZE]; // by length
    struct {
        char line[CACHED_LINE_SIZE];
        Trailer trailer;
    } trailers[CACHED_LINE_SIZE];
} RecordCache;

// Reads a whole header line of the level I, if it is just as cuDNN writes it. Sets the record's
// function, version and build.
bool record_read_unaltered_header(Slice line, RecordCache *cache, Record *record);
// Splits the lines after a header into the record's body and its trailer.
void record_split_body(Slice lines, RecordCache *cache, Record *record);

// Consumes a whole record whose "Time:" line ends at `time_end`, if it is just as cuDNN writes it.
// Sets all of `record` but its number and line.
bool record_take_unaltered(Slice *cursor, const char *time_end, RecordCache *cache, Record *record);

// Consumes the "i!", "w!" or "e!" that starts a line of a record.
bool record_take_mark(Slice *line);

// Consumes a pointer as cuDNN prints it on any system; the spellings of null give 0.
bool record_take_pointer(Slice *cursor, uint64_t *address);

// Adds the record as cuDNN writes it. A record that was cut will be read back as cut.
void record_format(Text *text, const Record *record);

// Whether the first line of a body has `text` in it.
bool record_opens_with(Slice body, const char *text);
