// Lowers one scheduled call to the actions that make it. They do not depend on the call's
// addresses or slots, so in an exported program many calls share the function that holds them.
#pragma once

#include "replay/actions/check_plan.h"
#include "replay/actions/step_actions.h"

// Some adaptations depend on the machine, which is known only when the actions are carried out.
typedef enum {
    WHEN_NEVER,
    WHEN_ON_OTHER_MACHINE, // the cuDNN version or the model of GPU is not the logged one
    WHEN_ALWAYS,
} When;

// A call's actions come in this order.
typedef enum {
    // Builds the descriptors or the execution plan. `when` says whether the heuristics may replace
    // an engine that cannot be built.
    ACTION_PREPARE,
    // Gives the buffer the size that cuDNN asks for, if that is larger. The buffer keeps its
    // alignment, and no longer overlaps any other.
    ACTION_GROW,
    // Gives a graph's workspace the size that its plan asks for. `when` says whether a workspace
    // that was null in the log may get memory.
    ACTION_SIZE_WORKSPACE,
    // Gives each buffer an address with its logged alignment and overlap; see replay/plan/layout.h.
    ACTION_PLACE,
    ACTION_POISON,        // fills the whole block and its guard zones with NaN
    ACTION_FILL,          // fills the buffer, at its present size, from `generator` and `seed`
    ACTION_UPLOAD,        // copies the recipe's list of integers into the buffer
    ACTION_RESTORE_STATE, // copies a slot into the buffer, unless the slot is empty
    // Copies the sender's saved bytes into the buffer. `when` says whether they may be left out,
    // which state has to be where its layout may differ.
    ACTION_LOAD_SAVED,
    // Fills the gaps between the elements of strided buffers with NaN, unless another buffer has
    // its elements there.
    ACTION_POISON_GAPS,
    // Runs ref_store on `program`. That reads a copy of the block, and writes into the block.
    ACTION_STORE_FORWARD,
    ACTION_BIND,     // builds whatever holds the buffers' addresses, such as a variant pack
    ACTION_SNAPSHOT, // copies the block for ACTION_CHECK
    ACTION_APPLY_PRESSURE,
    ACTION_CALL,
    ACTION_LAUNCH_GRAPH, // launches the CUDA graph that the call filled, on the handle's stream
    ACTION_REPORT,       // looks at the status; a failure ends the list here
    ACTION_KEEP_STATE,   // copies the buffer into a slot, in the last round only
    // Compares the results with the sender's, and both with `program`, if there is one. `when` is
    // that of loading the call's state.
    ACTION_COMPARE_SAVED,
    // Runs ref_compare on `program`, if there is one, and the checks that need no reference.
    ACTION_CHECK,
    ACTION_REPEAT, // goes back to the action after ACTION_PLACE, until `rounds` have been made
    ACTION_TIME,
} ActionKind;

typedef struct {
    ActionKind kind;
    When when;
    size_t buffer;      // an index into the recipe's buffers
    size_t state;       // an index into the call's StateSlots
    bool is_adaptation; // the user is told if the buffer grows
    bool may_vary;      // for a check: two runs on the same data may give different bits
    bool is_hard_data;  // for a check: see judge_output in replay/verdict/output_faults.h
    const RefProgram *program;
    double seconds; // for a check: the limit of RefRun
    uint64_t rounds;
    uint64_t seed;
    Generator generator;
} Action;

typedef VECTOR(Action) Actions;

// Replaces the contents of `actions`. `recipe` is the call's own, or the translation that stands in
// for it in a cuDNN that lacks its function.
void lower_call(const ReplayOptions *options, const ScheduledCall *call, const Recipe *recipe,
                Actions *actions);

// When the heuristics may choose the engine of a step that runs a graph.
When when_engine_may_change(const ReplayOptions *options, const Step *step);
