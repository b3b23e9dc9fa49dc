// A function of up to three inputs x, y and z, which are broadcast to the value's shape.
#pragma once

#include "kernels/reference/step.h"

// The integers. With IS_REGROUPED, cuDNN may scale both operands of a sum before it adds them, so
// that even a sum of whole numbers is not exact.
enum { REF_POINTWISE_FUNCTION, REF_POINTWISE_COMPUTE_TYPE, REF_POINTWISE_IS_REGROUPED };

// Where a function has parameters, they are the reals, in the order of its comment.
typedef enum {
    REF_IDENTITY,
    REF_ADD,
    REF_SUB,
    REF_MUL,
    REF_DIV,
    REF_MAX,
    REF_MIN,
    REF_MOD,
    REF_FLOOR_MOD,
    REF_POW,
    REF_ATAN2,
    REF_INVERSE_DEVIATION, // 1 / sqrt(x + y), where cuDNN's x is never negative
    REF_EQUAL,
    REF_UNEQUAL,
    REF_GREATER,
    REF_AT_LEAST,
    REF_LESS,
    REF_AT_MOST,
    REF_AND,
    REF_OR,
    REF_NOT,
    REF_SELECT, // x where z is not 0, and else y
    REF_WIDEN,  // x, with an error bound that is larger by |y|
    REF_CLAMP,  // lowest, highest. It also narrows the bound, so cuDNN must stay in that range too
    REF_ABS,    // this and all later functions are those of ref_curve
    REF_NEG,
    REF_CEIL,
    REF_FLOOR,
    REF_SQUARE,
    REF_SQRT,
    REF_RSQRT,
    REF_RECIPROCAL,
    REF_EXP,
    REF_LOG,
    REF_SIN,
    REF_COS,
    REF_TAN,
    REF_ERF,
    REF_TANH,
    REF_SIGMOID,
    REF_RELU,     // lower clip, upper clip, slope below the lower clip
    REF_ELU,      // alpha
    REF_SOFTPLUS, // beta
    REF_SWISH,    // beta
    REF_GELU,
    REF_GELU_TANH,
    REF_RELU_SLOPE, // these are derivatives, with the same parameters
    REF_ELU_SLOPE,
    REF_SWISH_SLOPE,
    REF_GELU_SLOPE,
    REF_GELU_TANH_SLOPE,
} RefFunction;

REF_FUNCTION double ref_sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

REF_FUNCTION double ref_gelu_curve(RefFunction function, double x) {
    if (function == REF_GELU || function == REF_GELU_SLOPE) {
        double share = 0.5 * erfc(-x * 0.7071067811865476);
        return function == REF_GELU ? x * share
                                    : share + x * exp(-0.5 * x * x) * 0.3989422804014327;
    }
    const double factor = 2 * 0.7978845608028654;
    double share = ref_sigmoid(factor * (x + 0.044715 * x * x * x));
    return function == REF_GELU_TANH
               ? x * share
               : share + x * share * (1 - share) * factor * (1 + 3 * 0.044715 * x * x);
}

// The exact value of a function of one number.
REF_FUNCTION double ref_curve(RefFunction function, double x, const double *reals) {
    switch (function) {
    case REF_ABS:
        return fabs(x);
    case REF_NEG:
        return -x;
    case REF_CEIL:
        return ceil(x);
    case REF_FLOOR:
        return floor(x);
    case REF_SQUARE:
        return x * x;
    case REF_SQRT:
        return sqrt(x);
    case REF_RSQRT:
        return 1 / sqrt(x);
    case REF_RECIPROCAL:
        return 1 / x;
    case REF_EXP:
        return isinf(x) ? exp(x) : exp(fmin(x, 709.7)) + (x > 709.7 ? 1e307 : 0);
    case REF_LOG:
        return log(x);
    case REF_SIN:
        return sin(x);
    case REF_COS:
        return cos(x);
    case REF_TAN:
        return tan(x);
    case REF_ERF:
        return erf(x);
    case REF_TANH:
        return tanh(x);
    case REF_SIGMOID:
        return ref_sigmoid(x);
    case REF_RELU:
        return x > reals[0] ? fmin(x, reals[1])
                            : reals[0] + (reals[2] != 0 ? reals[2] * (x - reals[0]) : 0);
    case REF_ELU:
        return x > 0 ? x : reals[0] * expm1(x);
    case REF_SOFTPLUS:
        return (fmax(reals[0] * x, 0.0) + log1p(exp(-fabs(reals[0] * x)))) / reals[0];
    case REF_SWISH:
        return x * ref_sigmoid(reals[0] * x);
    case REF_RELU_SLOPE:
        return x <= reals[0] ? reals[2] : x < reals[1] ? 1 : 0;
    case REF_ELU_SLOPE:
        return x > 0 ? 1 : reals[0] * exp(x);
    case REF_SWISH_SLOPE:
        return ref_sigmoid(reals[0] * x) * (1 + reals[0] * x * ref_sigmoid(-reals[0] * x));
    default:
        return ref_gelu_curve(function, x);
    }
}

