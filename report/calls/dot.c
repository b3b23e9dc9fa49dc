#include "report/calls/dot.h"

void dot_add_line(Text *label, const char *format, ...) {
    Text raw = {0};
    Text printable = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&raw, format, arguments);
    va_end(arguments);
    // Graphviz refuses a string of over 16 KiB.
    enum { LONGEST_LINE = 200 };
    text_add_printable(&printable,
                       (Slice){raw.data, raw.size < LONGEST_LINE ? raw.size : LONGEST_LINE});
    text_separate(label, "\\n");
    for (const char *at = text_string(&printable); *at != '\0'; at++) {
        // Graphviz reads entities even in a plain string.
        text_add(label, *at == '"' || *at == '\\' ? "\\" : "");
        text_append(label, *at == '&' ? slice_of("&amp;") : (Slice){at, 1});
    }
    text_add(label, raw.size > LONGEST_LINE ? "..." : "");
    text_free(&raw);
    text_free(&printable);
}

void dot_add_tensor(Text *label, const Tensor *tensor) {
    Text dims = {0};
    const char *layout = tensor_layout(tensor);
    integers_format(&dims, tensor->dims, "x");
    dot_add_line(label, "%s %s %s", text_string(&dims),
                 tensor->type != NULL ? tensor->type->name : "", layout != NULL ? layout : "");
    text_free(&dims);
}

void dot_begin(FILE *out, Text *label) {
    fprintf(
        out,
        "digraph cudnn {\n  graph [label=\"%s\", labelloc=t, fontname=Helvetica, ranksep=0.3];\n"
        "  node [shape=box, fontname=Helvetica, fontsize=11];\n"
        "  edge [fontname=Helvetica, fontsize=9];\n",
        text_string(label));
    text_clear(label);
}

void dot_node(FILE *out, char prefix, size_t index, Text *label, const char *attributes) {
    fprintf(out, "  %c%zu [label=\"%s\", %s];\n", prefix, index, text_string(label), attributes);
    text_clear(label);
}
