#include "elsa/ml/training/Callbacks.h"

#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Text.h"
#include "elsa/ml/graph/detail/LayerSpec.h"

#include <cmath>
#include <fstream>

namespace elsa::ml {
namespace {

using namespace detail;

/// Whether the watched figure beats `best`, which it then replaces.
bool improves(const Logs& logs, std::string name, double margin, std::optional<double>& best) {
    if (name.empty())
        name = logs.contains("val_loss") ? "val_loss" : "loss";
    if (!logs.contains(name))
        fail("a callback watches '{}', which is not in the logs; compile the metric, or give validation data", name);
    const bool higher = name.ends_with("accuracy") || name.ends_with("psnr") || name.ends_with("ssim");
    const double cost = higher ? -logs.at(name) : logs.at(name);
    if (std::isnan(cost) || (best && cost >= *best - margin))
        return false;
    best = cost;
    return true;
}

/// Names may be the user's text, which must stay one cell and must not become a formula in a spreadsheet.
std::string csvCell(const std::string& text) {
    std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
    for (const char c : text)
        cell.append(c == '"' ? 2 : 1, c);
    return cell.find_first_of("\",;\n\r\t") == std::string::npos ? cell : '"' + cell + '"';
}

std::filesystem::path writable(std::filesystem::path path) {
    const AtomicFile probe(path, true);
    return path;
}

} // namespace

EarlyStopping::EarlyStopping(EarlyStoppingOptions options) : options_(std::move(options)) {
    requireCount("EarlyStopping: the patience", options_.patience);
    requireWithin("EarlyStopping: minDelta", options_.minDelta, 0, 1e30);
}

template <class T>
void EarlyStopping::operator()(Model<T>& model, Epoch& epoch) {
    if (improves(epoch.logs, options_.monitor, options_.minDelta, best_)) {
        waited_ = 0;
        for (const std::string& name : options_.restoreBest ? model.parameterNames() : std::vector<std::string>()) {
            const DataContainer<T> values = model.parameter(name);
            bestWeights_[name].assign(values.begin(), values.end());
        }
        return;
    }
    epoch.last |= ++waited_ >= options_.patience;
    if (epoch.last)
        for (const auto& [name, values] : bestWeights_)
            model.setParameter(name, {model.parameter(name).shape(), {values.begin(), values.end()}});
}

Checkpoint::Checkpoint(std::filesystem::path path, CheckpointOptions options)
    : path_(writable(std::move(path))), options_(std::move(options)) {}

template <class T>
void Checkpoint::operator()(Model<T>& model, Epoch& epoch) {
    if ((!options_.bestOnly || improves(epoch.logs, options_.monitor, 0, best_)) && epoch.rank == 0)
        model.saveCheckpoint(path_);
}

CsvLog::CsvLog(std::filesystem::path path) : path_(writable(std::move(path))) {}

void CsvLog::write(const Epoch& epoch) {
    if (epoch.rank != 0)
        return;
    const bool starts = epoch.number == 1 || !std::filesystem::exists(path_);
    if (columns_.empty())
        for (const auto& [name, value] : epoch.logs)
            columns_.push_back(name);
    std::string header = "epoch";
    std::string row = std::to_string(epoch.number);
    for (const std::string& name : columns_) {
        header += "," + csvCell(name);
        row += epoch.logs.contains(name) ? format(",{}", epoch.logs.at(name)) : ",";
    }
    std::ofstream file(path_, starts ? std::ios::trunc : std::ios::app);
    if (!(file << (starts ? header + "\n" : "") << row << '\n' << std::flush))
        fail<WriteError>("{}: writing the log failed", path_.string());
}

template void EarlyStopping::operator()(Model<float>&, Epoch&);
template void EarlyStopping::operator()(Model<double>&, Epoch&);
template void Checkpoint::operator()(Model<float>&, Epoch&);
template void Checkpoint::operator()(Model<double>&, Epoch&);

} // namespace elsa::ml
