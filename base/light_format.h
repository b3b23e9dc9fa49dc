// The format of a light log, which the recorder's library writes and parser/input/light_log.c turns
// into cuDNN's own format. docs/architecture.md describes it. Released versions of it have to stay
// readable.
#pragma once

#define LIGHT_MAGIC "cudnnlog-light "
// A section stands alone: its calls refer to no earlier template.
#define LIGHT_SECTION LIGHT_MAGIC "1 section "
#define LIGHT_GAP LIGHT_MAGIC "1 gap "

// The first letter of a line.
enum {
    LIGHT_NEW_CALL = 'N',
    LIGHT_REPEAT = 'C',
    // These become part of a new call's template.
    LIGHT_PACK_RECORD = 'P',
    LIGHT_RECORD = 'T',
    LIGHT_WORKSPACE = 'S',
    LIGHT_OVERRIDE = 'O',
    // These are about one call alone.
    LIGHT_INFO = 'I',
    LIGHT_WARNING = 'W',
    LIGHT_ERROR = 'E',
    LIGHT_RETURN = 'R',
    LIGHT_FAULT = 'F',
    LIGHT_DIGESTS = 'D',
    LIGHT_VALUES_FILE = 'V',
    // This is for the user of `record`.
    LIGHT_MESSAGE = 'M',
};

// A record is kept on one line. The first of these separates its lines, and the second stands for a
// line break inside a message.
enum { LIGHT_LINE_END = '\t', LIGHT_INNER_BREAK = '\v' };

// A section that is larger than this is refused. The library ends one well before.
enum { LIGHT_LARGEST_SECTION = 96 * 1024 * 1024 };
