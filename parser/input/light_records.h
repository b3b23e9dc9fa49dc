// The text of the records that a light log stands for.
#pragma once

#include "base/memory.h"
#include "base/text.h"

typedef enum { BLANK_TIME, BLANK_THREAD, BLANK_ADDRESS } BlankKind;

// A place in a template where each call puts something of its own.
typedef struct {
    uint32_t offset;
    BlankKind kind;
    uint32_t address;
} Blank;

typedef VECTOR(uint64_t) AddressVector;

// Records as cuDNN writes them, but for the blanks. Zeroed, it is empty.
typedef struct {
    Text text;
    VECTOR(Blank) blanks;
} RecordForm;

// What a call fills in.
typedef struct {
    uint64_t process, thread;
    uint64_t start, time; // in microseconds: the process's first call, and the time since then
    int64_t utc_offset;   // in seconds
    const AddressVector *addresses;
} FormValues;

// Adds the record of a line. `level` is the letter of its header. It gets the header `header`
// unless that is empty, and blanks for the `addresses`, which may be NULL.
void record_form_add(RecordForm *form, char level, Slice record, Slice header,
                     const AddressVector *addresses);
void record_form_print(const RecordForm *form, const FormValues *values, Text *out);
void record_form_free(RecordForm *form);

// Adds the recorder's record. `version` is what a header has in brackets.
void recorder_record_print(Slice version, Slice fields, const FormValues *values, Text *out);
// Adds the fields of the recorder's record that the rest of a line gives. False if it is malformed.
bool recorder_fields_add(Text *fields, char letter, Slice rest);
