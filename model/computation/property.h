// One field of a computing call that can change its result or its path through cuDNN. The keys of a
// Computation are hashes of its properties, and diff names the properties that differ. So a field
// counts in both or in neither.
#pragma once

#include "model/values/tensor.h"

typedef enum {
    // These two make up the problem. A property that one of two problems lacks is a difference.
    SCOPE_SHAPE, // types, sizes and layouts
    SCOPE_SETTING,
    // What only one of the two APIs or only some versions log, or what may change from step to
    // step. A condition counts only where both calls log it.
    SCOPE_CONDITION,
} PropertyScope;

typedef struct {
    enum { SHOWN_INTEGER, SHOWN_REAL, SHOWN_INTEGERS, SHOWN_TEXT } form;
    int64_t integer;
    const char *enum_type; // of the integer, such as "cudnnDataType_t"; or NULL
    double real;
    bool is_float;         // the real has the precision of a float
    bool has_six_decimals; // the real was logged with six decimals, and so may have been rounded
    Integers integers;
    Slice text;
} PropertyValue;

typedef struct {
    PropertyScope scope;
    uint64_t place; // equal for the same field of two calls
    uint64_t hash;  // of the value; 0 for a zero, which is the same as no value at all
    Slice name;
    PropertyValue value;
    bool is_minor; // it mostly changes with others, as strides do with dimensions
    bool is_alignment;
    bool decides_places; // where it differs, the places of the other properties do not correspond
} Property;

typedef struct {
    void (*on_property)(void *context, const Property *property);
    void *context;
    bool wants_owners; // naming the owners takes time
    Arena *arena;
    // Set while a property is visited: "convDesc", "tensor 3" or "operation 2 (add)". It is NULL
    // for an argument of the call itself, and unless `wants_owners` is set.
    const char *owner;
    bool owner_is_minor; // as a virtual tensor is
} PropertyVisitor;

PropertyValue value_of_integer(int64_t integer, const char *enum_type);
PropertyValue value_of_real(double real, bool is_float);
PropertyValue value_of_integers(Integers integers);
PropertyValue value_of_text(Slice text);
uint64_t value_hash(const PropertyValue *value);
// "half", "0.125" or "[1,2,3]"
void value_format(Text *text, const PropertyValue *value);
// The hash of a real as every version of cuDNN can print it: to six digits, and to six decimals.
uint64_t hash_of_rounded(double real);

// The place is made of `owner_place` and the name.
Property property_of(PropertyScope scope, uint64_t owner_place, const char *name,
                     PropertyValue value);
void property_visit(PropertyVisitor *visitor, PropertyScope scope, uint64_t owner_place,
                    const char *name, PropertyValue value);
// Visits the type, dimensions and strides. In a problem, the stride of a dimension of size 1 does
// not count, because it addresses nothing.
void property_visit_shape(PropertyVisitor *visitor, PropertyScope scope, uint64_t owner_place,
                          const Tensor *shape);
