#include "model/computation/property.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/map.h"

PropertyValue value_of_integer(int64_t integer, const char *enum_type) {
    return (PropertyValue){SHOWN_INTEGER, .integer = integer, .enum_type = enum_type};
}

PropertyValue value_of_real(double real, bool is_float) {
    return (PropertyValue){SHOWN_REAL, .real = is_float ? (float)real : real, .is_float = is_float};
}

PropertyValue value_of_integers(Integers integers) {
    return (PropertyValue){SHOWN_INTEGERS, .integers = integers};
}

PropertyValue value_of_text(Slice text) {
    return (PropertyValue){SHOWN_TEXT, .text = text};
}

uint64_t value_hash(const PropertyValue *value) {
    uint64_t bits = 0;
    switch (value->form) {
    case SHOWN_INTEGER:
        return (uint64_t)value->integer;
    case SHOWN_REAL:
        memcpy(&bits, &value->real, sizeof bits);
        return value->real == 0 ? 0 : bits;
    case SHOWN_INTEGERS:
        return hash_slice(0, (Slice){(const char *)value->integers.items,
                                     value->integers.count * sizeof(int64_t)});
    case SHOWN_TEXT:
        break;
    }
    return hash_slice(0, value->text);
}

uint64_t hash_of_rounded(double real) {
    char digits[DBL_MAX_10_EXP + 16];
    snprintf(digits, sizeof digits, "%g", real);
    snprintf(digits, sizeof digits, "%.6f", strtod(digits, NULL));
    PropertyValue rounded = value_of_real(strtod(digits, NULL), false);
    return value_hash(&rounded);
}

// With the fewest digits that tell it from every other number of its precision.
static void format_real(Text *text, const PropertyValue *value) {
    char digits[32];
    for (int precision = FLT_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value->real);
        double read = strtod(digits, NULL);
        if ((value->is_float ? (float)read : read) == value->real) {
            break;
        }
    }
    text_add(text, digits);
}

static void format_integer(Text *text, const PropertyValue *value) {
    Slice type = slice_of(value->enum_type != NULL ? value->enum_type : "");
    const DataType *data_type =
        slice_is(type, "cudnnDataType_t") ? api_data_type(value->integer) : NULL;
    const char *name = data_type != NULL ? data_type->name : api_enumerator(type, value->integer);
    if (name != NULL) {
        text_add(text, name);
    } else {
        text_printf(text, "%" PRId64, value->integer);
    }
}

void value_format(Text *text, const PropertyValue *value) {
    switch (value->form) {
    case SHOWN_INTEGER:
        format_integer(text, value);
        break;
    case SHOWN_REAL:
        format_real(text, value);
        break;
    case SHOWN_INTEGERS:
        text_add(text, "[");
        integers_format(text, value->integers, ",");
        text_add(text, "]");
        break;
    case SHOWN_TEXT:
        text_append(text, value->text);
        break;
    }
}

Property property_of(PropertyScope scope, uint64_t owner_place, const char *name,
                     PropertyValue value) {
    Slice text = slice_of(name);
    return (Property){scope, hash_slice(owner_place, text), value_hash(&value), .name = text,
                      .value = value};
}

void property_visit(PropertyVisitor *visitor, PropertyScope scope, uint64_t owner_place,
                    const char *name, PropertyValue value) {
    Property property = property_of(scope, owner_place, name, value);
    property.is_minor = visitor->owner_is_minor;
    visitor->on_property(visitor->context, &property);
}

void property_visit_shape(PropertyVisitor *visitor, PropertyScope scope, uint64_t owner_place,
                          const Tensor *shape) {
    property_visit(visitor, scope, owner_place, "type",
                   value_of_integer(shape->type != NULL ? shape->type->id : -1, "cudnnDataType_t"));
    property_visit(visitor, scope, owner_place, "dimensions", value_of_integers(shape->dims));
    Property strides =
        property_of(scope, owner_place, "strides", value_of_integers(shape->strides));
    strides.is_minor = true;
    if (scope != SCOPE_CONDITION) {
        int64_t used[TENSOR_RANK_LIMIT];
        for (size_t d = 0; d < shape->dims.count; d++) {
            used[d] = shape->dims.items[d] > 1 ? shape->strides.items[d] : 0;
        }
        PropertyValue counted = value_of_integers((Integers){used, shape->dims.count});
        strides.hash = value_hash(&counted);
    }
    visitor->on_property(visitor->context, &strides);
}
