#include "replay/protocol/attempt.h"

#include <stdio.h>

bool attempt_end(Attempt *attempt, AttemptKind kind, const char *format, ...) {
    Text detail = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&detail, format, arguments);
    va_end(arguments);
    attempt->kind = kind;
    snprintf(attempt->detail, sizeof attempt->detail, "%s", text_string(&detail));
    text_free(&detail);
    return false;
}
