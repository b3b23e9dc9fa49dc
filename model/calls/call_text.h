// A call as one line of text: what `dump` prints and `--match` searches.
#pragma once

#include "model/calls/call.h"

// "cudnnSetTensorNdDescriptor(dataType=FLOAT, nbDims=4, ...)". The text is not yet printable.
void call_format_arguments(Text *text, const Call *call, Arena *scratch);

// A field's value without its type. For a block it is the kind of a backend descriptor, or empty.
Slice field_shown_value(const Field *field, char room[static POINTER_TEXT_SIZE]);

// "#16 line 131 789/789 ", with which a line starts. The text is not yet printable.
void call_format_place(Text *text, const CallPlace *place, bool with_file);

// The whole line, printable, without its end. `with_file` is for jobs of several files.
void call_format_line(Text *text, const Call *call, bool with_file, Arena *scratch);

// "9.19.0" for 91900, "7.4.2" for 7402.
Figure figure_version(uint64_t version);
