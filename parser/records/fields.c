#include "parser/records/fields.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "parser/records/record.h"

typedef struct {
    size_t indent;
    Field *block;
    Field *last_child;
} OpenBlock;

typedef struct {
    Arena *arena;
    OpenBlock open[FIELD_DEPTH_LIMIT];
    size_t depth;
    bool too_deep;
} TreeBuilder;

static size_t take_indent(Slice *line) {
    size_t indent = 0;
    while (indent < line->size && line->data[indent] == ' ') {
        indent++;
    }
    *line = slice_skip(*line, indent);
    return indent;
}

// Consumes one field. A line holds more than one where cuDNN forgot the end of a null array.
static bool take_field(Slice *line, Field *field) {
    Slice rest = *line;
    *line = (Slice){0};
    *field = (Field){.kind = FIELD_TEXT, .value = rest};
    if (!slice_take_until(&rest, ": ", &field->name)) {
        return false;
    }
    field->value = rest;
    if (slice_take(&rest, "location=") && slice_take_until(&rest, "; addr=", &field->type)) {
        field->kind = FIELD_ADDRESS;
    } else if (!slice_take(&rest, "type=")) {
        return true;
    } else if (slice_take_until(&rest, "; val=", &field->type)) {
        field->kind = FIELD_VALUE;
    } else if (slice_take_until(&rest, "; streamId=", &field->type)) {
        field->kind = FIELD_STREAM;
    } else if (slice_ends_with(rest, ":")) {
        *field = (Field){FIELD_BLOCK, field->name, .type = slice_without_suffix(rest, ":")};
        return true;
    } else {
        return false;
    }
    if (slice_starts_with(rest, "NULL_PTR ")) {
        *line = slice_trim(slice_without_prefix(rest, "NULL_PTR"));
        rest.size = strlen("NULL_PTR");
    }
    field->value = slice_without_suffix(rest, ";");
    return true;
}

bool field_parse_line(Slice line, Field *field) {
    line = slice_trim(line);
    return take_field(&line, field);
}

static inline void add_field(TreeBuilder *builder, size_t indent, Field parsed) {
    while (builder->depth > 0 && builder->open[builder->depth].indent >= indent) {
        builder->depth--;
    }
    Field *field = ARENA_NEW(builder->arena, Field, 1);
    *field = parsed;
    OpenBlock *parent = &builder->open[builder->depth];
    if (parent->last_child != NULL) {
        parent->last_child->next = field;
    } else {
        parent->block->first = field;
    }
    parent->last_child = field;
    if (field->kind == FIELD_BLOCK && builder->depth + 1 == FIELD_DEPTH_LIMIT) {
        builder->too_deep = true;
    } else if (field->kind == FIELD_BLOCK) {
        builder->open[++builder->depth] = (OpenBlock){.indent = indent, .block = field};
    }
}

static bool add_line(TreeBuilder *builder, size_t indent, Slice line) {
    bool readable = true;
    while (line.size > 0) {
        Field field;
        readable &= take_field(&line, &field);
        add_field(builder, indent, field);
    }
    return readable;
}

