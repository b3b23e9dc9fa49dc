#include "report/diff/diff_values.h"

#include <inttypes.h>

#include "report/formats/digests.h"
#include "report/formats/json.h"

static void write_buffers(Page *page, const CallPair *pair, DigestMoment moment,
                          const char *letter) {
    Digests digests = pair->calls[0]->digests;
    for (const Digest *digest = digests.items; digest < digests.items + digests.count; digest++) {
        if (digest->moment != moment || !digest_differs(pair, digest)) {
            continue;
        }
        const Digest *other = digests_find(pair->calls[1]->digests, digest->buffer, moment);
        Text text = {0};
        digest_format(&text, digest);
        text_add(&text, " in A");
        if (other != NULL) {
            text_add(&text, "; ");
            digest_format(&text, other);
            text_printf(&text, " in %s", letter);
        }
        page_line(page, TONE_PLAIN, "", "  %s differs: %s", digest->buffer, text_string(&text));
        text_free(&text);
    }
}

static void write_pair(Page *page, const CallPair *pair, DigestMoment moment, const char *letter) {
    Text text = {0};
    problem_format(&text, &pair->calls[0]->use->operation->problem);
    page_line(page, TONE_PLAIN, "", "%s", text_string(&text));
    for (size_t i = 0; i < 2; i++) {
        const TracedCall *call = pair->calls[i];
        text_clear(&text);
        choice_format(&text, &call->use->operation->choice, true);
        page_line(page, TONE_PLAIN, "", "%s: call %" PRIu64 ", line %" PRIu64 "%s%s",
                  i == 0 ? "A" : letter, call->place.number, call->place.line,
                  text.size > 0 ? ": " : "", text_string(&text));
    }
    text_free(&text);
    write_buffers(page, pair, moment, letter);
}

static void write_reasons(Page *page, const CallPair *pair) {
    const Choice *a = &pair->calls[0]->use->operation->choice;
    const Choice *b = &pair->calls[1]->use->operation->choice;
    const AttentionSettings *attention = pair->calls[0]->use->operation->problem.attention;
    if (a->engine != b->engine || a->knobs_key != b->knobs_key) {
        page_line(page, TONE_PLAIN, "",
                  "Other engines or knobs add in another order, and so round differently.");
    } else if (a->nondeterministic || a->sums_atomically) {
        page_line(page, TONE_PLAIN, "",
                  "This operation adds in an order that changes, so two runs on one machine can "
                  "differ too.");
    }
    if (pair->calls[0]->uses_state || (attention != NULL && attention->dropout != 0)) {
        page_line(page, TONE_PLAIN, "",
                  "The call may also depend on random or saved state, which has no digest.");
    }
}

void diff_write_values(Page *page, const Group *group, const char *letter) {
    const ValueComparison *values = &group->values;
    if (values->inputs.calls[0] != NULL) {
        page_line(page, TONE_DOUBT, "INPUTS",
                  "The values first differ in the inputs of this call, so that difference comes "
                  "from outside the calls that could be compared.");
        write_pair(page, &values->inputs, DIGEST_BEFORE, letter);
    }
    if (values->outputs.calls[0] != NULL) {
        page_line(page, TONE_BAD, "OUTPUTS",
                  "This is the first call whose inputs are equal and whose outputs are not.");
        write_pair(page, &values->outputs, DIGEST_AFTER, letter);
        write_reasons(page, &values->outputs);
    }
}

static void add_pair(cJSON *parent, const char *key, const CallPair *pair, DigestMoment moment) {
    if (pair->calls[0] == NULL) {
        cJSON_AddNullToObject(parent, key);
        return;
    }
    cJSON *object = json_add_object(parent, key);
    json_add_problem(object, &pair->calls[0]->use->operation->problem);
    cJSON *buffers = json_add_array(object, "buffers");
    Digests digests = pair->calls[0]->digests;
    for (const Digest *digest = digests.items; digest < digests.items + digests.count; digest++) {
        if (digest->moment == moment && digest_differs(pair, digest)) {
            json_add_text(buffers, NULL, digest->buffer);
        }
    }
    cJSON *calls = json_add_array(object, "calls");
    for (size_t i = 0; i < 2; i++) {
        cJSON *call = json_add_object(calls, NULL);
        json_add_place(call, &pair->calls[i]->place);
        json_add_choice(call, &pair->calls[i]->use->operation->choice);
        json_add_digests(call, "digests", pair->calls[i]->digests);
    }
}

void diff_add_values(cJSON *document, const Comparison *comparison) {
    cJSON *list = json_add_array(document, "values");
    for (size_t g = 1; g < comparison->groups.count; g++) {
        const Group *group = &comparison->groups.items[g];
        if (values_differ(&group->values)) {
            cJSON *object = json_add_object(list, NULL);
            cJSON *logs = json_add_array(object, "logs");
            json_add_text(logs, NULL, comparison->groups.items[0].side->name);
            json_add_text(logs, NULL, group->side->name);
            add_pair(object, "inputs", &group->values.inputs, DIGEST_BEFORE);
            add_pair(object, "outputs", &group->values.outputs, DIGEST_AFTER);
        }
    }
}
