// The recipe of a convolution that is known only from PyTorch's error message.
#include "replay/plan/edit.h"
#include "replay/plan/invocation.h"

static bool read_ranking(const Edit *call, Error *error) {
    static const struct {
        const char *function, *query, *renames;
    } rankings[] = {
        {"cudnnConvolutionForward", "cudnnGetConvolutionForwardAlgorithm_v7",
         "srcDesc=xDesc filterDesc=wDesc destDesc=yDesc"},
        {"cudnnConvolutionBackwardData", "cudnnGetConvolutionBackwardDataAlgorithm_v7",
         "filterDesc=wDesc diffDesc=dyDesc gradDesc=dxDesc"},
        {"cudnnConvolutionBackwardFilter", "cudnnGetConvolutionBackwardFilterAlgorithm_v7",
         "srcDesc=xDesc diffDesc=dyDesc gradDesc=dwDesc"},
    };
    Recipe *recipe = call->recipe;
    size_t i = 0;
    while (i + 1 < COUNT_OF(rankings) &&
           strcmp(rankings[i].function, recipe->function->name) != 0) {
        i++;
    }
    Edit query = edit_begin(call->store, recipe, call->block);
    edit_rename(&query, rankings[i].renames);
    edit_set_integer(&query, "requestedAlgoCount", 1);
    return invocation_read(call->store, recipe, api_function(slice_of(rankings[i].query)),
                           query.block, &recipe->ranking, error);
}

bool recipe_read_message(RecipeStore *store, const Field *arguments, Recipe *recipe, Error *error) {
    Edit call = edit_begin(store, recipe, arguments);
    recipe->from_message = true;
    edit_set_new_buffer(&call, "workSpace");
    edit_set_integer(&call, "workSpaceSizeInBytes", 0);
    edit_assume(&call,
                "PyTorch's message gives neither workspace nor math type; the size that this "
                "cuDNN asks for and PyTorch's default were used");
    if (edit_get(&call, "algo") == NULL) {
        edit_set_integer(&call, "algo", 0);
        edit_assume(&call, "PyTorch's message gives neither direction nor algorithm; all three "
                           "directions are run, each with the heuristics' first choice");
        if (!read_ranking(&call, error)) {
            return false;
        }
    }
    return recipe_read_arguments(store, call.block, recipe, error);
}
