#include <inttypes.h>

#include "replay/pytorch/operations.h"

// Bilinear, with zeros outside the image, and with the corners aligned.
#define SAMPLING "0, 0, True"

static bool is_image(const TorchInput *image, const TorchInput *grid) {
    return image->shape.type == grid->shape.type && image->shape.dims.count == 4 &&
           image->shape.dims.items[0] == grid->shape.dims.items[0];
}

static bool check_grid(Translator *translator, const TorchInput *grid) {
    return input_check_shape(translator, grid->name, &grid->shape) &&
           translator_check_factors(translator) &&
           ((grid->shape.dims.count == 4 && grid->shape.dims.items[3] == 2 &&
             grid->shape.type->id != API_DATA_BFLOAT16) ||
            translator_refuse(translator, "PyTorch gives cuDNN no grid of this shape or type"));
}

// `sampled` names the buffer that has the shape of the output.
static bool write_image_and_grid(Translator *translator, const char *sampled) {
    TorchInput x = input_named(translator, "x");
    TorchInput y = input_named(translator, sampled);
    TorchInput grid = input_named(translator, "grid");
    if (!check_grid(translator, &grid)) {
        return false;
    }
    if (!is_image(&x, &grid) || !is_image(&y, &grid) ||
        y.shape.dims.items[1] != x.shape.dims.items[1] ||
        y.shape.dims.items[2] != grid.shape.dims.items[1] ||
        y.shape.dims.items[3] != grid.shape.dims.items[2]) {
        return translator_refuse(translator, "its shapes or types do not fit each other");
    }
    return input_write(translator, "x", x, "") && input_write(translator, "grid", grid, "");
}

static double tolerance_of(const Translator *translator, const char *name) {
    return torch_type(input_named(translator, name).shape.type)->tolerance;
}

bool translate_sampler_forward(Translator *translator) {
    if (!write_image_and_grid(translator, "y")) {
        return false;
    }
    translator_line(translator, "y = torch.cudnn_grid_sampler(x, grid)");
    translator_begin_reference(translator, NULL, 0);
    translator_line(translator,
                    "expected = torch.grid_sampler_2d(x.double(), grid.double(), " SAMPLING ")");
    translator_end_reference(translator);
    translator_compare(translator, "y", "y", "expected", tolerance_of(translator, "x"),
                       "x.abs().max()");
    return true;
}

bool translate_sampler_backward(Translator *translator) {
    if (!write_image_and_grid(translator, "dy") ||
        !input_write(translator, "dy", input_named(translator, "dy"), "")) {
        return false;
    }
    translator_line(translator,
                    "dx, dgrid = torch.ops.aten.cudnn_grid_sampler_backward(x, grid, dy)");
    translator_begin_reference(translator, NULL, 0);
    translator_line(translator, "expected = torch.ops.aten.grid_sampler_2d_backward(dy.double(), "
                                "x.double(), grid.double(), " SAMPLING ", (True, True))");
    translator_end_reference(translator);
    double tolerance = tolerance_of(translator, "x");
    translator_compare(translator, "dx", "dx", "expected[0]", tolerance, NULL);
    translator_line(translator, "# The gradient of the grid jumps at each pixel.");
    translator_line(translator,
                    "pixel = (grid.double() + 1) / 2 * (torch.tensor(x.shape[:1:-1]) - 1)");
    translator_line(translator, "smooth = (pixel - pixel.round()).abs() > 0.01");
    translator_compare(translator, "dgrid", "dgrid * smooth", "expected[1] * smooth", tolerance,
                       NULL);
    return true;
}

// The log does not hold the channels, which do not matter to a grid.
static const char *image_size(const Translator *translator, const TorchInput *grid) {
    const int64_t *dims = grid->shape.dims.items;
    return arena_printf(translator->arena, "(%" PRId64 ", 1, %" PRId64 ", %" PRId64 ")", dims[0],
                        dims[1], dims[2]);
}

bool translate_grid_forward(Translator *translator) {
    TorchInput grid = input_named(translator, "grid");
    if (!check_grid(translator, &grid) ||
        !input_write(translator, "theta",
                     input_packed(translator, input_named(translator, "theta"), grid.shape.type, 3,
                                  (int64_t[]){grid.shape.dims.items[0], 2, 3}),
                     "")) {
        return false;
    }
    translator_line(translator, "size = %s", image_size(translator, &grid));
    translator_line(translator, "grid = torch.cudnn_affine_grid_generator(theta, *size)");
    translator_begin_reference(translator, NULL, 0);
    translator_line(translator,
                    "expected = torch.affine_grid_generator(theta.double(), size, True)");
    translator_end_reference(translator);
    translator_compare(translator, "grid", "grid", "expected", tolerance_of(translator, "grid"),
                       NULL);
    return true;
}

bool translate_grid_backward(Translator *translator) {
    TorchInput grid = input_named(translator, "dgrid");
    if (!check_grid(translator, &grid) || !input_write(translator, "dgrid", grid, "")) {
        return false;
    }
    translator_line(translator, "size = %s", image_size(translator, &grid));
    translator_line(translator,
                    "dtheta = torch.ops.aten.cudnn_affine_grid_generator_backward(dgrid, *size)");
    translator_begin_reference(translator, NULL, 0);
    translator_line(
        translator,
        "expected = torch.ops.aten.affine_grid_generator_backward(dgrid.double(), size, True)");
    translator_end_reference(translator);
    translator_compare(translator, "dtheta", "dtheta", "expected",
                       tolerance_of(translator, "dgrid"), NULL);
    return true;
}
