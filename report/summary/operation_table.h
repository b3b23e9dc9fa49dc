// The columns of the operations table, for CSV and HTML.
#pragma once

#include "analysis/summary/usage.h"

typedef enum {
    COLUMN_CALL,
    COLUMN_COUNT,
    COLUMN_KIND,
    COLUMN_TYPE,
    COLUMN_LAYOUT,
    COLUMN_TENSORS,
    COLUMN_PARAMETERS,
    COLUMN_ALGORITHM,
    COLUMN_ENGINE,
    COLUMN_KNOBS,
    COLUMN_MATH_TYPE,
    COLUMN_WORKSPACE,
    COLUMN_TENSOR_CORES,
    COLUMN_TRIAL,
    COLUMN_FUNCTION,
    COLUMN_FILE,
    COLUMN_LINE,
    OPERATION_COLUMNS,
} OperationColumn;

const char *operation_column_name(OperationColumn column);
// Adds nothing for what is not logged.
void operation_add_cell(Text *text, const OperationUse *use, OperationColumn column);
