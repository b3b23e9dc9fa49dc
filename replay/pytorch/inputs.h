// The inputs of a call as PyTorch tensors, with the logged layout and the data of a replay.
#pragma once

#include "replay/pytorch/translation.h"

// PyTorch tells cuDNN of no greater alignment than this.
enum { LARGEST_ALIGNMENT = 32 };

typedef struct {
    const char *name;     // in the log or in reports
    Tensor shape;         // as the script views it
    const Recipe *recipe; // that has its buffer; NULL if the log has none for it
    size_t buffer;
    uint64_t declared_alignment; // in bytes, where PyTorch takes it from the address; or 0
} TorchInput;

// The buffer of this name in the call, or else in the forward calls that a replay makes for it.
// The shape is the buffer's own. An input without a recipe gets the default data for its name.
TorchInput input_named(const Translator *translator, const char *names);
TorchInput input_of_graph(const Translator *translator, const GraphTensor *tensor);
// The same buffer, viewed as packed with these dimensions.
TorchInput input_packed(const Translator *translator, TorchInput input, const DataType *type,
                        size_t rank, const int64_t *dims);
// Whether the call itself was passed a null pointer for it.
bool input_is_null(const Translator *translator, TorchInput input);
// Whether the sender's values for it were saved.
bool input_is_saved(TorchInput input);
// Whether it holds the default data, on which sums do not cancel.
bool input_is_mild(const Translator *translator, TorchInput input);

// Refuses the call unless PyTorch can have such a tensor.
bool input_check_shape(Translator *translator, const char *name, const Tensor *shape);
// Writes the lines that make the tensor, or refuses the call. `suffix` follows the expression.
bool input_write(Translator *translator, const char *variable, TorchInput input,
                 const char *suffix);
// The `count` 32-bit integers that an input holds. Refuses the call if it has fewer.
bool input_integers(Translator *translator, TorchInput input, size_t count, Integers *integers);
