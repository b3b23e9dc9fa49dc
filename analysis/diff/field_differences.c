#include "analysis/diff/field_differences.h"

// Keeps the named ones sorted by their order. Either field may be NULL.
static void add_difference(FieldDifferences *differences, const StoredField *a,
                           const StoredField *b) {
    const StoredField *field = a != NULL ? a : b;
    *(field->is_alignment ? &differences->in_alignment : &differences->in_parameters) = true;
    // Such a field differs only through another, as a stride does when its dimension grows from 1.
    if (a != NULL && b != NULL && a->value == b->value) {
        return;
    }
    for (size_t i = 0; i < differences->named_count; i++) {
        if (differences->named[i].name == field->name) {
            return;
        }
    }
    differences->count++;
    size_t at = differences->named_count;
    differences->named_count += at < MOST_NAMED_FIELDS;
    for (; at > 0 && differences->named[at - 1].order > field->order; at--) {
        if (at < MOST_NAMED_FIELDS) {
            differences->named[at] = differences->named[at - 1];
        }
    }
    if (at < MOST_NAMED_FIELDS) {
        differences->named[at] = (FieldDifference){
            field->name, {a != NULL ? a->value : NULL, b != NULL ? b->value : NULL}, field->order};
    }
}

// Where graphs have other operations, their further fields do not correspond, and are not named.
static bool differ_in_structure(const FieldList *a, const FieldList *b,
                                FieldDifferences *differences) {
    for (const StoredField *field = a->items; field < a->items + a->count; field++) {
        const StoredField *other = field->decides_places ? field_list_find(b, field->place) : NULL;
        if (other != NULL && other->hash != field->hash) {
            add_difference(differences, field, other);
            return true;
        }
    }
    return false;
}

FieldDifferences differences_of_problems(const SideProblem *a, const SideProblem *b) {
    FieldDifferences differences = {0};
    if (a->fields == NULL || b->fields == NULL ||
        differ_in_structure(a->fields, b->fields, &differences)) {
        return differences;
    }
    for (size_t i = 0; i < a->fields->count; i++) {
        const StoredField *field = &a->fields->items[i];
        const StoredField *other = field_list_find(b->fields, field->place);
        if (field->hash != (other != NULL ? other->hash : 0)) {
            add_difference(&differences, field, other);
        }
    }
    for (size_t i = 0; i < b->fields->count; i++) {
        const StoredField *field = &b->fields->items[i];
        if (field->hash != 0 && field_list_find(a->fields, field->place) == NULL) {
            add_difference(&differences, NULL, field);
        }
    }
    return differences;
}

// Some versions print a real with six decimals, and others with six digits.
static bool have_one_value(const StoredField *a, const StoredField *b) {
    return a->hash == b->hash ||
           (a->has_six_decimals != b->has_six_decimals && a->rounded == b->rounded);
}

// A value that `side` has for the field, if it logs the field and never has this value; else NULL.
static const StoredField *other_value(const StoredField *field, const SideProblem *side) {
    const StoredField *other = NULL;
    for (const Conditions *set = side->conditions; set != NULL; set = set->next) {
        const StoredField *found = field_list_find(set->fields, field->place);
        if (found != NULL && have_one_value(field, found)) {
            return NULL;
        }
        other = other != NULL ? other : found;
    }
    return other;
}

static void add_unmatched(const SideProblem *side, const SideProblem *other_side, bool is_first,
                          FieldDifferences *differences) {
    for (const Conditions *set = side->conditions; set != NULL; set = set->next) {
        const FieldList *list = set->fields;
        for (const StoredField *field = list->items; field < list->items + list->count; field++) {
            const StoredField *other = other_value(field, other_side);
            if (other != NULL) {
                add_difference(differences, is_first ? field : other, is_first ? other : field);
            }
        }
    }
}

// Without the fields, keys that differ prove a difference only where one version logged both calls
// through one function.
static void judge_by_keys(const CallPlace *a, const CallPlace *b, FieldDifferences *differences) {
    bool are_logged_alike = a->function->row == b->function->row &&
                            a->thread->process->version == b->thread->process->version;
    *(are_logged_alike ? &differences->in_parameters : &differences->is_undecided) = true;
}

FieldDifferences differences_of_conditions(const SideProblem *a, const SideProblem *b) {
    FieldDifferences differences = {0};
    if (a->conditions_key == b->conditions_key) {
        return differences;
    }
    add_unmatched(a, b, true, &differences);
    add_unmatched(b, a, false, &differences);
    if ((a->lacks_conditions || b->lacks_conditions) && differences.count == 0) {
        judge_by_keys(&a->first, &b->first, &differences);
    }
    return differences;
}

FieldDifferences differences_of_variants(const Variant *a, const Variant *b) {
    FieldDifferences differences = {0};
    const FieldList *list = a->conditions->fields;
    if (a->conditions->key == b->conditions->key) {
        return differences;
    }
    if (list == NULL || b->conditions->fields == NULL) {
        judge_by_keys(&a->first, &b->first, &differences);
        return differences;
    }
    for (const StoredField *field = list->items; field < list->items + list->count; field++) {
        const StoredField *other = field_list_find(b->conditions->fields, field->place);
        if (other != NULL && !have_one_value(field, other)) {
            add_difference(&differences, field, other);
        }
    }
    return differences;
}
