#include "replay/verdict/saved_results.h"

#include "replay/verdict/blame.h"
#include "replay/verdict/output_faults.h"

// One result, either here or as the sender got it.
typedef struct {
    uint64_t nan;
    bool has_reference;
    RefComparison reference;
    bool is_wrong; // by the reference, and not through a NaN or an Inf among the inputs
} Side;

typedef struct {
    const char *name;
    const SavedBuffer *saved;
    RefShape shape; // in which the reference gives positions
    NanComparison nan;
    Side here, sender;
    bool is_sender_known;
} Output;

static bool fails(const Side *side) {
    return side->nan > 0 || side->is_wrong;
}

static void add_reference(const SavedResults *results, const RefComparison *comparisons,
                          size_t buffer, Output *output, Side *side) {
    const RefProgram *program = results->program;
    for (int i = 0; program != NULL && i < program->output_count; i++) {
        const RefTensor *tensor = &program->tensors[program->outputs[i].tensor];
        if ((size_t)tensor->buffer == buffer) {
            output->shape = tensor->shape;
            side->has_reference = true;
            side->reference.elements += comparisons[i].elements;
            ref_comparison_join(&side->reference, &comparisons[i]);
        }
    }
    side->is_wrong = side->reference.wrong > 0 && results->recipe->saved->bad_number == NULL;
}

static Output output_of(const SavedResults *results, size_t buffer, const SavedBuffer *saved) {
    Output output = {results->recipe->buffers[buffer].name, saved,
                     .nan = compare_nan(&saved->layout, results->results[buffer], saved->after),
                     .is_sender_known = saved->after.data != NULL || saved->has_nan_count};
    output.here.nan = output.nan.here;
    add_reference(results, results->here, buffer, &output, &output.here);
    output.sender.nan = saved->after.data != NULL ? output.nan.sender : saved->nan_count;
    if (saved->after.data != NULL) {
        add_reference(results, results->sender, buffer, &output, &output.sender);
    }
    return output;
}

// Atomic additions and races move the edge of a region that is wrong, but not most of it.
static bool is_nearly_all(uint64_t part, uint64_t one, uint64_t other) {
    uint64_t whole = one > other ? one : other;
    return part >= whole - whole / 10;
}

static bool fail_alike(const Output *output) {
    const Side *here = &output->here;
    const Side *sender = &output->sender;
    if (output->saved->after.data == NULL) {
        return !output->is_sender_known || here->nan == sender->nan;
    }
    if (here->nan > 0 || sender->nan > 0) {
        return is_nearly_all(output->nan.shared, here->nan, sender->nan);
    }
    uint64_t ours = here->is_wrong ? (uint64_t)here->reference.wrong : 0;
    uint64_t theirs = sender->is_wrong ? (uint64_t)sender->reference.wrong : 0;
    return ours + theirs == 0 ||
           (is_nearly_all(ours < theirs ? ours : theirs, ours, theirs) &&
            here->reference.worst.position == sender->reference.worst.position);
}

static void describe_side(Text *text, const Side *side, const Side *other) {
    uint64_t wrong = (uint64_t)side->reference.wrong;
    if (side->nan > 0) {
        text_printf(text, "%s NaN", figure_count(side->nan).text);
    } else if (side->is_wrong) {
        text_printf(text, "%s wrong element%s", figure_count(wrong).text, plural(wrong));
    } else {
        text_add(text, other->nan > 0 ? "no NaN" : "no wrong element");
    }
}

static void describe_output(Text *text, const Output *output) {
    bool has_bytes = output->saved->after.data != NULL;
    text_separate(text, "; ");
    text_printf(text, "%s has ", output->name);
    describe_side(text, &output->here, &output->sender);
    if (output->here.nan > 0) {
        text_add(text, ", the first at ");
        shape_format_position(text, &output->saved->layout.shape, output->nan.first_here);
    }
    if (!has_bytes && (!output->is_sender_known || output->here.nan + output->sender.nan == 0)) {
        text_add(text, ", and the sender's was not saved");
    } else if (output->nan.same_bits && fail_alike(output)) {
        text_add(text, ", and is the sender's bit for bit");
    } else {
        text_add(text, ", and the sender's had ");
        describe_side(text, &output->sender, &output->here);
        if (has_bytes && output->here.nan > 0 && output->sender.nan > 0) {
            text_printf(text, ", %s of them at the same places",
                        figure_count(output->nan.shared).text);
        }
    }
}

static void blame_wrong_element(Blame *blame, const Output *output, const Side *side) {
    const RefElement *worst = &side->reference.worst;
    Text position = {0};
    shape_format_position(&position, &output->shape, worst->position);
    blame_set(blame, BLAME_CUDNN,
              "from the same inputs the reference computes %.9g for %s%s, within %.2g, and %s %.9g",
              worst->expected, output->name, text_string(&position), worst->bound,
              side == &output->here ? "cuDNN gives" : "the sender's cuDNN or GPU gave",
              isnan(worst->got) ? NAN : worst->got);
    text_free(&position);
}

