// What an exported program defines before main(). A long log can give gigabytes of this, so it
// waits in a spool until the program's head is known.
#pragma once

#include <stdio.h>

#include "replay/export/code.h"
#include "replay/export/support.h"
#include "replay/plan/plan.h"
#include "replay/protocol/options.h"

// Zeroed but for its first two members, it is empty.
typedef struct {
    Plan *plan; // gets any error
    const ReplayOptions *options;
    Support support;
    Code generators;
    Spool functions;
    Map generator_by_masks, plan_by_key;
    Arena arena; // for what lasts as long as the program is being written
} Definitions;

void definitions_add(Definitions *definitions, Slice function);
// A C expression for the generator. It lasts as long as `code`.
const char *definitions_generator(Definitions *definitions, Code *code, const Generator *generator,
                                  const Fill *fill);
// Writes the support code that they need, and then the definitions themselves.
void definitions_write(Definitions *definitions, FILE *out);
void definitions_free(Definitions *definitions);