// Nearly every line is "i!  name: type=T; val=V;" or "i!  name: type=T:". This consumes such a line
// and adds the field that take_field would find in it. It leaves any other line alone.
static inline bool take_common_line(TreeBuilder *builder, Slice *body) {
    const char *end = slice_end(*body);
    const char *line_end = bytes_find(body->data, end, '\n');
    if (line_end == end || !slice_starts_with(*body, "i!")) {
        return false;
    }
    const char *name = bytes_skip_spaces(body->data + strlen("i!"), end);
    const char *colon = bytes_find(name, end, ':');
    if (colon >= line_end || *name == '\t' || *name == '\r') {
        return false;
    }
    Slice rest = slice_between(colon, line_end);
    if (!slice_take(&rest, ": type=")) {
        return false;
    }
    Field field = {.name = slice_between(name, colon)};
#define ENDS_TYPE(byte) (((byte) == ';') | ((byte) == '\n'))
    const char *type_end = rest.data;
    BYTES_ADVANCE_UNTIL(type_end, end, ENDS_TYPE)
    Slice value = slice_between(type_end, line_end);
    if (value.size == 0 && line_end[-1] == ':') {
        field.kind = FIELD_BLOCK;
        field.type = slice_between(rest.data, line_end - 1);
    } else if (line_end[-1] == ';' && slice_take(&value, "; val=") &&
               !slice_starts_with(value, "NULL_PTR ")) {
        field.kind = FIELD_VALUE;
        field.type = slice_between(rest.data, type_end);
        field.value = slice_between(value.data, line_end - 1);
    } else {
        return false;
    }
    add_field(builder, (size_t)(name - body->data) - strlen("i!"), field);
    *body = slice_between(line_end + 1, end);
    return true;
}

static void take_any_line(TreeBuilder *builder, Slice *body, bool cut, FieldTree *tree) {
    Slice line;
    if (!slice_take_line(body, &line) || !record_take_mark(&line)) {
        return;
    }
    size_t indent = take_indent(&line);
    line = slice_trim(line);
    bool torn =
        cut && body->size == 0 && (!slice_ends_with(line, ";") || slice_find(line, "; ") == NULL);
    if (!torn && !add_line(builder, indent, line) && tree->unreadable.size == 0) {
        tree->unreadable = line;
    }
}

const FieldTree *fields_parse(Arena *arena, Slice body, bool cut) {
    FieldTree *tree = ARENA_NEW(arena, FieldTree, 1);
    TreeBuilder builder; // The open blocks are set as they are reached.
    builder.arena = arena;
    builder.open[0] = (OpenBlock){.block = &tree->root};
    builder.depth = 0;
    builder.too_deep = false;
    // The last line of a cut body may be torn. Without its line end, it is never a common line.
    Slice whole_lines = cut ? slice_without_suffix(body, "\n") : body;
    while (body.size > 0) {
        Slice rest = slice_between(body.data, slice_end(whole_lines));
        while (rest.size > 0 && take_common_line(&builder, &rest)) {
        }
        body = slice_between(rest.data, slice_end(body));
        take_any_line(&builder, &body, cut, tree);
    }
    tree->too_deep = builder.too_deep;
    return tree;
}

bool fields_check(const FieldTree *tree, Error *error) {
    enum { LONGEST_QUOTE = 80 };
    Slice line = {tree->unreadable.data,
                  tree->unreadable.size < LONGEST_QUOTE ? tree->unreadable.size : LONGEST_QUOTE};
    if (tree->too_deep) {
        return FAIL(error, "its fields are nested deeper than the limit of %d", FIELD_DEPTH_LIMIT);
    }
    return line.size == 0 ||
           FAIL(error, "a line of its record cannot be read: %.*s", SLICE_ARGS(line));
}

const Field *field_child(const Field *parent, const char *names) {
    const char *end = strchrnul(names, '|');
    Slice first_name = slice_between(names, end);
    FOR_EACH_FIELD (child, parent) {
        if (slice_same(child->name, first_name) ||
            (*end == '|' && slice_is_any(child->name, end + 1))) {
            return child;
        }
    }
    return NULL;
}

const Field *field_at(const Field *parent, const char *path) {
    Slice rest = slice_of(path);
    Slice name;
    while (slice_take_until(&rest, ".", &name)) {
        const Field *block = field_first(parent);
        while (block != NULL && !slice_same(block->name, name)) {
            block = block->next;
        }
        parent = block;
    }
    return field_child(parent, rest.data);
}

