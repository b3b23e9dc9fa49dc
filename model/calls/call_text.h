// A call as one line of text: what `dump` prints and `--match` searches.
#pragma once

#include "model/calls/call.h"

// "cudnnSetTensorNdDescriptor(dataType=FLOAT, nbDims=4, ...)". The text is not yet printable.
void call_format_arguments(Text *text, const Call *call, Arena *scratch);

// The whole line, printable, without its end. `with_file` is for jobs of several files.
void call_format_line(Text *text, const Call *call, bool with_file, Arena *scratch);

// "9.19.0" for 91900, "7.4.2" for 7402.
Figure figure_version(uint64_t version);
