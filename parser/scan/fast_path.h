// Finds how far a record is exactly as cuDNN wrote it. In a log without labels, this is the only
// code that looks at every byte.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The search reads this far past the byte that stops it, and two bytes before its start.
enum { FAST_PATH_OVERREAD = 64 };

// Gives the first byte that breaks the pattern of field lines, and adds the line ends before it to
// `lines`. In the pattern, a line ends in ';' or ':' and the next starts with "i!". There is no
// other
// '!', and no control character, byte above 127, '&', backslash or "..". In an unaltered record,
// the search therefore stops at the end of the "Time:" line. The text has to end in a NUL.
typedef const char *FastPathSearch(const char *text, uint64_t *lines);

// Gives the fastest search for this processor.
FastPathSearch *fast_path_search_for_this_cpu(void);
FastPathSearch fast_path_search_portable, fast_path_search_bytewise;