// Carries the error of x through the function.
REF_FUNCTION RefNumber ref_curve_range(RefFunction function, RefNumber x, const double *reals) {
    double y = ref_curve(function, x.value, reals);
    if (function == REF_RELU_SLOPE) {
        // At a clip, either slope is right.
        x.error += fabs(x.value) * DBL_EPSILON + (x.value != 0 ? DBL_MIN : 0);
    }
    if (x.error == 0) {
        return ref_number(y, 0);
    }
    double low = x.value - x.error;
    double high = x.value + x.error;
    RefNumber range =
        ref_spanning(y, ref_curve(function, low, reals), ref_curve(function, high, reals));
    // The ends of the interval are enough for a monotonic function.
    switch (function) {
    case REF_SIN:
    case REF_COS:
        return ref_number(y, fmin(x.error, 2.0));
    case REF_SWISH:
    case REF_GELU:
    case REF_GELU_TANH:
    case REF_GELU_SLOPE:
    case REF_GELU_TANH_SLOPE:
        return ref_number(y, 1.13 * x.error);
    case REF_SWISH_SLOPE:
        return ref_number(y, fabs(reals[0]) * x.error);
    case REF_RECIPROCAL:
        return low <= 0 && high >= 0 ? ref_number(y, INFINITY) : range;
    case REF_TAN:
        return x.error > 1 || tan(low) > tan(high) ? ref_number(y, INFINITY) : range;
    case REF_RELU_SLOPE:
        return low <= reals[0] && high >= reals[1] ? ref_number(y, 1 + fabs(reals[2])) : range;
    case REF_ELU_SLOPE:
        return low <= 0 && high > 0 ? ref_number(y, 1 + fabs(reals[0])) : range;
    default:
        return range;
    }
}

// The error of a GPU's fast version of the function, for the argument x and the result y.
REF_FUNCTION double ref_curve_error(RefFunction function, double x, double y, const double *reals,
                                    double epsilon) {
    // The instruction tanh.approx has 11 good bits. Sigmoid and its relatives may be built on it.
    double coarse = epsilon > DBL_EPSILON ? fmax(0x1p-10, 4 * epsilon) : 16 * epsilon;
    switch (function) {
    case REF_SQRT:
    case REF_RSQRT:
    case REF_RECIPROCAL:
        return 4 * epsilon * fabs(y);
    case REF_EXP:
        // An engine may fold a scale into the exponential, and flush that product to zero.
        return epsilon * (4 + 2 * fmin(fabs(x), 1000.0)) * y +
               (epsilon >= FLT_EPSILON ? fmin(y, 0x1p16 * FLT_MIN) : 0);
    case REF_LOG:
        return 4 * epsilon * (1 + fabs(y));
    case REF_SIN:
    case REF_COS:
        return 8 * epsilon * (1 + fabs(x));
    case REF_TAN:
        return 8 * epsilon * (1 + fabs(x)) * (1 + y * y);
    case REF_ELU:
    case REF_ELU_SLOPE:
        return x > 0 ? 0 : 8 * epsilon * fabs(reals[0]);
    case REF_SOFTPLUS:
        return 8 * epsilon * (fabs(y) + 1 / fabs(reals[0]));
    case REF_RELU:
        return x < reals[0] && reals[2] != 0 ? 2 * epsilon * (fabs(y) + fabs(reals[0])) : 0;
    case REF_ERF:
    case REF_TANH:
    case REF_SIGMOID:
        return coarse;
    case REF_SWISH:
    case REF_GELU:
    case REF_GELU_TANH:
        return coarse * fabs(x);
    case REF_SWISH_SLOPE:
        return 2 * coarse * (1 + fabs(reals[0] * x));
    case REF_GELU_SLOPE:
    case REF_GELU_TANH_SLOPE:
        return 2 * coarse * (1 + fmin(fabs(x), 8.0));
    default:
        return 0;
    }
}

