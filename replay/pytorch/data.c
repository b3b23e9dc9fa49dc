#include "replay/pytorch/data.h"

#include <inttypes.h>

static const char numbers_start[] =
    "def numbers(count, dtype, seed):\n"
    "    \"\"\"The data of cudnnlog replay: random signs, and sizes from 1/8 to 2.\"\"\"\n"
    "\n"
    "    def scramble(x):\n"
    "        x = x * 0x9E3779B1 % 2**32\n"
    "        x = (x ^ x >> 15) * 0x85EBCA77 % 2**32\n"
    "        return x ^ x >> 13\n"
    "\n";
static const char numbers_at_once[] =
    "    index = torch.arange(count * dtype.itemsize // 16 + 1) ^ seed\n"
    "    bits = scramble((scramble(index) + (index >> 32))[:, None] + torch.arange(4))\n"
    "    return (bits & keep | ones).int().flatten().view(dtype)[:count]\n";
static const char numbers_in_parts[] =
    "    parts = []\n"
    "    for index in (torch.arange(count * dtype.itemsize // 16 + 1) ^ seed).split(2**24):\n"
    "        bits = scramble((scramble(index) + (index >> 32))[:, None] + torch.arange(4))\n"
    "        parts.append((bits & keep | ones).int())\n"
    "    return torch.cat(parts).flatten().view(dtype)[:count]\n";

// Making the default data at once takes about eight times its own memory.
enum { MOST_BYTES_AT_ONCE = 1 << 28 };

static const struct {
    Need need;
    const char *text;
} functions[] = {
    {NEEDS_MIX, "def splitmix(x):\n"
                "    x = (x ^ (x >> 30) % 2**34) * -0x40A7B892E31B1A47\n"
                "    x = (x ^ (x >> 27) % 2**37) * -0x6B2FB644ECCEEE15\n"
                "    return x ^ (x >> 31) % 2**33\n"},
    {NEEDS_SIGNED, "def signed(count, seed):\n"
                   "    \"\"\"Doubles with random signs, and sizes from 1/8 to 2.\"\"\"\n"
                   "    bits = splitmix(seed - torch.arange(count) * 0x61C8864680B583EB)\n"
                   "    return (bits & ~(0x7FC << 52) | 0x3FC << 52).view(torch.double)\n"},
    {NEEDS_UNIFORM, "def uniform(count, seed):\n"
                    "    bits = splitmix(seed - torch.arange(count) * 0x61C8864680B583EB)\n"
                    "    return ((bits >> 11) % 2**53 | 1).double() / 2**52 - 1\n"},
    {NEEDS_NORMAL, "def normal(count, seed):\n"
                   "    \"\"\"Each number is the sum of twelve uniform ones.\"\"\"\n"
                   "    bits, total = seed - torch.arange(count) * 0x61C8864680B583EB, 6\n"
                   "    for step in (0, 1, 1, 1):\n"
                   "        bits = splitmix(bits + step)\n"
                   "        total += sum((bits >> shift) % 2**21 for shift in (0, 21, 43))\n"
                   "    return total.double() / 2**21 - 6\n"},
};

static void write_numbers(FILE *out, unsigned needs) {
    Text choices = {0};
    const char *masks = NULL;
    size_t count = 0;
    for (size_t i = 0; i < TORCH_TYPES; i++) {
        if ((needs & (unsigned)NEEDS_HALF_NUMBERS << i) != 0) {
            masks = torch_types[i].masks;
            count++;
            text_separate(&choices, ", ");
            text_printf(&choices, "torch.%s: (%s)", torch_types[i].name, masks);
        }
    }
    if (count > 0) {
        Text line = {0};
        text_printf(&line, count > 1 ? "keep, ones = {%s}[dtype]" : "keep, ones = %s",
                    count > 1 ? text_string(&choices) : masks);
        fprintf(out, "\n\n%s", numbers_start);
        python_write(out, 1, text_slice(&line));
        fputs((needs & NEEDS_LARGE_NUMBERS) != 0 ? numbers_in_parts : numbers_at_once, out);
        text_free(&line);
    }
    text_free(&choices);
}

