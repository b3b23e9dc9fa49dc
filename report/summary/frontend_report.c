#include "report/summary/frontend_report.h"

#include <inttypes.h>

enum { SHOWN_GRAPHS = 8, SHOWN_VALUES = 16 };

static const TensorNote *note_of(const GraphNote *note, const Operand *operand) {
    return operand->has_uid ? graph_note_tensor(note, operand->uid) : NULL;
}

static void format_values(Text *text, Integers values, bool all) {
    size_t shown = page_limit(values.count, SHOWN_VALUES, all);
    text_add(text, "[");
    integers_format(text, (Integers){values.items, shown}, ", ");
    text_add(text, shown < values.count || shown == LONGEST_DUMP ? ", ...]" : "]");
}

// A name such as "conv::Y" is not the program's, but the frontend's for the result of a node.
static void format_tensor(Text *text, const Operand *operand, const TensorNote *tensor, bool all) {
    bool has_own_name = strstr(tensor->name, "::") == NULL && tensor->name[0] != '\0' &&
                        strcasecmp(tensor->name, operand->name) != 0;
    if (!has_own_name && tensor->dumps == 0) {
        return;
    }
    text_separate(text, "; ");
    text_add(text, operand->name);
    if (has_own_name) {
        text_printf(text, " is \"%s\"%s", tensor->name, tensor->dumps > 0 ? " and" : "");
    }
    if (tensor->dumps > 0) {
        text_add(text, " held ");
        format_values(text, tensor->first, all);
    }
    if (!integers_same(tensor->first, tensor->last)) {
        text_add(text, " at first and ");
        format_values(text, tensor->last, all);
        text_printf(text, " in the last of %s executions", figure_count(tensor->dumps).text);
    }
}

void frontend_write_text(Page *page, const Summary *summary, bool all) {
    const FrontendNotes *notes = &summary->job->frontend_notes;
    size_t count = 0;
    Text text = {0};
    for (size_t i = 0; notes->by_key.count > 0 && i < summary->usage.operations.count; i++) {
        const OperationUse *use = usage_operation(&summary->usage, i);
        const Problem *problem = &use->operation->problem;
        const GraphNote *note = use->used ? frontend_notes_find(notes, problem) : NULL;
        text_clear(&text);
        for (size_t k = 0; k < problem->operand_count; k++) {
            const TensorNote *tensor = note_of(note, &problem->operands[k]);
            if (tensor != NULL) {
                format_tensor(&text, &problem->operands[k], tensor, all);
            }
        }
        if (text.size > 0 && (count++ < SHOWN_GRAPHS || all)) {
            page_line(page, TONE_PLAIN, count == 1 ? "FRONTEND" : "", "in call %" PRIu64 ", %s",
                      use->first.number, text_string(&text));
        }
    }
    page_more(page, count - page_limit(count, SHOWN_GRAPHS, all));
    text_free(&text);
}

void json_add_frontend_tensors(cJSON *object, const Job *job, const Problem *problem) {
    const GraphNote *note = frontend_notes_find(&job->frontend_notes, problem);
    cJSON *list = note != NULL ? json_add_array(object, "frontend_tensors") : NULL;
    for (size_t i = 0; i < problem->operand_count; i++) {
        const TensorNote *tensor = note_of(note, &problem->operands[i]);
        if (tensor == NULL) {
            continue;
        }
        cJSON *entry = json_add_object(list, NULL);
        json_add_text(entry, "tensor", problem->operands[i].name);
        json_add_integer(entry, "uid", tensor->uid);
        json_add_text(entry, "name", tensor->name[0] != '\0' ? tensor->name : NULL);
        json_add_count(entry, "dumps", tensor->dumps);
        json_add_integers(entry, "first_values", tensor->first);
        json_add_integers(entry, "last_values", tensor->last);
    }
}
