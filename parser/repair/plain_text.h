// Finds where the text of a line stops being plain, which is the line's end unless it needs repair.
#pragma once

// The search reads this far past the byte that stops it.
enum { PLAIN_TEXT_OVERREAD = 40 };

// Gives the first control character, or before that anything which the general path may act on: a
// character that tidy_line replaces, a '!', the '{' of Docker's JSON, the ".." of an elision, the
// "(v" of a header, or the "td" of Kubernetes' "stdout". The text has to end in a NUL.
const char *plain_text_end(const char *text);
// The same without AVX2.
const char *plain_text_end_portable(const char *text);
