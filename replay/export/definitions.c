#include "replay/export/definitions.h"

#include "replay/export/generators.h"

void definitions_add(Definitions *definitions, Slice function) {
    Plan *plan = definitions->plan;
    support_note(&definitions->support, function);
    plan->failed =
        plan->failed ||
        !spool_append(&definitions->functions, &function.size, sizeof function.size,
                      &plan->error) ||
        !spool_append(&definitions->functions, function.data, function.size, &plan->error);
}

static const char *define_generator(Code *code, const Generator *generator, const Fill *fill) {
    const char *name = code_name(
        code, (generator->keep | generator->set) == 0 ? "zero_values"
              : generator->keep == 0                  ? "constant_values"
              : fill->data != NULL ? arena_printf(&code->arena, "%s_values", fill->data->name)
                                   : "positive_values");
    code_line(code, "const Generator %s = %s;", name, generator_initialiser(code, generator));
    return name;
}

const char *definitions_generator(Definitions *definitions, Code *code, const Generator *generator,
                                  const Fill *fill) {
    if (generator->kind == GENERATE_RAMP || generator->factor != 0) {
        return arena_printf(&code->arena, "(Generator)%s", generator_initialiser(code, generator));
    }
    uint64_t key =
        hash_number(hash_number(hash_number(0, generator->kind), generator->keep), generator->set);
    const char *name = map_get(&definitions->generator_by_masks, key);
    if (name == NULL) {
        name = define_generator(&definitions->generators, generator, fill);
        map_put(&definitions->generator_by_masks, key, (void *)name);
    }
    return name;
}

void definitions_write(Definitions *definitions, FILE *out) {
    Plan *plan = definitions->plan;
    Spool *spool = &definitions->functions;
    support_write(&definitions->support, out);
    if (definitions->generators.text.size > 0) {
        fprintf(out, "%s\n", text_string(&definitions->generators.text));
    }
    char *function = NULL;
    size_t size = 0;
    for (uint64_t at = 0; at < spool_size(spool) && !plan->failed; at += sizeof size + size) {
        plan->failed = !spool_read(spool, at, &size, sizeof size, &plan->error);
        function = memory_resize(function, size + 1, 1);
        plan->failed =
            plan->failed || !spool_read(spool, at + sizeof size, function, size, &plan->error);
        fwrite(function, 1, plan->failed ? 0 : size, out);
    }
    free(function);
}

void definitions_free(Definitions *definitions) {
    support_free(&definitions->support);
    code_free(&definitions->generators);
    spool_free(&definitions->functions);
    map_free(&definitions->generator_by_masks);
    map_free(&definitions->plan_by_key);
    arena_free(&definitions->arena);
}
