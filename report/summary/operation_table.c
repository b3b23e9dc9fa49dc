#include "report/summary/operation_table.h"

#include <inttypes.h>

const char *operation_column_name(OperationColumn column) {
    static const char *const names[OPERATION_COLUMNS] = {
        "call",         "count",     "kind",     "type",  "layout",    "tensors",
        "parameters",   "algorithm", "engine",   "knobs", "math_type", "workspace",
        "tensor_cores", "trial",     "function", "file",  "line"};
    return names[column];
}

static void add_tensors(Text *text, const Problem *problem) {
    for (size_t i = 0; i < problem->operand_count; i++) {
        const Tensor *shape = &problem->operands[i].shape;
        text_printf(text, "%s%s ", i > 0 ? ", " : "", problem->operands[i].name);
        integers_format(text, shape->dims, "x");
        if (shape->type != NULL && shape->type != problem->operands[0].shape.type) {
            text_printf(text, " %s", shape->type->name);
        }
    }
}

static const char *words_of(const OperationUse *use, OperationColumn column) {
    const Problem *problem = &use->operation->problem;
    const Choice *choice = &use->operation->choice;
    const DataType *type = problem->operand_count > 0 ? problem->operands[0].shape.type : NULL;
    switch (column) {
    case COLUMN_KIND:
        return problem->kind;
    case COLUMN_TYPE:
        return type != NULL ? type->name : NULL;
    case COLUMN_LAYOUT:
        return problem_layout(problem);
    case COLUMN_PARAMETERS:
        return problem->parameters;
    case COLUMN_ALGORITHM:
        return choice->algorithm;
    case COLUMN_KNOBS:
        return choice->knobs;
    case COLUMN_MATH_TYPE:
        return choice->math_type;
    case COLUMN_TENSOR_CORES:
        return choice->tensor_cores == TENSOR_CORES_UNKNOWN ? NULL
               : choice->tensor_cores == TENSOR_CORES_YES   ? "yes"
                                                            : "no";
    case COLUMN_TRIAL:
        return use->used ? "no" : "yes";
    case COLUMN_FUNCTION:
        return use->first.function->name;
    case COLUMN_FILE:
        return use->first.thread->process->file;
    default:
        return NULL;
    }
}

void operation_add_cell(Text *text, const OperationUse *use, OperationColumn column) {
    const Choice *choice = &use->operation->choice;
    const char *words = words_of(use, column);
    if (words != NULL) {
        text_add(text, words);
    } else if (column == COLUMN_TENSORS) {
        add_tensors(text, &use->operation->problem);
    } else if (column == COLUMN_CALL || column == COLUMN_LINE) {
        text_printf(text, "%" PRIu64, column == COLUMN_CALL ? use->first.number : use->first.line);
    } else if (column == COLUMN_COUNT) {
        text_printf(text, "%" PRIu64, use->count);
    } else if (column == COLUMN_ENGINE && choice->has_engine) {
        text_printf(text, "%" PRId64, choice->engine);
    } else if (column == COLUMN_WORKSPACE && choice->has_workspace) {
        text_printf(text, "%" PRIu64, choice->workspace);
    }
}
