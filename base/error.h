// Why something could not be done, in words for the user.
#pragma once

#include <stdbool.h>

typedef struct {
    char message[1024];
} Error;

void error_format(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Sets the message and gives false: `return FAIL(error, "...");`
#define FAIL(error, ...) (error_format(error, __VA_ARGS__), false)
