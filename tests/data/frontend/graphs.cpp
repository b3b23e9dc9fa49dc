// This program wrote graphs-*.log.zst and, given an argument, refused-*.log.zst, on an H100. It was
// built with the headers of the nvidia-cudnn-frontend wheels 1.15, 1.18 (which dumps the sequence
// lengths) and 1.35 (JSON 2.0).
#include <cudnn_frontend.h>

namespace fe = cudnn_frontend;
using namespace fe::graph;
using Sizes = std::vector<int64_t>;
using Operand = std::shared_ptr<Tensor_attributes>;

static cudnnHandle_t handle;

struct Case {
    Graph graph;
    std::unordered_map<Operand, void *> pack;

    Case() {
        graph.set_io_data_type(fe::DataType_t::HALF)
            .set_intermediate_data_type(fe::DataType_t::FLOAT)
            .set_compute_data_type(fe::DataType_t::FLOAT);
    }

    static void *allocate(size_t bytes = 1 << 22) {
        void *memory = nullptr;
        cudaMalloc(&memory, bytes);
        cudaMemset(memory, 0, bytes);
        return memory;
    }

    Operand input(const char *name, Sizes dims, Sizes strides) {
        auto made = graph.tensor(Tensor_attributes().set_name(name).set_dim(dims).set_stride(strides));
        pack[made] = allocate();
        return made;
    }

    Operand lengths(const char *name, std::vector<int32_t> values) {
        auto made = input(name, {(int64_t)values.size(), 1, 1, 1}, {1, 1, 1, 1});
        made->set_data_type(fe::DataType_t::INT32);
        cudaMemcpy(pack[made], values.data(), 4 * values.size(), cudaMemcpyHostToDevice);
        return made;
    }

    Operand apply(const char *name, fe::PointwiseMode_t mode, Operand a, Operand b = nullptr) {
        auto options = Pointwise_attributes().set_name(name).set_mode(mode);
        return b ? graph.pointwise(a, b, options) : graph.pointwise(a, options);
    }

    void run(Operand result) {
        result->set_output(true);
        pack[result] = allocate();
        auto status = graph.build(handle, {fe::HeurMode_t::A});
        for (int i = 0; i < 2 && status.is_good(); i++) {
            void *workspace = allocate(graph.get_workspace_size() + 256);
#if CUDNN_FRONTEND_VERSION == 11800
            // Only this overload dumps the sequence lengths.
            std::unordered_map<int64_t, void *> by_uid;
            for (auto &[tensor, memory] : pack) {
                by_uid[tensor->get_uid()] = memory;
            }
            status = graph.execute(handle, by_uid, workspace, {}, {}, {});
#else
            status = graph.execute(handle, pack, workspace);
#endif
        }
        cudaDeviceSynchronize();
        std::cout << (status.is_good() ? "ok" : status.get_message()) << std::endl;
    }
};

template <typename Options> static Options window() {
    return Options().set_padding({1, 1}).set_stride({1, 1}).set_dilation({1, 1});
}

static const Sizes X = {2, 16, 10, 10}, X_STRIDES = {1600, 1, 160, 16};
static const Sizes W = {32, 16, 3, 3}, W_STRIDES = {144, 1, 48, 16};
static const Sizes Y = {2, 32, 10, 10}, Y_STRIDES = {3200, 1, 320, 32};

static void attention(int64_t head_size) {
    Case c;
    Sizes dims = {2, 4, 64, head_size}, strides = {256 * head_size, 64 * head_size, head_size, 1};
    auto options = SDPA_attributes()
                       .set_name("attention")
                       .set_generate_stats(false)
                       .set_attn_scale(0.125f)
                       .set_padding_mask(true)
                       .set_seq_len_q(c.lengths("query_lengths", {64, 37}))
                       .set_seq_len_kv(c.lengths("key_lengths", {50, 21}));
    auto result = c.graph.sdpa(c.input("queries", dims, strides), c.input("keys", dims, strides),
                               c.input("values", dims, strides), options)[0];
    result->set_dim(dims).set_stride(strides);
    c.run(result);
}

static void run_healthy_graphs() {
    using Mode = fe::PointwiseMode_t;
    Case plain, fused, data, filter, product, pointwise;
    plain.run(plain.graph.conv_fprop(plain.input("image", X, X_STRIDES),
                                     plain.input("filter", W, W_STRIDES),
                                     window<Conv_fprop_attributes>()));
    auto sums = fused.graph.conv_fprop(fused.input("image", X, X_STRIDES),
                                       fused.input("filter", W, W_STRIDES),
                                       window<Conv_fprop_attributes>().set_name("conv"));
    auto bias = fused.input("bias", {1, 32, 1, 1}, {32, 1, 32, 32});
    fused.run(fused.apply("relu", Mode::RELU_FWD, fused.apply("add", Mode::ADD, sums, bias)));
    auto dx = data.graph.conv_dgrad(data.input("dy", Y, Y_STRIDES), data.input("filter", W, W_STRIDES),
                                    window<Conv_dgrad_attributes>());
    dx->set_dim(X);
    data.run(dx);
    auto dw = filter.graph.conv_wgrad(filter.input("dy", Y, Y_STRIDES),
                                      filter.input("image", X, X_STRIDES),
                                      window<Conv_wgrad_attributes>());
    dw->set_dim(W);
    filter.run(dw);
    auto c = product.graph.matmul(product.input("A", {4, 32, 64}, {2048, 64, 1}),
                                  product.input("B", {4, 64, 48}, {3072, 48, 1}),
                                  Matmul_attributes().set_name("gemm"));
    auto scaled = product.apply("scale", Mode::MUL, c, product.graph.tensor(0.5f));
    product.run(product.apply("gelu", Mode::GELU_FWD, scaled));
    auto sum = pointwise.apply("", Mode::ADD, pointwise.input("a", X, X_STRIDES),
                               pointwise.input("b", X, X_STRIDES));
    pointwise.run(pointwise.apply("", Mode::TANH_FWD, sum));
    attention(64);
}

// cuDNN has no engine for a matmul of doubles with a pointwise operation after it.
static void run_refused_graph() {
    Case c;
    c.graph.set_io_data_type(fe::DataType_t::DOUBLE).set_compute_data_type(fe::DataType_t::DOUBLE);
    auto product = c.graph.matmul(c.input("A", {1, 32, 64}, {2048, 64, 1}),
                                  c.input("B", {1, 64, 48}, {3072, 48, 1}),
                                  Matmul_attributes().set_name("gemm"));
    c.run(c.apply("tanh", fe::PointwiseMode_t::TANH_FWD, product));
}

int main(int count, char **) {
    cudnnCreate(&handle);
    if (count == 1) {
        run_healthy_graphs();
    } else {
        attention(12);
        run_refused_graph();
    }
}
