// Prints a reference program as C initialisers.
#pragma once

#include "kernels/reference/program.h"
#include "replay/export/code.h"
#include "replay/export/support.h"

// Defines the program in the function that `code` holds, and gives its name. The support code gets
// the files of the operations that it uses.
const char *print_reference(Code *code, Support *support, const RefProgram *program,
                            const char *wish);

// These last as long as the code.
const char *shape_initialiser(Code *code, const RefShape *shape);
// Zeros at the end are left out.
const char *integers_initialiser(Code *code, const int64_t *items, size_t count);
const char *reference_type_name(RefType type);
