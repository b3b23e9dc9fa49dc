// Makes one call of the program, and logs it.
#pragma once

#include "record/library/cudnn.h"

int intercept_call(Cudnn *cudnn, FunctionIndex function, void *real,
                   const CallArguments *arguments);