void data_write_functions(FILE *out, unsigned needs) {
    write_numbers(out, needs);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if ((needs & functions[i].need) != 0) {
            fprintf(out, "\n\n%s", functions[i].text);
        }
    }
}

static const char *draw(Translator *translator, Distribution distribution, uint64_t count,
                        uint64_t seed) {
    bool is_default = distribution == VALUES_DEFAULT;
    translator->result.needs |= NEEDS_MIX | (is_default                       ? NEEDS_SIGNED
                                             : distribution == VALUES_UNIFORM ? NEEDS_UNIFORM
                                                                              : NEEDS_NORMAL);
    return arena_printf(translator->arena, "%s(%" PRIu64 ", seed=%s)",
                        is_default ? "signed" : distribution_name(distribution), count,
                        python_bits(translator->arena, seed));
}

static const char *times(Arena *arena, double factor, const char *expression) {
    return factor == 1
               ? expression
               : arena_printf(arena, "%s * %s", python_real(arena, factor, false), expression);
}

typedef struct {
    Translator *translator;
    Arena *arena;
    const Pattern *pattern;
    uint64_t count, seed;
    unsigned axes; // those that have more than one element
} PatternWriter;

static uint64_t elements_along(const PatternWriter *writer, unsigned axes) {
    uint64_t count = 1;
    for (unsigned axis = 0; axis < writer->pattern->rank; axis++) {
        count *= (axes & writer->axes) >> axis & 1 ? writer->pattern->dims[axis] : 1;
    }
    return writer->pattern->rank > 0 ? count : writer->count;
}

// The sizes or strides of the axes, with the fastest last. Those outside `axes` get 1, and are
// left out at the front.
static Integers axis_values(const PatternWriter *writer, const uint64_t *values, unsigned axes) {
    int64_t *items = ARENA_NEW(writer->arena, int64_t, PATTERN_RANK);
    size_t count = 0;
    for (unsigned axis = writer->pattern->rank; axis-- > 0;) {
        bool is_chosen = (axes >> axis & 1) != 0;
        if ((writer->axes >> axis & 1) != 0 && (is_chosen || count > 0)) {
            items[count++] = is_chosen ? (int64_t)values[axis] : 1;
        }
    }
    return (Integers){items, count};
}

// Spreads a vector over these axes.
static const char *along(const PatternWriter *writer, const char *vector, unsigned axes) {
    Integers dims = axis_values(writer, writer->pattern->dims, axes);
    return dims.count > 1 ? arena_printf(writer->arena, "%s.view(%s)", vector,
                                         python_items(writer->arena, dims))
                          : vector;
}

static const char *position(const PatternWriter *writer, unsigned axes) {
    uint64_t count = elements_along(writer, axes);
    return along(writer, arena_printf(writer->arena, "torch.arange(%" PRIu64 ")", count), axes);
}

static const char *row_of(const PatternWriter *writer) {
    return writer->pattern->rank > 0 ? position(writer, writer->pattern->row_axes)
                                     : "torch.arange(1)";
}

static const char *column_of(const PatternWriter *writer) {
    return position(writer, writer->pattern->column_axes & ~writer->pattern->row_axes);
}

static const char *noise_of(const PatternWriter *writer, Noise noise) {
    const Pattern *pattern = writer->pattern;
    unsigned axes = pattern->constant_rows ? pattern->row_axes : writer->axes;
    bool is_uniform = noise == NOISE_UNIFORM || noise == NOISE_INTEGERS;
    uint64_t count =
        pattern->constant_rows && pattern->rank == 0 ? 1 : elements_along(writer, axes);
    const char *drawn =
        draw(writer->translator, is_uniform ? VALUES_UNIFORM : VALUES_DEFAULT, count, writer->seed);
    return arena_printf(writer->arena, "%s%s", along(writer, drawn, axes),
                        noise == NOISE_INTEGERS   ? ".mul(1.5).round()"
                        : noise == NOISE_POSITIVE ? ".abs()"
                                                  : "");
}

