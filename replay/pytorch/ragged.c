#include "replay/pytorch/ragged.h"

static bool read_integers(Translator *translator, const GraphTensor *tensor, size_t count,
                          Integers *integers) {
    if (tensor == NULL || tensor->shape.type == NULL || tensor->shape.type->id != API_DATA_INT32) {
        return translator_refuse(translator,
                                 "PyTorch gives cuDNN lengths and offsets as 32-bit integers");
    }
    return input_integers(translator, input_of_graph(translator, tensor), count, integers);
}

bool ragged_lengths(Translator *translator, AttentionTensor role, Integers *lengths) {
    const CallValues *values = &translator->computation->values;
    int64_t batch = values->attention->settings.batch;
    if (batch < 1) {
        return translator_refuse(translator, "the log does not show its batch size");
    }
    if (!read_integers(translator, attention_tensor(values->attention, values->graph, role),
                       (size_t)batch, lengths)) {
        return false;
    }
    for (size_t i = 0; i < lengths->count; i++) {
        if (lengths->items[i] < 0) {
            return translator_refuse(translator, "a sequence has a negative length");
        }
    }
    return true;
}

bool ragged_view(Translator *translator, const GraphTensor *tensor, Integers lengths,
                 TorchInput *input) {
    Integers offsets = {0};
    if (!read_integers(translator, tensor->ragged_offsets, lengths.count, &offsets)) {
        return false;
    }
    const int64_t *dims = input->shape.dims.items;
    const int64_t *strides = input->shape.strides.items;
    // Doubles hold these products exactly as far as 32-bit offsets reach, and never overflow.
    bool is_packed = (double)dims[1] * (double)strides[1] <= (double)strides[2] || dims[1] == 1;
    int64_t rows = 0;
    for (size_t i = 0; i < offsets.count; i++) {
        is_packed &= (double)offsets.items[i] * (double)tensor->ragged_multiplier ==
                     (double)rows * (double)strides[2];
        rows += lengths.items[i];
    }
    if (!is_packed) {
        return translator_refuse(
            translator, "PyTorch would put each sequence of %s right after the one before it",
            input->name);
    }
    Arena *arena = translator->arena;
    input->shape.dims = integers_copy((Integers){(int64_t[]){rows, dims[1], dims[3]}, 3}, arena);
    input->shape.strides =
        integers_copy((Integers){(int64_t[]){strides[2], strides[1], 1}, 3}, arena);
    return true;
}

void ragged_write_lengths(Translator *translator, const char *side, Integers lengths) {
    translator_line(translator, "%s_lengths = %s", side, python_list(translator->arena, lengths));
    translator_line(translator, "%s_starts = torch.tensor([0, *%s_lengths]).cumsum(0).int()", side,
                    side);
}

void ragged_write_reference(Translator *translator, const char *options) {
    translator_line(translator, "qs, ks, vs = (t.double().transpose(0, 1) for t in (q, k, v))");
    translator_line(translator, "sequences = zip(qs.split(q_lengths, 1), ks.split(k_lengths, 1), "
                                "vs.split(k_lengths, 1), strict=True)");
    translator_line(translator,
                    "parts = [F.scaled_dot_product_attention(*each, %s) for each in sequences]",
                    options);
    translator_line(translator, "expected = torch.cat(parts, 1).transpose(0, 1)");
}
