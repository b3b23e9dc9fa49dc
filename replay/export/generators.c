#include "replay/export/generators.h"

#include <inttypes.h>

static const char *format_initialiser(Code *code, NumberFormat format) {
    return arena_printf(&code->arena, "{%u, %u, 0x%" PRIx64 "}", format.exponent_bits,
                        format.fraction_bits, format.overflow);
}

const char *generator_initialiser(Code *code, const Generator *generator) {
    Arena *arena = &code->arena;
    if (generator->kind == GENERATE_RAMP) {
        return arena_printf(arena,
                            "{GENERATE_RAMP, .width = %u, .first = %s, .step = %s, .modulus = %s}",
                            generator->width, code_size(code, generator->first),
                            code_size(code, generator->step), code_size(code, generator->modulus));
    }
    const char *masks = arena_printf(arena, ".keep = 0x%016" PRIx64 ", .set = 0x%016" PRIx64,
                                     generator->keep, generator->set);
    if (generator->kind == GENERATE_BITS) {
        return arena_printf(arena, "{GENERATE_BITS, %s}", masks);
    }
    return arena_printf(arena, "{GENERATE_NUMBERS, .width = %u, %s, .format = %s%s%s}",
                        generator->width, masks, format_initialiser(code, generator->format),
                        generator->factor != 0 ? ", .factor = " : "",
                        generator->factor != 0 ? code_real(code, generator->factor, false) : "");
}

static void add_list(Code *code, Text *text, const char *name, const uint64_t *items,
                     size_t count) {
    for (size_t i = 0; i < count; i++) {
        text_printf(text, ", %s%s%s", i == 0 ? arena_printf(&code->arena, ".%s = {", name) : "",
                    code_size(code, items[i]), i + 1 == count ? "}" : "");
    }
}

static void add_numbers(Code *code, Text *text, const char *name, const Numbers *numbers) {
    static const char *const noises[] = {"SIGNED", "POSITIVE", "UNIFORM", "INTEGERS"};
    text_printf(text, ", .%s = {.mean = %s, .slope = %s, .spread = %s, .noise = NOISE_%s}", name,
                code_real(code, numbers->mean, false), code_real(code, numbers->slope, false),
                code_real(code, numbers->spread, false), noises[numbers->noise]);
}

const char *pattern_initialiser(Code *code, const Pattern *pattern) {
    static const char *const kinds[] = {"NUMBERS", "LENGTH_CYCLE", "OFFSETS", "SHUFFLE"};
    static const char *const places[] = {
        "NONE",      "ROWS",   "FIRST_COLUMN", "LEADING_COLUMNS", "BEFORE_DIAGONAL",
        "AT_RANDOM", "PADDING"};
    Text text = {0};
    text_printf(&text, "{PATTERN_%s, .width = %u, .rank = %u", kinds[pattern->kind], pattern->width,
                pattern->rank);
    add_list(code, &text, "dims", pattern->dims, pattern->rank);
    add_list(code, &text, "strides", pattern->strides, pattern->rank);
    if (pattern->kind == PATTERN_NUMBERS) {
        text_printf(&text, ", .format = %s, .row_axes = 0x%x, .column_axes = 0x%x%s%s",
                    format_initialiser(code, pattern->format), pattern->row_axes,
                    pattern->column_axes, pattern->constant_rows ? ", .constant_rows = true" : "",
                    pattern->alternate_sign ? ", .alternate_sign = true" : "");
        add_numbers(code, &text, "usual", &pattern->usual);
    }
    if (pattern->kind != PATTERN_NUMBERS || pattern->where == SPECIAL_PADDING) {
        text_printf(&text, ", .step = %s", code_size(code, pattern->step));
        add_list(code, &text, "lengths", pattern->lengths,
                 pattern->kind != PATTERN_SHUFFLE ? pattern->period : 0);
    }
    if (pattern->where != SPECIAL_NONE) {
        add_numbers(code, &text, "special", &pattern->special);
        text_printf(&text, ", .where = SPECIAL_%s", places[pattern->where]);
    }
    text_printf(&text, ", .period = %s, .phase = %s}", code_size(code, pattern->period),
                code_size(code, pattern->phase));
    return arena_take_text(&code->arena, &text);
}
