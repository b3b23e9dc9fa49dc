// The rules of the file that CUDNN_ERRATA_JSON_FILE names. cudnn-frontend reads it for PyTorch, JAX
// and TensorFlow, which then pass over each execution plan that a rule matches.
#pragma once

#include <stdio.h>

#include "replay/verdict/results.h"

// The name of a graph in a rule, such as "ConvFwd" or "ConvFwd_ADD_ADD_RELU_FWD".
typedef struct {
    char text[96];
    char older[96]; // as older versions of the frontend spell it: "ConvFwd_Add_Add_ReluFwd"
} ErrataTag;

// It is empty for a graph that the frameworks do not look up in the file.
ErrataTag errata_tag(const BackendPlan *plan);

typedef struct {
    ErrataTag tag;
    int64_t engine;
    uint64_t first_version, end_version; // the end is not included, and 0 means none
    const Measured *cause;               // the choice that failed; NULL for a rule of PyTorch's
} ErrataRule;

typedef VECTOR(ErrataRule) ErrataRules;

// PyTorch drops its own rules when it is given a file, so the file has to repeat them.
void errata_add_pytorch_rules(ErrataRules *rules);
// Adds a rule against the engine of `cause`, which ran in cuDNN `version`.
void errata_add_rule(ErrataRules *rules, ErrataTag tag, const Measured *cause, uint64_t version);
bool errata_rule_blocks(const ErrataRule *rule, const ErrataTag *tag, int64_t engine,
                        uint64_t version);
// Why the rule is there, as a clause.
void errata_rule_explain(Text *text, const ErrataRule *rule);

// A rule whose tag has two spellings stands in the file with both.
void errata_write_file(FILE *out, const ErrataRules *rules);
