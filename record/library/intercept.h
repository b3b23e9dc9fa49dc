// Makes one call of the program, and logs it.
#pragma once

#include "record/library/identity.h"

// Where a call goes.
typedef struct {
    FunctionIndex function;
    void *real;
    Cudnn *cudnn; // NULL if the call is only passed on
    size_t word_count;
    Effect effect;
} Target;

int intercept_call(const Target *target, const CallArguments *arguments);
