// A compiler cache does not see the files that the assembler includes here: ccache:disable
#include "replay/export/sources.h"

#include "base/embedded.h"

EMBEDDED_FILES(embedded_sources);

Slice source_text(Slice path) {
    return embedded_file(embedded_sources, path);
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
