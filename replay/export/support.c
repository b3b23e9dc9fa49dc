#include "replay/export/support.h"

#include "base/memory.h"

__asm__(".pushsection .rodata\n"
        "support_source:\n"
        ".incbin \"" SUPPORT_SOURCE "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char support_source[] __attribute__((visibility("hidden")));

typedef struct {
    Slice name, code;
    bool needed;
} Piece;

// Comments and strings may hold anything. No string has a quote or a line end in it.
static void add_bare(Text *bare, Slice code) {
    bool in_string = false;
    bool in_comment = false;
    for (; code.size > 0; code = slice_skip(code, 1)) {
        in_comment =
            code.data[0] != '\n' && (in_comment || (!in_string && slice_starts_with(code, "//")));
        in_string ^= !in_comment && code.data[0] == '"';
        text_append(bare, (Slice){code.data, !in_comment && !in_string});
    }
}

void support_add(Text *text, Slice code) {
    Text bare = {0};
    add_bare(&bare, code);
    VECTOR(Piece) pieces = {0};
    Slice rest = slice_of(support_source);
    Slice before;
    for (bool more = slice_take_until(&rest, "\n//: ", &before); more;) {
        Piece piece = {0};
        slice_take_line(&rest, &piece.name);
        piece.code = rest;
        more = slice_take_until(&rest, "\n//: ", &piece.code);
        VECTOR_PUSH(&pieces, piece);
    }
    for (size_t i = pieces.count; i-- > 0;) {
        Piece *piece = &pieces.items[i];
        piece->needed = slice_find_slice(text_slice(&bare), piece->name) != NULL;
        for (const Piece *later = piece + 1; later < pieces.items + pieces.count; later++) {
            piece->needed |= later->needed && slice_find_slice(later->code, piece->name) != NULL;
        }
    }
    for (size_t i = 0; i < pieces.count; i++) {
        if (pieces.items[i].needed) {
            text_printf(text, "%.*s\n", SLICE_ARGS(pieces.items[i].code));
        }
    }
    VECTOR_FREE(&pieces);
    text_free(&bare);
}
