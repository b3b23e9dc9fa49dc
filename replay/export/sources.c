// A compiler cache does not see the files that the assembler includes here: ccache:disable
#include "replay/export/sources.h"

// The list holds the path and the text of each file as two strings, and ends with an empty path.
__asm__(".pushsection .rodata\nembedded_sources:\n.include \"" SOURCE_LIST
        "\"\n.byte 0\n.popsection");
extern const char embedded_sources[] __attribute__((visibility("hidden")));

Slice source_text(Slice path) {
    for (const char *next = embedded_sources; *next != '\0';) {
        const char *name = next;
        Slice text = slice_of(name + strlen(name) + 1);
        if (slice_is(path, name)) {
            return text;
        }
        next = text.data + text.size + 1;
    }
    return slice_of("");
}

static Slice text_for(const Paster *paster, Slice path) {
    for (size_t i = 0; i < paster->substitute_count; i++) {
        if (slice_is(path, paster->substitutes[i].path)) {
            return paster->substitutes[i].text;
        }
    }
    return source_text(path);
}

void paster_write(Paster *paster, Slice code) {
    for (Slice line; slice_take_line(&code, &line);) {
        if (slice_take(&line, "#include \"")) {
            Slice path = slice_without_suffix(line, "\"");
            if (map_get(&paster->pasted, hash_slice(0, path)) == NULL) {
                map_put(&paster->pasted, hash_slice(0, path), paster);
                paster_write(paster, text_for(paster, path));
            }
        } else if (!slice_is(line, "#pragma once")) {
            fprintf(paster->out, "%.*s\n", SLICE_ARGS(line));
        }
    }
}

void paster_free(Paster *paster) {
    map_free(&paster->pasted);
}
