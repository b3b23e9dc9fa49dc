#include "replay/reference/matmul.h"

void lower_matmul(Node node) {
    node_computes_in(node, API_ATTR_MATMUL_COMP_TYPE);
    ProductTypes types =
        product_types(node_type(node, OF(MATMUL_ADESC)), node.builder->compute_type,
                      node_type(node, OF(MATMUL_CDESC)));
    RefId a = node_input(node, OF(MATMUL_ADESC));
    RefId b = node_input(node, OF(MATMUL_BDESC));
    node_output(node, OF(MATMUL_CDESC), build_matmul(node.builder, a, b, types));
}