// The reference leaves out what depends on a NaN, and whatever the call need not write.
static void blame_output(const SavedResults *results, const Output *output, const Side *side,
                         Blame *blame) {
    const RefComparison *reference = &side->reference;
    const char *bad_number = results->recipe->saved->bad_number;
    bool is_whole = side->has_reference && reference->visited == reference->elements;
    if (side->is_wrong) {
        blame_wrong_element(blame, output, side);
    } else if (bad_number != NULL && is_whole && (uint64_t)reference->not_finite >= side->nan) {
        blame_set(blame, BLAME_UNKNOWN,
                  "%s. By the reference the NaN in %s do not depend on that, but cuDNN may read "
                  "padding and multiply it by 0",
                  bad_number, output->name);
    } else if (bad_number != NULL) {
        blame_set(blame, BLAME_INPUTS, "%s", bad_number);
    } else if (reference->overflowed > 0) {
        blame_set(blame, BLAME_INPUTS,
                  "they are too large, since the reference for %s also outgrows its type",
                  output->name);
    } else if (is_whole && reference->undefined > 0 && !results->is_partial) {
        blame_set(blame, BLAME_INPUTS,
                  "the reference has no number there either, so %s is not defined for them",
                  output->name);
    } else {
        blame_set(blame, BLAME_UNKNOWN, "the inputs hold no NaN, and %s %s",
                  side->has_reference || output->here.has_reference
                      ? "the reference was not computed for the NaN in"
                      : "there is no reference for",
                  output->name);
    }
}

// What all the results show.
typedef struct {
    bool fails_here, fails_for_sender, differs;
    bool has_nan_here;
    uint64_t faulty_outputs;
    Blame here, sender;
    Text text;
} Findings;

// One wrong element shows that cuDNN is at fault, whatever the inputs did to the other results.
static void keep_blame(const SavedResults *results, const Output *output, const Side *side,
                       Blame *kept) {
    static const int weights[] = {[BLAME_UNKNOWN] = 1, [BLAME_INPUTS] = 2, [BLAME_CUDNN] = 3};
    Blame blame;
    blame_output(results, output, side, &blame);
    if (weights[blame.culprit] > weights[kept->culprit]) {
        *kept = blame;
    }
}

static void add_output(const SavedResults *results, const Output *output, Findings *findings) {
    // If nothing is known of the sender's result, a NaN that the inputs explain is no failure.
    bool fails_here = output->is_sender_known ? fails(&output->here) : output->here.is_wrong;
    if (fails_here) {
        findings->fails_here = true;
        findings->has_nan_here |= output->here.nan > 0;
        findings->faulty_outputs += hash_slice(0, slice_of(output->name));
        keep_blame(results, output, &output->here, &findings->here);
    }
    if (fails(&output->sender)) {
        findings->fails_for_sender = true;
        keep_blame(results, output, &output->sender, &findings->sender);
    }
    if (fails_here || fails(&output->sender)) {
        describe_output(&findings->text, output);
    }
    findings->differs |= !fail_alike(output);
}

static bool conclude(const SavedResults *results, Findings *findings, Attempt *attempt) {
    const char *text = text_string(&findings->text);
    bool is_alike = findings->fails_here && findings->fails_for_sender && !findings->differs;
    // With other state than the sender's, only a NaN that comes from the inputs shows anything.
    bool is_from_inputs = is_alike && results->recipe->saved->bad_number != NULL;
    if ((!findings->fails_here && !findings->fails_for_sender) ||
        (results->lacks_state && !is_from_inputs)) {
        return true;
    }
    if (!findings->fails_here) {
        attempt->sender = SENDER_FAILED_ALONE;
        attempt->blame = findings->sender;
        attempt_end(attempt, ATTEMPT_SUCCEEDED, "does not go wrong here on the saved values: %s",
                    text);
        return true;
    }
    attempt->sender = is_alike                     ? SENDER_FAILED_ALIKE
                      : findings->fails_for_sender ? SENDER_FAILED_OTHERWISE
                                                   : SENDER_DID_NOT_FAIL;
    attempt->blame = findings->here;
    attempt->cause = findings->has_nan_here ? CHECK_NOT_FINITE : CHECK_REFERENCE;
    attempt->faulty_outputs = findings->faulty_outputs;
    return attempt_end(attempt, ATTEMPT_UNSOUND, "goes wrong on the saved values%s: %s",
                       is_alike                     ? ", as it did for the sender"
                       : findings->fails_for_sender ? ", but not as it did for the sender"
                                                    : "",
                       text);
}

bool saved_results_judge(const SavedResults *results, Attempt *attempt) {
    Findings findings = {0};
    for (size_t i = 0; i < results->recipe->buffer_count; i++) {
        const SavedBuffer *saved = saved_result(results->recipe, i);
        if (saved != NULL) {
            Output output = output_of(results, i, saved);
            add_output(results, &output, &findings);
        }
    }
    bool goes_on = conclude(results, &findings, attempt);
    text_free(&findings.text);
    return goes_on;
}
