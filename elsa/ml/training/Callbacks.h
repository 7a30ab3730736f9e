#pragma once

// Ready callbacks for `fit`. Each watches a figure of the logs: by default "val_loss", or "loss" if there is no
// validation. Higher is better for names that end in "accuracy", "psnr" or "ssim", and lower for all others.

#include "elsa/ml/training/Model.h"

namespace elsa::ml {

struct EarlyStoppingOptions {
    std::string monitor = {};
    /// Training ends after this many epochs in a row without improvement.
    Index patience = 3;
    /// A smaller change is no improvement.
    double minDelta = 0;
    /// Whether the model ends with the weights of its best epoch.
    bool restoreBest = true;
};

class EarlyStopping {
public:
    explicit EarlyStopping(EarlyStoppingOptions options = {});

    template <class T>
    void operator()(Model<T>& model, Epoch& epoch);

private:
    EarlyStoppingOptions options_;
    std::optional<double> best_;
    Index waited_ = 0;
    std::map<std::string, std::vector<double>> bestWeights_;
};

struct CheckpointOptions {
    /// Whether to save only epochs that are better than all before.
    bool bestOnly = false;
    std::string monitor = {};
};

/// Calls `saveCheckpoint` after each epoch.
class Checkpoint {
public:
    /// Throws `FileError` at once if `path` cannot be written.
    explicit Checkpoint(std::filesystem::path path, CheckpointOptions options = {});

    template <class T>
    void operator()(Model<T>& model, Epoch& epoch);

private:
    std::filesystem::path path_;
    CheckpointOptions options_;
    std::optional<double> best_;
};

/// Writes a row for each epoch. The first epoch starts the file anew, and a resumed run appends to it.
class CsvLog {
public:
    /// Throws `FileError` at once if `path` cannot be written.
    explicit CsvLog(std::filesystem::path path);

    template <class T>
    void operator()(Model<T>& /*model*/, Epoch& epoch) {
        write(epoch);
    }

private:
    void write(const Epoch& epoch);

    std::filesystem::path path_;
    std::vector<std::string> columns_;
};

} // namespace elsa::ml