static const char *numbers_of(const PatternWriter *writer, Numbers numbers) {
    Arena *arena = writer->arena;
    Text sum = {0};
    if (numbers.mean != 0 || (numbers.slope == 0 && numbers.spread == 0)) {
        text_add(&sum, python_real(arena, numbers.mean, false));
    }
    if (numbers.slope != 0) {
        text_separate(&sum, " + ");
        text_printf(&sum, "%s.double()", times(arena, numbers.slope, row_of(writer)));
    }
    if (numbers.spread != 0) {
        text_separate(&sum, " + ");
        text_add(&sum, times(arena, numbers.spread, noise_of(writer, numbers.noise)));
    }
    return arena_take_text(arena, &sum);
}

static const char *at_random(const PatternWriter *writer) {
    uint64_t period = writer->pattern->period;
    writer->translator->result.needs |= NEEDS_MIX;
    translator_line(writer->translator, "bits = splitmix(%s + %s)",
                    python_bits(writer->arena, writer->seed), position(writer, writer->axes));
    // A negative int64 stands for a number that is greater by 2 to the 64th.
    return arena_printf(writer->arena,
                        "(bits %% %" PRIu64 " + (bits < 0) * %" PRIu64 ") %% %" PRIu64 " == 0",
                        period, (0 - period) % period, period);
}

static const char *in_padding(const PatternWriter *writer) {
    const Pattern *pattern = writer->pattern;
    Arena *arena = writer->arena;
    bool splits_rows = pattern->step < elements_along(writer, pattern->column_axes);
    const char *column = column_of(writer);
    if (!splits_rows && (pattern->row_axes & writer->axes) == 0) {
        return arena_printf(arena, "%s >= %" PRIu64, column, pattern->lengths[0]);
    }
    const char *sequence = row_of(writer);
    if (splits_rows) {
        sequence = arena_printf(arena, "(%s + %s // %" PRIu64 ")", sequence, column, pattern->step);
        column = arena_printf(arena, "%s %% %" PRIu64, column, pattern->step);
    }
    Integers lengths = {(const int64_t *)pattern->lengths, pattern->period};
    translator_line(writer->translator, "ends = torch.tensor([%s])[%s %% %" PRIu64 "]",
                    python_items(arena, lengths), sequence, pattern->period);
    return arena_printf(arena, "%s >= ends", column);
}

static const char *special_elements(const PatternWriter *writer) {
    const Pattern *pattern = writer->pattern;
    Arena *arena = writer->arena;
    const char *column = column_of(writer);
    const char *rows = arena_printf(arena, "%s %% %" PRIu64 " == %" PRIu64, row_of(writer),
                                    pattern->period, pattern->phase);
    switch (pattern->where) {
    case SPECIAL_ROWS:
        return rows;
    case SPECIAL_FIRST_COLUMN:
        return pattern->period == 1 ? arena_printf(arena, "%s == 0", column)
                                    : arena_printf(arena, "(%s == 0) & (%s)", column, rows);
    case SPECIAL_LEADING_COLUMNS:
        return arena_printf(arena, "%s < %" PRIu64, column, pattern->period);
    case SPECIAL_BEFORE_DIAGONAL:
        return arena_printf(arena, "%s < %s.clamp(max=%" PRIu64 ")", column, row_of(writer),
                            pattern->period);
    case SPECIAL_AT_RANDOM:
        return at_random(writer);
    case SPECIAL_PADDING:
        return in_padding(writer);
    case SPECIAL_NONE:
        break;
    }
    return NULL;
}

static void alternate_signs(const PatternWriter *writer, const char *variable) {
    const Pattern *pattern = writer->pattern;
    unsigned axes =
        pattern->rank > 0 ? pattern->column_axes & ~pattern->row_axes & writer->axes : 1;
    for (unsigned axis = 0; axis < PATTERN_RANK; axis++) {
        if ((axes >> axis & 1) != 0) {
            translator_line(writer->translator, "%s = %s * (-1) ** %s", variable, variable,
                            position(writer, 1U << axis));
        }
    }
}

