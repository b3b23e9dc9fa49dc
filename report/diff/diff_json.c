#include "report/diff/conclusions.h"
#include "report/diff/diff_report.h"
#include "report/diff/diff_times.h"
#include "report/diff/diff_values.h"
#include "report/formats/json.h"

static void add_aspects(cJSON *object, Aspects aspects) {
    cJSON *list = json_add_array(object, "differences");
    for (Aspects aspect = 1; aspect <= ASPECT_LAST; aspect <<= 1) {
        if (aspects & aspect) {
            json_add_text(list, NULL, aspect_name(aspect));
        }
    }
}

static void add_fields(cJSON *object, FieldDifferences differences, const Side *a, const Side *b) {
    cJSON *list = json_add_array(object, "fields");
    for (size_t i = 0; i < differences.named_count; i++) {
        cJSON *field = json_add_object(list, NULL);
        json_add_text(field, "field", differences.named[i].name);
        cJSON *logs = json_add_array(field, "logs");
        cJSON *values = json_add_array(field, "values");
        for (size_t k = 0; k < 2; k++) {
            json_add_text(logs, NULL, (k == 0 ? a : b)->name);
            json_add_text(values, NULL, differences.named[i].values[k]);
        }
    }
    json_add_count(object, "fields_not_listed", differences.count - differences.named_count);
}

static void add_groups(cJSON *document, const Comparison *comparison) {
    cJSON *names = json_add_array(document, "logs");
    for (size_t s = 0; s < comparison->sides->list.count; s++) {
        json_add_text(names, NULL, comparison->sides->list.items[s]->name);
    }
    cJSON *groups = json_add_array(document, "groups");
    for (size_t g = 0; g < comparison->groups.count; g++) {
        const Group *group = &comparison->groups.items[g];
        cJSON *members = json_add_array(groups, NULL);
        for (size_t i = 0; i < group->members.count; i++) {
            json_add_text(members, NULL,
                          comparison->sides->list.items[group->members.items[i]]->name);
        }
    }
    json_add_text(document, "odd_one_out",
                  comparison->odd_one_out != NULL ? comparison->odd_one_out->name : NULL);
}

static void add_environment(cJSON *document, const Comparison *comparison) {
    cJSON *list = json_add_array(document, "environment");
    for (MachineFact fact = 0; fact < FACT_COUNT; fact++) {
        if (comparison->fact_differs[fact]) {
            cJSON *entry = json_add_object(list, NULL);
            json_add_text(entry, "field", fact_key(fact));
            cJSON *values = json_add_array(entry, "values");
            for (size_t s = 0; s < comparison->sides->list.count; s++) {
                json_add_text(values, NULL, comparison->machines[s].facts[fact]);
            }
        }
    }
}

static void add_use(cJSON *list, const Side *side, const SideProblem *entry,
                    const Failure *failure) {
    cJSON *object = json_add_object(list, NULL);
    json_add_text(object, "log", side->name);
    json_add_place(object, failure != NULL ? &failure->place
                           : entry != NULL ? &entry->first
                                           : &(CallPlace){0});
    json_add_text(object, "status", failure != NULL ? failure->status : NULL);
    cJSON_AddBoolToObject(object, "autotuned", entry != NULL && entry->tuned);
    cJSON *choices = json_add_array(object, "choices");
    for (const UsedChoice *used = entry != NULL ? entry->used : NULL; used != NULL;
         used = used->next) {
        json_add_choice(json_add_object(choices, NULL), used->choice);
    }
}

// Only each group's first side is listed, so that the size does not follow the number of ranks.
static void add_uses(cJSON *object, const Comparison *comparison, const Problem *problem) {
    cJSON *list = json_add_array(object, "logs");
    for (size_t g = 0; g < comparison->groups.count; g++) {
        const Side *side = comparison->groups.items[g].side;
        const SideProblem *entry = problem != NULL ? side_problem(side, problem) : NULL;
        if (problem == NULL || entry != NULL) {
            add_use(list, side, entry, entry != NULL ? entry->failure : side->other_failure);
        }
    }
}

static void add_arrangement(cJSON *parent, const Change *change, const UseDifference *difference) {
    cJSON *object = json_add_object(parent, "arrangement");
    json_add_count_if(object, "repetition", difference->repetition > 0, difference->repetition);
    cJSON *logs = json_add_array(object, "logs");
    for (size_t i = 0; i < 2; i++) {
        cJSON *entry = json_add_object(logs, NULL);
        json_add_text(entry, "log", change->sides[i]->name);
        json_add_place(entry, &difference->variants[i]->first);
        json_add_choice(entry, &difference->variants[i]->use->operation->choice);
    }
}

