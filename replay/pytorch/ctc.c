#include <math.h>

#include "replay/pytorch/operations.h"

// PyTorch tells cuDNN that no label on the device is longer than this.
enum { LONGEST_DEVICE_LABEL = 255 };

// Reads an array that the call has on the host or on the device.
static bool read_integers(Translator *translator, const char *name, size_t count,
                          Integers *integers) {
    const Recipe *recipe = translator->recipe;
    int index = api_argument_index(recipe->function, name);
    if (recipe->function->arguments[index].kind == ARGUMENT_BUFFER) {
        return input_integers(translator, input_named(translator, name), count, integers);
    }
    const Value *value = &recipe->call.values[index];
    if (value->is_null || value->ints == NULL || (uint64_t)value->integer < count) {
        return translator_refuse(translator, "%s is null or too short", name);
    }
    int64_t *items = ARENA_NEW(translator->arena, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        items[i] = value->ints[i];
    }
    *integers = (Integers){items, count};
    return true;
}

static bool write_labels(Translator *translator, size_t batch, bool on_device) {
    Integers input_lengths = {0};
    Integers label_lengths = {0};
    Integers labels = {0};
    if (!read_integers(translator, "inputLengths", batch, &input_lengths) ||
        !read_integers(translator, "labelLengths", batch, &label_lengths)) {
        return false;
    }
    size_t total = 0;
    for (size_t i = 0; i < label_lengths.count; i++) {
        int64_t length = label_lengths.items[i];
        if (length < 0 || (on_device && length > LONGEST_DEVICE_LABEL)) {
            return translator_refuse(translator, "PyTorch cannot pass on the length of a label");
        }
        total += (size_t)length;
    }
    if (!read_integers(translator, "labels", total, &labels)) {
        return false;
    }
    Arena *arena = translator->arena;
    const char *before = on_device ? "torch.tensor(" : "";
    const char *after = on_device ? ", dtype=torch.int32)" : "";
    translator_line(translator, "labels = torch.tensor(%s, dtype=torch.int32%s)",
                    python_list(arena, labels), on_device ? "" : ", device=\"cpu\"");
    translator_line(translator, "input_lengths = %s%s%s", before, python_list(arena, input_lengths),
                    after);
    translator_line(translator, "label_lengths = %s%s%s", before, python_list(arena, label_lengths),
                    after);
    return true;
}

bool translate_ctc(Translator *translator) {
    const Argument *arguments = translator->computation->values.arguments;
    TorchInput probabilities = input_named(translator, "probs");
    const Tensor *shape = &probabilities.shape;
    if (!input_check_shape(translator, "probs", shape)) {
        return false;
    }
    if (shape->type->id != API_DATA_FLOAT || shape->dims.count != 3 ||
        !tensor_is_packed(shape, false)) {
        return translator_refuse(translator,
                                 "PyTorch gives cuDNN only packed floats for a CTC loss");
    }
    if (integer_at(arguments, "ctcLossDesc.normMode", -1) != API_LOSS_NORMALIZATION_SOFTMAX) {
        return translator_refuse(translator, "PyTorch always has cuDNN apply the softmax");
    }
    if (input_is_null(translator, input_named(translator, "gradients"))) {
        return translator_refuse(translator, "PyTorch always asks for the gradients");
    }
    if (!input_write(translator, "x", probabilities, "") ||
        !write_labels(translator, (size_t)shape->dims.items[1],
                      input_named(translator, "labels").recipe != NULL)) {
        return false;
    }
    translator->result.needs |= NEEDS_FUNCTIONAL;
    translator_line(translator, "targets = (labels, input_lengths, label_lengths)");
    translator_line(
        translator,
        "loss, dx = torch._cudnn_ctc_loss(x, *targets, blank=0, deterministic=%s, "
        "zero_infinity=False)",
        python_bool(integer_at(arguments, "algo", 0) == API_CTC_LOSS_ALGO_DETERMINISTIC));
    translator_begin_reference(translator, WITHOUT_CUDNN, 0);
    translator_line(translator, "x = x.double().requires_grad_()");
    translator_line(translator,
                    "expected = F.ctc_loss(x.log_softmax(2), labels.cuda(), *targets[1:], "
                    "reduction=\"none\", zero_infinity=True)");
    translator_line(translator, "expected.sum().backward()");
    translator_end_reference(translator);
    double tolerance = torch_type(shape->type)->tolerance;
    translator_compare(translator, "loss", "loss", "expected", tolerance, "1");
    // The gradient is the exponential of a difference between numbers as large as the loss.
    translator_compare(translator, "dx", "dx", "x.grad", tolerance, "1 + expected.max() / 100");
    return true;
}
