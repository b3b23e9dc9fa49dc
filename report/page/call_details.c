#include "report/page/call_details.h"

#include <inttypes.h>

#include "model/calls/call_text.h"
#include "report/page/call_drawing.h"

// A longer argument or table is folded, and longer records are cut.
enum { MOST_OPEN_LINES = 14, MOST_RAW_BYTES = 1 << 20 };

static void write_traceback(Html *html, const Call *call) {
    TracebackCursor cursor = {0};
    Text reason = {0};
    size_t rows = 0;
    for (; call_next_message(call, &cursor); rows++) {
        const TracebackMessage *message = &cursor.message;
        if (rows == 0) {
            html_element(html, "h3", "Traceback");
            html_begin_table(html, NULL, ">line|status|reason", TABLE_SCROLLS);
        }
        if (rows < MOST_HTML_ROWS) {
            fputs("<tr>", html->out);
            html_number_cell(html, message->line);
            html_element(
                html, message->is_error ? "td class=\"status bad\"" : "td class=\"status doubt\"",
                "%s %.*s", message->is_error ? "error" : "warning",
                SLICE_ARGS(slice_without_prefix(message->status, "CUDNN_STATUS_")));
            text_clear(&reason);
            traceback_format_reason(&reason, message);
            html_element(html, "td class=\"long code\"", "%s", text_string(&reason));
            fputs("</tr>\n", html->out);
        }
    }
    if (rows > 0) {
        html_end_table(html, rows);
    }
    text_free(&reason);
}

static void write_tensors(Html *html, const CallValues *values, Arena *arena) {
    const Graph *graph = values->graph;
    Text text = {0};
    fprintf(html->out, "<details%s>", graph->tensor_count <= MOST_OPEN_LINES ? " open" : "");
    html_element(html, "summary", "Tensors (%zu)", graph->tensor_count);
    html_begin_table(html, NULL, "tensor|>uid|type|dimensions|strides|>alignment|kind",
                     TABLE_PLAIN);
    for (size_t t = 0; t < graph->tensor_count && t < MOST_HTML_ROWS; t++) {
        const GraphTensor *tensor = graph->tensors[t];
        fputs("<tr>", html->out);
        html_element(html, "td", "%s", call_values_tensor_name(values, tensor->uid, arena));
        html_element(html, "td class=\"number\"", "%" PRId64, tensor->uid);
        html_element(html, "td", "%s", tensor->shape.type != NULL ? tensor->shape.type->name : "");
        integers_format(&text, tensor->shape.dims, "x");
        html_cell(html, &text);
        integers_format(&text, tensor->shape.strides, ",");
        html_cell(html, &text);
        html_element(html, "td class=\"number\"", "%" PRId64, tensor->alignment);
        text_add(&text, tensor->is_virtual ? "virtual" : tensor->by_value ? "by value" : "");
        html_cell(html, &text);
        fputs("</tr>\n", html->out);
    }
    html_end_table(html, graph->tensor_count);
    fputs("</details>\n", html->out);
    text_free(&text);
}

static void write_buffer(Html *html, const CallBuffer *buffer, uint64_t address) {
    static const char *const uses[] = {
        [ROLE_INPUT] = "read",
        [ROLE_OUTPUT] = "written",
        [ROLE_UPDATE] = "read and written",
        [ROLE_WORKSPACE] = "workspace",
        [ROLE_STATE_OUT] = "written for the backward call",
        [ROLE_STATE_IN] = "read from the forward call",
        [ROLE_STATE_UPDATE] = "read and written",
    };
    fputs("<tr>", html->out);
    html_element(html, "td", "%s", buffer->name);
    html_element(html, "td", "%s", uses[buffer->role]);
    html_element(html, "td class=\"number\"", "%s",
                 buffer->bytes > 0 ? figure_count(buffer->bytes).text : "");
    if (address != 0) {
        html_element(html, "td class=\"code\"", "0x%" PRIx64, address);
    } else {
        html_element(html, "td", "%s", buffer->is_null ? "null" : "not logged");
    }
    fputs("</tr>\n", html->out);
}

static void write_buffers(Html *html, BufferList buffers, const AddressList *addresses) {
    fprintf(html->out, "<details%s>", buffers.count <= MOST_OPEN_LINES ? " open" : "");
    html_element(html, "summary", "Buffers (%zu)", buffers.count);
    html_begin_table(html, NULL, "buffer|use|>bytes|address", TABLE_PLAIN);
    for (size_t i = 0; i < buffers.count && i < MOST_HTML_ROWS; i++) {
        write_buffer(html, &buffers.items[i], buffer_address(&buffers.items[i], addresses));
    }
    html_end_table(html, buffers.count);
    fputs("</details>\n", html->out);
}