// If the failures of other calls differ, they come first.
static void add_changed(cJSON *list, const void *context, size_t index) {
    const Comparison *comparison = context;
    cJSON *object = json_add_object(list, NULL);
    if (comparison->other_failures_differ && index == 0) {
        json_add_problem(object, &(Problem){"other_call", .parameters = ""});
        add_aspects(object, ASPECT_OUTCOME);
        json_add_count(object, "work", 0);
        add_fields(object, (FieldDifferences){0}, NULL, NULL);
        add_uses(object, comparison, NULL);
        return;
    }
    const Change *change = &comparison->changed.items[index - comparison->other_failures_differ];
    UseDifference difference =
        change->sides[0] != NULL ? change_difference(change) : (UseDifference){0};
    json_add_problem(object, change->problem);
    add_aspects(object, change->aspects);
    cJSON_AddNumberToObject(object, "work", change->work);
    add_fields(object, difference.fields, change->sides[0], change->sides[1]);
    if (difference.variants[0] != NULL) {
        add_arrangement(object, change, &difference);
    }
    add_uses(object, comparison, change->problem);
}

static void add_only_in(cJSON *list, const void *context, size_t index) {
    const Comparison *comparison = context;
    const Exclusive *exclusive = &comparison->only_in.items[index];
    cJSON *object = json_add_object(list, NULL);
    json_add_problem(object, exclusive->entry->problem);
    cJSON_AddNumberToObject(object, "work", exclusive->work);
    add_uses(object, comparison, exclusive->entry->problem);
    if (exclusive->nearest == NULL) {
        cJSON_AddNullToObject(object, "nearest");
        return;
    }
    cJSON *nearest = json_add_object(object, "nearest");
    json_add_text(nearest, "log", exclusive->lacking->name);
    json_add_place(nearest, &exclusive->nearest->first);
    json_add_problem(nearest, exclusive->nearest->problem);
    add_aspects(nearest, exclusive->aspects);
    add_fields(nearest, differences_of_problems(exclusive->entry, exclusive->nearest),
               exclusive->side, exclusive->lacking);
}

static void add_divergences(cJSON *document, const Comparison *comparison) {
    cJSON *list = json_add_array(document, "partings");
    for (size_t g = 1; g < comparison->groups.count; g++) {
        const Divergence *divergence = &comparison->groups.items[g].divergence;
        if (!divergence->found) {
            continue;
        }
        cJSON *object = json_add_object(list, NULL);
        cJSON_AddBoolToObject(object, "reordered", divergence->reordered);
        cJSON *logs = json_add_array(object, "logs");
        for (size_t i = 0; i < 2; i++) {
            cJSON *entry = json_add_object(logs, NULL);
            json_add_text(entry, "log", divergence->sides[i]->name);
            json_add_place(entry, divergence->next[i] != NULL ? &divergence->next[i]->place
                                                              : &(CallPlace){0});
        }
    }
}

static const char *name_of_group(const Comparison *comparison, size_t group, Arena *arena) {
    (void)arena;
    return comparison->groups.items[group].side->name;
}

static void add_conclusions(cJSON *document, const Comparison *comparison) {
    Conclusions conclusions = conclusions_of(comparison, name_of_group);
    cJSON *list = json_add_array(document, "conclusions");
    for (size_t i = 0; i < conclusions.list.count; i++) {
        const Conclusion *conclusion = &conclusions.list.items[i];
        cJSON *object = json_add_object(list, NULL);
        json_add_text(object, "rule", conclusion->rule);
        json_add_text(object, "message", conclusion->message);
        json_add_count(object, "operations", conclusion->operations);
        cJSON *logs = json_add_array(object, "logs");
        json_add_text(logs, NULL, conclusion->sides[0]->name);
        json_add_text(logs, NULL, conclusion->sides[1]->name);
    }
    conclusions_free(&conclusions);
}

void diff_write_json(FILE *out, const Comparison *comparison) {
    cJSON *document = json_document();
    cJSON_AddBoolToObject(document, "equal",
                          !comparison_differs(comparison) && !comparison->is_cut_short);
    cJSON_AddBoolToObject(document, "cut_short", comparison->is_cut_short);
    add_conclusions(document, comparison);
    add_groups(document, comparison);
    add_environment(document, comparison);
    json_add_count(document, "shared_problems", comparison->shared_problems);
    add_divergences(document, comparison);
    diff_add_values(document, comparison);
    diff_add_times(document, comparison);
    cJSON *notes = json_add_array(document, "notes");
    for (size_t i = 0; i < comparison->notes.count; i++) {
        json_add_text(notes, NULL, comparison->notes.items[i]);
    }
    const JsonList lists[] = {
        {"changed", comparison->changed.count + comparison->other_failures_differ, add_changed,
         comparison},
        {"only_in", comparison->only_in.count, add_only_in, comparison},
    };
    json_write_with_lists(out, document, lists, COUNT_OF(lists));
}