static const char *pattern_expression(Translator *translator, const char *variable,
                                      const Pattern *pattern, const char *type, uint64_t count,
                                      uint64_t seed) {
    Arena *arena = translator->arena;
    PatternWriter writer = {translator, arena, pattern, count, .seed = seed};
    uint64_t packed_stride = 1;
    bool is_packed = true;
    for (unsigned axis = 0; axis < pattern->rank; axis++) {
        if (pattern->dims[axis] > 1 && pattern->strides[axis] > 0) {
            writer.axes |= 1U << axis;
            is_packed &= pattern->strides[axis] == packed_stride;
            packed_stride *= pattern->dims[axis];
        }
    }
    const char *whole = writer.axes == 0
                            ? arena_printf(arena, "(%" PRIu64 ",)", count)
                            : python_tuple(arena, axis_values(&writer, pattern->dims, writer.axes));
    const char *usual = numbers_of(&writer, pattern->usual);
    if (pattern->usual.spread == 0 || pattern->constant_rows) {
        usual = arena_printf(arena, "torch.zeros(%s, dtype=torch.double).add(%s)", whole, usual);
    }
    const char *special = special_elements(&writer);
    translator_line(translator, "%s = %s", variable, usual);
    if (special != NULL) {
        translator_line(translator, "%s = torch.where(%s, %s, %s)", variable, special,
                        numbers_of(&writer, pattern->special), variable);
    }
    if (pattern->alternate_sign) {
        alternate_signs(&writer, variable);
    }
    double scale = translator->options->values.scale;
    const char *values = arena_printf(arena, scale == 1 ? "%s.%s()" : "(%s).%s()",
                                      times(arena, scale, variable), type);
    if (is_packed) {
        return arena_printf(arena, "%s.flatten()", values);
    }
    return arena_printf(arena,
                        "torch.zeros(%" PRIu64 ", dtype=torch.%s).as_strided_scatter(%s, %s, %s)",
                        count, type, values, whole,
                        python_tuple(arena, axis_values(&writer, pattern->strides, writer.axes)));
}

const char *data_expression(Translator *translator, const char *variable, const Fill *fill,
                            const DataType *type, uint64_t count, uint64_t seed) {
    Arena *arena = translator->arena;
    const Values *values = &translator->options->values;
    const TorchType *torch = torch_type(type);
    if (fill->kind == FILL_PATTERN && fill->pattern->kind == PATTERN_NUMBERS) {
        return pattern_expression(translator, variable, fill->pattern, torch->name, count, seed);
    }
    if (fill->kind != FILL_RANDOM) {
        return NULL;
    }
    Generator generator = fill_generator(fill);
    bool uses_bits = generates_bits(&generator, values);
    if (uses_bits ? fill->keep == 0 && fill->set == 0 : values->distribution == VALUES_ZEROS) {
        return arena_printf(arena, "torch.zeros(%" PRIu64 ", dtype=torch.%s)", count, torch->name);
    }
    if (uses_bits) {
        bool is_positive = fill->keep == fill_for(type, CONTENT_POSITIVE).keep;
        if (!is_positive && fill->keep != fill_for(type, CONTENT_ANY).keep) {
            return NULL;
        }
        translator->result.needs |= (unsigned)NEEDS_HALF_NUMBERS << (torch - torch_types);
        translator->result.needs |=
            count > MOST_BYTES_AT_ONCE / (type->bits / 8) ? NEEDS_LARGE_NUMBERS : 0;
        return arena_printf(arena, "numbers(%" PRIu64 ", torch.%s, seed=%s)%s", count, torch->name,
                            python_bits(arena, seed), is_positive ? ".abs()" : "");
    }
    if (values->distribution == VALUES_ONES) {
        return arena_printf(arena, "torch.full((%" PRIu64 ",), %s, dtype=torch.%s)", count,
                            python_real(arena, values->scale, false), torch->name);
    }
    double scale = values->scale * (fill->factor != 0 ? fill->factor : 1);
    return arena_printf(arena, scale == 1 ? "%s.%s()" : "(%s).%s()",
                        times(arena, scale, draw(translator, values->distribution, count, seed)),
                        torch->name);
}