// Adds the field's value, and its children on lines of their own.
static void add_field(Text *text, const Field *field, int depth) {
    text_append(text, field_shown_value(field, (char[POINTER_TEXT_SIZE]){0}));
    FOR_EACH_FIELD (child, field) {
        text_separate(text, "\n");
        text_printf(text, "%*s%.*s%s", 2 * depth, "", SLICE_ARGS(child->name),
                    child->name.size > 0 ? ": " : "");
        add_field(text, child, depth + 1);
    }
}

static void write_argument(Html *html, const Field *field) {
    Text value = {0};
    add_field(&value, field, 0);
    uint64_t lines = slice_count_lines(text_slice(&value)) + 1;
    fputs("<tr>", html->out);
    html_element(html, "td", "%.*s", SLICE_ARGS(field->name));
    fputs("<td>", html->out);
    if (lines > MOST_OPEN_LINES) {
        fprintf(html->out, "<details><summary>%s lines</summary>", figure_count(lines).text);
    }
    fputs("<pre>", html->out);
    html_lines(html, text_slice(&value));
    fprintf(html->out, "</pre>%s</td></tr>\n", lines > MOST_OPEN_LINES ? "</details>" : "");
    text_free(&value);
}

static void write_arguments(Html *html, const Call *call, Arena *arena) {
    const Field *root = &call_parse_arguments(call, arena)->root;
    if (field_first(root) == NULL) {
        html_element(html, "p", "%s",
                     call_has_arguments(call) ? "The input lists no arguments for this call."
                                              : "The log does not hold the call's arguments.");
        return;
    }
    fputs("<details open class=\"arguments\"><summary>Arguments</summary>", html->out);
    html_begin_table(html, NULL, "argument|value", TABLE_PLAIN);
    size_t rows = 0;
    FOR_EACH_FIELD (field, root) {
        if (rows++ < MOST_HTML_ROWS) {
            write_argument(html, field);
        }
    }
    html_end_table(html, rows);
    if (call->parts.items[0].cut) {
        html_element(html, "p", "The record is cut here.");
    }
    fputs("</details>\n", html->out);
}

static void write_raw(Html *html, const Call *call) {
    Slice raw = text_slice(&call->raw);
    Slice shown = {raw.data, raw.size < MOST_RAW_BYTES ? raw.size : MOST_RAW_BYTES};
    fputs("<details>", html->out);
    html_element(html, "summary", "Raw record (%s lines)",
                 figure_count(slice_count_lines(raw)).text);
    fputs("<pre class=\"raw\">", html->out);
    html_lines(html, shown);
    fputs("</pre>", html->out);
    if (shown.size < raw.size) {
        html_element(html, "p", "%s more are left out. dump --raw has them.",
                     figure_bytes(raw.size - shown.size).text);
    }
    fputs("</details>\n", html->out);
}

static void write_heading(Page *page, const Call *call, const char *title, bool is_open) {
    Html *html = page->html;
    fprintf(html->out, "<details class=\"call\"%s><summary>", is_open ? " open" : "");
    html_element(html, "h2", "%s: %s (%s)", title, call->place.function->name,
                 page_place(page, &call->place));
    fputs("</summary>\n", html->out);
    if (call->report != NULL) {
        html_element(html, "p",
                     "The call was rebuilt from %s, so it has no record of cuDNN's. Addresses and "
                     "other values that are missing there are assumed.",
                     call->report->source);
    } else {
        html_element(html, "p", "Thread %" PRIu64 " of process %" PRIu64 " made it%s%s. %s%s.",
                     call->place.thread->id, call->place.thread->process->id,
                     call->time[0] != '\0' ? " at " : "", call->time,
                     call->status_source != STATUS_NOT_LOGGED ? "Its status in the log is "
                                                              : "The log gives no status for it",
                     call->status_source != STATUS_NOT_LOGGED ? call->status : "");
    }
}

void call_details_write(Page *page, const Call *call, const char *title, bool is_open) {
    Html *html = page->html;
    Arena arena = {0};
    AddressList addresses = {0};
    call_hash(call, &addresses);
    const Computation *computation = computation_decode(call, &addresses, false, &arena);
    const Graph *graph = computation->values.graph;
    write_heading(page, call, title, is_open);
    write_traceback(html, call);
    call_drawing_write(html, computation);
    if (graph != NULL && graph->tensor_count > 0) {
        write_tensors(html, &computation->values, &arena);
    }
    if (computation->buffers.count > 0) {
        write_buffers(html, computation->buffers, &addresses);
    }
    write_arguments(html, call, &arena);
    if (call->raw.size > 0) {
        write_raw(html, call);
    }
    fputs("</details>\n", html->out);
    VECTOR_FREE(&addresses);
    arena_free(&arena);
}
