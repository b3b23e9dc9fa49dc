#include "replay/pytorch/translation.h"

// A reference that needs more than this may not fit where the call itself does.
#define LARGE_REFERENCE_BYTES 0x1p30

const TorchType torch_types[TORCH_TYPES] = {
    {API_DATA_HALF, "half", 0.005, "0x8FFF8FFF, 0x30003000"},
    {API_DATA_BFLOAT16, "bfloat16", 0.03, "0x81FF81FF, 0x3E003E00"},
    {API_DATA_FLOAT, "float", 0.001, "0x81FFFFFF, 0x3E000000"},
    {API_DATA_DOUBLE, "double", 1e-9,
     "torch.tensor([-1, 0x803FFFFF] * 2), torch.tensor([0, 0x3FC00000] * 2)"},
};

const TorchType *torch_type(const DataType *type) {
    for (size_t i = 0; type != NULL && i < TORCH_TYPES; i++) {
        if (torch_types[i].id == type->id) {
            return &torch_types[i];
        }
    }
    return NULL;
}

void translator_line(Translator *translator, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_printf(&translator->lines, "%*s", 4 * translator->depth, "");
    text_vprintf(&translator->lines, format, arguments);
    text_add(&translator->lines, "\n");
    va_end(arguments);
}

bool translator_refuse(Translator *translator, const char *format, ...) {
    if (translator->result.refusal != NULL) {
        return false;
    }
    Text reason = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&reason, format, arguments);
    va_end(arguments);
    translator->result.refusal = arena_take_text(translator->arena, &reason);
    return false;
}

bool translator_check(Translator *translator, const Refusal *refusals, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (refusals[i].applies) {
            return translator_refuse(translator, "%s", refusals[i].reason);
        }
    }
    return true;
}

bool translator_check_factors(Translator *translator) {
    FOR_EACH_ARGUMENT (argument, translator->computation->values.arguments) {
        double value = 0;
        bool is_alpha = slice_starts_with(argument->name, "alpha");
        if ((is_alpha || slice_starts_with(argument->name, "beta")) &&
            (!argument_real(argument, &value) || value != (is_alpha ? 1 : 0))) {
            return translator_refuse(translator, "PyTorch always passes %d for %.*s", is_alpha,
                                     SLICE_ARGS(argument->name));
        }
    }
    return true;
}

void translator_begin_reference(Translator *translator, const char *context, double bytes) {
    translator_line(translator, "torch.cuda.synchronize()");
    translator->guards_reference = bytes > LARGE_REFERENCE_BYTES;
    if (translator->guards_reference) {
        translator_line(translator, "try:");
        translator->depth++;
    }
    if (context != NULL) {
        translator_line(translator, "with %s:", context);
        translator->depth++;
    }
}

void translator_end_reference(Translator *translator) {
    translator->depth = translator->guards_reference ? 1 : 0;
}

void translator_finish(Translator *translator) {
    translator->depth = 0;
    if (translator->guards_reference) {
        translator_line(translator, "except RuntimeError as error:");
        translator_line(translator,
                        "    print(\"cuDNN ran, but its result could not be compared:\", error)");
        translator_line(translator, "    raise SystemExit(2) from None");
    }
}

void translator_compare(Translator *translator, const char *name, const char *result,
                        const char *expected, double tolerance, const char *size) {
    translator->result.needs |= NEEDS_COMPARE;
    translator_line(translator, "compare(\"%s\", %s, %s, %g%s%s)", name, result, expected,
                    tolerance, size != NULL ? ", " : "", size != NULL ? size : "");
}

void translator_check_finite(Translator *translator, const char *results) {
    translator_line(translator, "for result in %s:", results);
    translator_line(translator, "    assert result.isfinite().all(), \"a result has NaN or Inf\"");
}
