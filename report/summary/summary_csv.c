#include "report/summary/operation_table.h"
#include "report/summary/summary_report.h"

static void write_cell(FILE *out, Slice untrusted) {
    Text printable = {0};
    text_add_printable(&printable, untrusted);
    const char *cell = text_string(&printable);
    const char *start = cell + strspn(cell, " ");
    // A spreadsheet would run such a cell as a formula.
    bool looks_like_formula = *start != '\0' && strchr("=+-@", *start) != NULL;
    bool quoted = looks_like_formula || strpbrk(cell, "\",;") != NULL;
    fprintf(out, "%s%s", quoted ? "\"" : "", looks_like_formula ? "'" : "");
    for (const char *at = cell; *at != '\0'; at++) {
        fprintf(out, *at == '"' ? "\"%c" : "%c", *at);
    }
    fputs(quoted ? "\"" : "", out);
    text_free(&printable);
}

void summary_write_csv(FILE *out, const Summary *summary) {
    Text cell = {0};
    for (OperationColumn column = 0; column < OPERATION_COLUMNS; column++) {
        fprintf(out, "%s%c", operation_column_name(column),
                column + 1 < OPERATION_COLUMNS ? ',' : '\n');
    }
    for (size_t i = 0; i < summary->usage.operations.count; i++) {
        const OperationUse *use = usage_operation(&summary->usage, i);
        for (OperationColumn column = 0; column < OPERATION_COLUMNS; column++) {
            text_clear(&cell);
            operation_add_cell(&cell, use, column);
            write_cell(out, text_slice(&cell));
            fputc(column + 1 < OPERATION_COLUMNS ? ',' : '\n', out);
        }
    }
    text_free(&cell);
}
