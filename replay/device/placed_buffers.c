#include "replay/device/placed_buffers.h"

void placed_buffers_reset(PlacedBuffers *buffers, const Step *step, const Recipe *recipe,
                          const uint64_t *addresses) {
    *buffers = (PlacedBuffers){step, recipe, buffers->placements, buffers->pointers,
                               .sizes = buffers->sizes};
    buffers->pointers.count = buffers->sizes.count = 0;
    placements_of_call(recipe, addresses, &buffers->placements);
}