// 1 or 0. If the errors leave the answer open, the bound allows both.
REF_FUNCTION RefNumber ref_compare_numbers(RefFunction function, RefNumber x, RefNumber y) {
    bool less = function == REF_UNEQUAL || function == REF_LESS || function == REF_AT_MOST;
    bool equal = function == REF_EQUAL || function == REF_AT_LEAST || function == REF_AT_MOST;
    bool greater = function == REF_UNEQUAL || function == REF_GREATER || function == REF_AT_LEAST;
    double error = x.error + y.error;
    bool holds = x.value < y.value ? less : x.value > y.value ? greater : equal;
    return ref_number(holds, error > 0 && !(fabs(x.value - y.value) > error));
}

REF_FUNCTION RefNumber ref_truth(RefNumber x) {
    return ref_compare_numbers(REF_UNEQUAL, x, ref_number(0, 0));
}

REF_FUNCTION RefNumber ref_larger(RefNumber x, RefNumber y) {
    if (isnan(x.value) || isnan(y.value)) {
        return ref_undefined();
    }
    double value = fmax(x.value, y.value);
    return isinf(x.error + y.error)
               ? ref_number(value, INFINITY)
               : ref_spanning(value, fmax(x.value - x.error, y.value - y.error),
                              fmax(x.value + x.error, y.value + y.error));
}

REF_FUNCTION RefNumber ref_negated(RefNumber x) {
    return ref_number(-x.value, x.error);
}

REF_FUNCTION RefNumber ref_choose(RefNumber x, RefNumber y, RefNumber condition) {
    RefNumber truth = ref_truth(condition);
    RefNumber chosen = truth.value != 0 ? x : y;
    RefNumber other = truth.value != 0 ? y : x;
    if (isnan(condition.value) || (truth.error > 0 && isnan(other.value))) {
        return ref_undefined();
    }
    if (truth.error > 0) {
        RefNumber far =
            ref_spanning(chosen.value, other.value - other.error, other.value + other.error);
        chosen.error = fmax(chosen.error, far.error);
    }
    return chosen;
}

REF_FUNCTION RefNumber ref_quotient(RefNumber x, RefNumber y, RefType type) {
    double quotient = x.value / y.value;
    double error = x.error == 0 && y.error == 0 ? 0
                   : y.error < fabs(y.value)
                       ? (x.error + fabs(quotient) * y.error) / (fabs(y.value) - y.error)
                       : INFINITY;
    if (type >= REF_INT64) {
        return ref_number(trunc(quotient), error > 0 ? error + 1 : 0);
    }
    return ref_number(
        quotient, isinf(quotient) ? error : error + 3 * ref_format(type).epsilon * fabs(quotient));
}

// The remainder jumps by |y| wherever the quotient passes a whole number.
REF_FUNCTION RefNumber ref_remainder(RefNumber x, RefNumber y, bool floors, RefType type) {
    double rest = fmod(x.value, y.value);
    rest += floors && rest != 0 && (rest < 0) != (y.value < 0) ? y.value : 0;
    if (ref_is_whole(x) && ref_is_whole(y)) {
        return ref_number(rest, 0);
    }
    double error = x.error + (1 + fabs(x.value / y.value)) * y.error +
                   4 * ref_format(type).epsilon * (fabs(x.value) + fabs(rest));
    bool near_jump = fabs(rest) <= error || fabs(y.value) - fabs(rest) <= error;
    return ref_number(rest, error + (near_jump ? fabs(y.value) : 0));
}

REF_FUNCTION RefNumber ref_power(RefNumber x, RefNumber y, double epsilon) {
    double power = pow(x.value, y.value);
    if (isinf(power) || (x.error >= fabs(x.value) && x.error > 0 && !(y.value > y.error))) {
        return ref_number(power, INFINITY);
    }
    double low = x.value > 0 ? fmax(x.value - x.error, 0.0) : x.value - x.error;
    double high = x.value + x.error;
    double error =
        fmax(ref_spanning(power, pow(low, y.value - y.error), pow(high, y.value + y.error)).error,
             ref_spanning(power, pow(low, y.value + y.error), pow(high, y.value - y.error)).error);
    double steps = power != 0 ? 1 + fabs(y.value) + fabs(log(fabs(power))) : 0;
    return ref_number(power, error + 8 * epsilon * steps * fabs(power));
}

REF_FUNCTION RefNumber ref_angle(RefNumber x, RefNumber y, double epsilon) {
    double error = x.error + y.error;
    double radius = hypot(x.value, y.value);
    bool jumps = error > 0 && (2 * error > radius || (y.value < 0 && fabs(x.value) <= x.error));
    return ref_number(atan2(x.value, y.value),
                      jumps ? 7 : 16 * epsilon + (error > 0 ? 2 * error / radius : 0));
}

