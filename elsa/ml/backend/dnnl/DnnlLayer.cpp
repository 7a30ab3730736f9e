#include "elsa/ml/backend/dnnl/DnnlLayer.h"

#include "elsa/core/detail/Text.h"

namespace elsa::ml::detail {
namespace {

using Tag = dnnl::memory::format_tag;
constexpr auto f32 = dnnl::memory::data_type::f32;

/// A primitive with its arguments, which get their addresses anew in each run.
struct Call {
    void operator()(const Frame& frame) const {
        for (std::size_t i = 0; i < values.size(); ++i)
            memories[i].set_data_handle(frame[values[i]].pointer);
        const auto count = static_cast<int>(arguments.size());
        if (const auto status = dnnl_primitive_execute(primitive.get(), queue.get(), count, arguments.data()))
            fail<Error>("oneDNN failed with status {}", static_cast<int>(status));
    }

    dnnl::primitive primitive;
    dnnl::stream queue;
    std::vector<Value> values;
    std::vector<dnnl::memory> memories;
    std::vector<dnnl_exec_arg_t> arguments;
};

} // namespace

template <class T>
const dnnl::engine& DnnlLayer<T>::engine() {
    static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    return cpu;
}

template <class T>
dnnl::primitive_attr DnnlLayer<T>::attributes(const Activation& fused) {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    attributes.set_deterministic(true);
    attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
    if (fused.kind() != Activation::Identity) {
        const Eltwise function = eltwise(fused, false);
        dnnl::post_ops after;
        after.append_eltwise(function.algorithm, function.alpha, function.beta);
        attributes.set_post_ops(after);
    }
    return attributes;
}

template <class T>
auto DnnlLayer<T>::eltwise(const Activation& activation, bool fromOutput) -> Eltwise {
    using enum dnnl::algorithm;
    const auto alpha = static_cast<float>(activation.alpha());
    switch (activation.kind()) {
    case Activation::Identity:
        break;
    case Activation::Relu:
    case Activation::LeakyRelu:
        return {fromOutput ? eltwise_relu_use_dst_for_bwd : eltwise_relu, alpha};
    case Activation::ClippedRelu:
        return {fromOutput ? eltwise_clip_v2_use_dst_for_bwd : eltwise_clip_v2, 0, alpha};
    case Activation::Elu:
        return {fromOutput ? eltwise_elu_use_dst_for_bwd : eltwise_elu, alpha};
    case Activation::Sigmoid:
        return {fromOutput ? eltwise_logistic_use_dst_for_bwd : eltwise_logistic};
    case Activation::Tanh:
        return {fromOutput ? eltwise_tanh_use_dst_for_bwd : eltwise_tanh};
    case Activation::Softplus:
        return {eltwise_soft_relu, 1};
    case Activation::Gelu:
        return {eltwise_gelu_erf};
    case Activation::Swish:
        return {eltwise_swish, 1};
    }
    return {eltwise_linear, 1};
}

template <class T>
auto DnnlLayer<T>::describe(const Shape& shape, Index block) -> Descriptor {
    // For one to three image axes.
    using Tags = std::array<Tag, 3>;
    const Tags tags = block == shape[1] ? Tags{Tag::nwc, Tag::nhwc, Tag::ndhwc}
                      : block == plain  ? Tags{Tag::ncw, Tag::nchw, Tag::ncdhw}
                      : block == 8      ? Tags{Tag::nCw8c, Tag::nChw8c, Tag::nCdhw8c}
                                        : Tags{Tag::nCw16c, Tag::nChw16c, Tag::nCdhw16c};
    return {shape, f32, shape.size() == 2 ? Tag::nc : tags[shape.size() - 3]};
}

template <class T>
auto DnnlLayer<T>::describeAny(const Shape& shape) -> Descriptor {
    return {shape, f32, Tag::any};
}

template <class T>
std::optional<Index> DnnlLayer<T>::blockOf(const Descriptor& descriptor) {
    const Shape shape = descriptor.get_dims();
    for (const Index block : {plain, shape[1], Index{8}, Index{16}})
        if (shape[1] % block == 0 && descriptor == describe(shape, block))
            return block;
    // One block of channels is channels-last, under another name.
    const bool oneBlock = descriptor.get_inner_nblks() == 1 && descriptor.get_inner_idxs()[0] == 1 &&
                          descriptor.get_inner_blks()[0] == shape[1];
    return oneBlock ? std::optional(shape[1]) : std::nullopt;
}

template <class T>
void DnnlLayer<T>::addPrimitive(Stream& stream, Phase phase, const std::string& name,
                                const dnnl::primitive_desc_base& primitive, const std::vector<Argument>& reads,
                                std::vector<Argument> writes, bool inPlace) {
    writes.push_back({DNNL_ARG_SCRATCHPAD, stream.bytes(primitive.scratchpad_desc().get_size())});
    Step step{.name = format("{} ({})", name, primitive.impl_info_str()), .inPlace = inPlace};
    Call call{dnnl::primitive(primitive.get()), dnnl::stream(engine())};
    const auto bind = [&](const std::vector<Argument>& arguments, std::vector<Value>& declared) {
        for (const auto& [number, value] : arguments) {
            if (!value)
                continue;
            declared.push_back(value);
            call.values.push_back(value);
            call.memories.emplace_back(primitive.query_md(dnnl::query::exec_arg_md, number), engine(), nullptr);
            call.arguments.push_back({number, call.memories.back().get()});
        }
    };
    bind(reads, step.reads);
    bind(writes, step.writes);
    step.run = std::move(call);
    stream.add(phase, std::move(step));
}

template <class T>
void DnnlLayer<T>::addReorder(Stream& stream, Phase phase, const std::string& name, const Value& from,
                              const Descriptor& source, const Value& to, const Descriptor& target) {
    const dnnl::reorder::primitive_desc reorder(engine(), source, engine(), target, attributes());
    addPrimitive(stream, phase, name, reorder, {{DNNL_ARG_FROM, from}}, {{DNNL_ARG_TO, to}}, false);
}

template class DnnlLayer<float>;

} // namespace elsa::ml::detail
