#include "model/computation/operation.h"

void operation_format(Text *text, const Operation *operation, bool with_knobs) {
    problem_format(text, &operation->problem);
    Text choice = {0};
    choice_format(&choice, &operation->choice, with_knobs);
    text_printf(text, "%s%s", choice.size > 0 ? "; " : "", text_string(&choice));
    text_free(&choice);
}