REF_FUNCTION RefNumber ref_inverse_deviation(RefNumber variance, RefNumber y, double epsilon) {
    RefNumber inverse =
        ref_spanning(1 / sqrt(variance.value + y.value),
                     1 / sqrt(fmax(variance.value - variance.error, 0.0) + y.value - y.error),
                     1 / sqrt(variance.value + variance.error + y.value + y.error));
    return ref_number(inverse.value, isinf(variance.error) ? INFINITY
                                                           : inverse.error * (1 + 4 * epsilon) +
                                                                 4 * epsilon * inverse.value);
}

// cuDNN may add several operands in another order, so the error follows the operands' sizes.
REF_FUNCTION RefNumber ref_rounded_sum(RefNumber x, RefNumber y, double epsilon,
                                       bool is_regrouped) {
    RefNumber sum = ref_plus(x, y);
    bool is_exact = !is_regrouped && ((ref_is_whole(x) && ref_is_whole(y)) ||
                                      (sum.error == 0 && (x.value == 0 || y.value == 0)));
    if (!is_exact && isfinite(sum.value)) {
        sum.error += (is_regrouped ? 2 : 0.5) * epsilon * (fabs(x.value) + fabs(y.value));
    }
    return sum;
}

// Applies a function in the compute type, for any operation that needs one.
REF_FUNCTION RefNumber ref_apply(RefFunction function, RefNumber x, RefNumber y,
                                 const double *reals, RefType type) {
    double epsilon = ref_format(type).epsilon;
    if (isnan(x.value) || isnan(y.value)) {
        return ref_undefined();
    }
    switch (function) {
    case REF_IDENTITY:
        return x;
    case REF_ADD:
    case REF_SUB:
        return ref_rounded_sum(x, function == REF_ADD ? y : ref_negated(y), epsilon, false);
    case REF_MUL:
        return ref_times(x, y);
    case REF_DIV:
        return ref_quotient(x, y, type);
    case REF_MAX:
        return ref_larger(x, y);
    case REF_MIN:
        return ref_negated(ref_larger(ref_negated(x), ref_negated(y)));
    case REF_MOD:
    case REF_FLOOR_MOD:
        return ref_remainder(x, y, function == REF_FLOOR_MOD, type);
    case REF_POW:
        return ref_power(x, y, epsilon);
    case REF_ATAN2:
        return ref_angle(x, y, epsilon);
    case REF_INVERSE_DEVIATION:
        return ref_inverse_deviation(x, y, epsilon);
    case REF_AND:
        return ref_choose(ref_truth(y), ref_number(0, 0), x);
    case REF_OR:
        return ref_choose(ref_number(1, 0), ref_truth(y), x);
    case REF_NOT:
        return ref_compare_numbers(REF_EQUAL, x, ref_number(0, 0));
    case REF_WIDEN:
        return ref_number(x.value, x.error + fabs(y.value) + y.error);
    case REF_CLAMP:
        return ref_clamp(x, reals[0], reals[1]);
    default:
        break;
    }
    if (function < REF_ABS) {
        return ref_compare_numbers(function, x, y);
    }
    RefNumber result = ref_curve_range(function, x, reals);
    if (isinf(x.error)) {
        return ref_number(result.value, INFINITY);
    }
    if (isfinite(result.value)) {
        result.error += ref_curve_error(function, x.value, result.value, reals, epsilon);
    }
    return result;
}

REF_FUNCTION double ref_pointwise_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    for (int i = 0; i < 3; i++) {
        ref_demand_same(step, needed, i);
    }
    return 1;
}

REF_FUNCTION RefNumber ref_pointwise_element(const RefStep *step, const int64_t index[REF_RANK]) {
    const int64_t *integers = step->value.integers;
    RefFunction function = (RefFunction)integers[REF_POINTWISE_FUNCTION];
    RefType type = (RefType)integers[REF_POINTWISE_COMPUTE_TYPE];
    RefNumber x = ref_read(&step->inputs[0], index);
    RefNumber y = ref_has_input(step, 1) ? ref_read(&step->inputs[1], index) : ref_number(0, 0);
    if (function == REF_SELECT) {
        return ref_choose(x, y, ref_read(&step->inputs[2], index));
    }
    if (integers[REF_POINTWISE_IS_REGROUPED] != 0) {
        y = function == REF_ADD ? y : ref_negated(y);
        return ref_round(ref_rounded_sum(x, y, ref_format(type).epsilon, true), type);
    }
    RefNumber result = ref_apply(function, x, y, step->value.reals, type);
    // These only pass on a number or a truth value, and round nothing.
    bool is_exact = function == REF_MAX || function == REF_MIN ||
                    (function >= REF_EQUAL && function <= REF_NEG) || function == REF_RELU_SLOPE;
    return is_exact ? result : ref_round(result, type);
}
