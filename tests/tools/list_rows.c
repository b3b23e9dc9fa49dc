// Prints the API tables, a row a line with tabs between its columns, for tests and for the docs.
#include <stdio.h>

#include "model/api/functions.h"
#include "model/api/operations.h"
#include "model/values/constants.h"
#include "replay/reference/graph.h"
#include "replay/reference/lower.h"

static const char *passed_as(ArgumentKind kind) {
    static const char *const by_value[ARGUMENT_NULL + 1] = {[ARGUMENT_INT] = "int",
                                                            [ARGUMENT_SIZE] = "size",
                                                            [ARGUMENT_FLOAT] = "float",
                                                            [ARGUMENT_DOUBLE] = "double"};
    return by_value[kind] != NULL ? by_value[kind] : "pointer";
}

static void print_function(const ApiFunction *row) {
    static const char *const classes[] = {
        [CALL_COMPUTE] = "compute", [CALL_SEARCH] = "search",       [CALL_QUERY] = "query",
        [CALL_SETUP] = "setup",     [CALL_BYSTANDER] = "bystander", [CALL_INTERNAL] = "internal"};
    printf("function\t%s\t%s\t%s\t%s\t", row->name, classes[row->class],
           row->reissue == REISSUE_NEVER        ? "never"
           : row->reissue == REISSUE_IMPOSSIBLE ? "impossible"
           : row->reissue == REISSUE_ARGUMENTS  ? "arguments"
                                                : "special",
           row->successor.function != NULL ? row->successor.function : "");
    for (size_t i = 0; i < row->argument_count; i++) {
        printf("%s ", passed_as(row->arguments[i].kind));
    }
    putchar('\n');
}

static void print_operation(const ApiOperation *row) {
    printf("operation\t%s\t%s\t", row->logged, row->kind);
    if (row->inner_tree != NULL) {
        printf("%d ", row->inner_attribute);
    }
    for (size_t i = 0; i < row->attribute_count; i++) {
        printf("%d ", row->attributes[i].id);
        if (row->attributes[i].count_id != 0) {
            printf("%d ", row->attributes[i].count_id);
        }
    }
    putchar('\n');
}

int main(void) {
    for (size_t i = 0; api_function_at(i) != NULL; i++) {
        const ApiFunction *row = api_function_at(i);
        print_function(row);
        if (row->class == CALL_COMPUTE && !function_has_reference(row)) {
            printf("no_reference\t%s\n", row->name);
        }
    }
    for (size_t i = 0; api_operation_at(i) != NULL; i++) {
        print_operation(api_operation_at(i));
        if (!operation_has_reference(api_operation_at(i))) {
            printf("no_reference\t%s\n", api_operation_at(i)->logged);
        }
    }
    for (int id = 0; id < UINT8_MAX; id++) {
        if (api_data_type(id) != NULL) {
            printf("type\t%d\t%s\n", id, api_data_type(id)->name);
        }
    }
#define ENUMERATION(type)
#define CONSTANT(name, number, since) printf("constant\tCUDNN_%s\t%d\t%d\n", #name, number, since);
#include "model/values/constants.def"
    return 0;
}
