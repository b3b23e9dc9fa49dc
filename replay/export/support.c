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

void support_add(Text *text, Slice code) {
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
        piece->needed = slice_find_slice(code, piece->name) != NULL;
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
}