bool field_is_null(const Field *field) {
    uint64_t address = 0;
    if (field != NULL && field->kind == FIELD_VALUE) {
        return slice_is(field->value, "NULL_PTR") || slice_is(field->value, "(nil)") ||
               slice_is(field->value, "NULL");
    }
    // Up to 9.2 a handle prints as its stream, and the default stream is no null handle.
    if (field != NULL && field->kind == FIELD_STREAM && slice_is(field->type, "cudnnHandle_t")) {
        return false;
    }
    return field_pointer(field, &address) && address == 0;
}

// The digits of "12", "NAME (12)" or "NAME (0xc)".
static Slice number_part(const Field *field) {
    Slice text = field != NULL && field->kind == FIELD_VALUE ? field->value : slice_of("");
    Slice name;
    if (slice_take_until(&text, " (", &name)) {
        return slice_ends_with(text, ")") ? slice_without_suffix(text, ")") : slice_of("");
    }
    return slice_is(text, "true") ? slice_of("1") : slice_is(text, "false") ? slice_of("0") : text;
}

bool field_unsigned(const Field *field, uint64_t *value) {
    Slice text = number_part(field);
    bool read =
        slice_take(&text, "0x") ? slice_take_hex(&text, value) : slice_take_unsigned(&text, value);
    return read && text.size == 0;
}

bool field_integer(const Field *field, int64_t *value) {
    Slice text = number_part(field);
    if (slice_starts_with(text, "-")) {
        return slice_take_signed(&text, value) && text.size == 0;
    }
    uint64_t magnitude = 0;
    if (!field_unsigned(field, &magnitude) || magnitude > INT64_MAX) {
        return false;
    }
    *value = (int64_t)magnitude;
    return true;
}

bool field_real(const Field *field, double *value) {
    return field != NULL && field->kind == FIELD_VALUE && slice_to_double(field->value, value);
}

bool field_pointer(const Field *field, uint64_t *address) {
    if (field == NULL || (field->kind != FIELD_ADDRESS && field->kind != FIELD_STREAM)) {
        return false;
    }
    Slice text = field->value;
    return record_take_pointer(&text, address) && (text.size == 0 || text.data[0] == ' ');
}

Slice field_text(const Field *field, char room[static POINTER_TEXT_SIZE]) {
    enum { WINDOWS_DIGITS = 16 };
    Slice rest = field->value;
    uint64_t address = 0;
    if ((field->kind != FIELD_ADDRESS && field->kind != FIELD_STREAM) ||
        !slice_take_hex(&rest, &address) || field->value.size - rest.size != WINDOWS_DIGITS ||
        !(rest.size == 0 || slice_is(rest, " (defaultStream)"))) {
        return field->value;
    }
    if (address == 0) {
        snprintf(room, POINTER_TEXT_SIZE, "(nil)%.*s", SLICE_ARGS(rest));
    } else {
        snprintf(room, POINTER_TEXT_SIZE, "0x%" PRIx64 "%.*s", address, SLICE_ARGS(rest));
    }
    return slice_of(room);
}

Slice field_symbol(const Field *field) {
    Slice text = field != NULL ? field->value : (Slice){0};
    Slice name;
    if (slice_take(&text, "\"")) {
        return slice_without_suffix(text, "\"");
    }
    return slice_take_until(&text, " (", &name) ? name : text;
}

bool field_integers(const Field *field, Arena *arena, Integers *integers) {
    Slice text = field != NULL ? field->value : (Slice){0};
    if (!slice_take(&text, "[")) {
        return false;
    }
    size_t most = 1;
    for (size_t i = 0; i < text.size; i++) {
        most += text.data[i] == ',' || text.data[i] == '/';
    }
    int64_t *items = ARENA_NEW(arena, int64_t, most);
    size_t count = 0;
    bool more = !slice_is(text, "]");
    while (more) {
        if (!slice_take_signed(&text, &items[count++])) {
            return false;
        }
        more = slice_take(&text, ",") || slice_take(&text, "/");
    }
    *integers = (Integers){items, count};
    return slice_is(text, "]");
}
