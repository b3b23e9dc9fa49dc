#include "replay/export/support.h"

#include "kernels/reference/program.h"
#include "replay/export/sources.h"

// Comments and strings may hold any text from a log. No string has a quote or a line end in it.
static void add_without_comments_and_strings(Text *bare, Slice code) {
    bool in_string = false;
    bool in_comment = false;
    for (; code.size > 0; code = slice_skip(code, 1)) {
        in_comment =
            code.data[0] != '\n' && (in_comment || (!in_string && slice_starts_with(code, "//")));
        in_string ^= !in_comment && code.data[0] == '"';
        text_append(bare, (Slice){code.data, !in_comment && !in_string});
    }
}

static void read_pieces(Support *support, const char *path) {
    Slice rest = source_text(slice_of(path));
    Slice before;
    for (bool more = slice_take_until(&rest, "\n//: ", &before); more;) {
        SupportPiece piece = {.needed = support->pieces.count == 0};
        slice_take_line(&rest, &piece.name);
        piece.code = rest;
        more = slice_take_until(&rest, "\n//: ", &piece.code);
        VECTOR_PUSH(&support->pieces, piece);
    }
}

void support_note(Support *support, Slice code) {
    if (support->pieces.count == 0) {
        read_pieces(support, "replay/export/support.inc");
        read_pieces(support, "replay/export/checks.inc");
    }
    Text bare = {0};
    for (size_t i = 0; i < support->pieces.count; i++) {
        SupportPiece *piece = &support->pieces.items[i];
        if (piece->needed || slice_find_slice(code, piece->name) == NULL) {
            continue;
        }
        if (bare.size == 0) {
            add_without_comments_and_strings(&bare, code);
        }
        piece->needed = slice_find_slice(text_slice(&bare), piece->name) != NULL;
    }
    text_free(&bare);
}

// The reference gets only the operations that the program uses. The checks themselves use a slice.
static void list_operations(const Support *support, Text *list, Text *includes) {
    uint64_t used = support->operations | (uint64_t)1 << REF_SLICE;
    text_add(list, "#define REF_OPERATIONS(X)");
#define ADD(NAME, name)                                                                            \
    _Static_assert(REF_##NAME < 64, "each operation has a bit");                                   \
    text_add(list, (used >> REF_##NAME & 1) != 0 ? " X(" #NAME ", " #name ")" : "");               \
    text_add(includes,                                                                             \
             (used >> REF_##NAME & 1) != 0 ? "#include \"kernels/reference/" #name ".h\"\n" : "");
    REF_OPERATIONS(ADD)
#undef ADD
    text_add(list, "\n");
}

void support_write(Support *support, FILE *out) {
    support_note(support, slice_of(""));
    for (size_t i = support->pieces.count; i-- > 0;) {
        if (support->pieces.items[i].needed) {
            support_note(support, support->pieces.items[i].code);
        }
    }
    Text list = {0};
    Text includes = {0};
    list_operations(support, &list, &includes);
    const Substitute substitutes[] = {{"kernels/reference/operation_list.h", text_slice(&list)},
                                      {"kernels/reference/operations.h", text_slice(&includes)}};
    Paster paster = {.out = out, substitutes, COUNT_OF(substitutes)};
    for (size_t i = 0; i < support->pieces.count; i++) {
        if (support->pieces.items[i].needed) {
            paster_write(&paster, support->pieces.items[i].code);
            fputc('\n', out);
        }
    }
    paster_free(&paster);
    text_free(&list);
    text_free(&includes);
}

void support_free(Support *support) {
    VECTOR_FREE(&support->pieces);
}
