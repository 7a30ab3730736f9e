#pragma once

#include "elsa/core/Buffer.h"
#include "elsa/core/Communicator.h"
#include "elsa/ml/training/Arrays.h"

#include <map>
#include <string>

namespace elsa::ml {

template <class T>
class Model;

/// Figures by name: "loss", each metric's, and the same after "val_" for the validation data. With several outputs, a
/// metric's name starts with its output's: "mask_accuracy". `fit` adds "learning_rate".
using Logs = std::map<std::string, double>;

/// The logs of each epoch.
struct History {
    /// One figure over all epochs. Throws `InputError` if it was not logged.
    std::vector<double> operator[](const std::string& name) const;

    std::vector<Logs> epochs;
};

/// What a callback learns at the end of an epoch.
struct Epoch {
    /// From 1.
    Index number = 0;
    /// A callback may add figures of its own.
    Logs logs = {};
    /// Whether training ends here. A callback may set it.
    bool last = false;
    /// Among the ranks of the fit's communicator. Callbacks run on all of them, so only rank 0 should write files.
    int rank = 0;
};

/// Each call of `fit` works on copies of its callbacks, so one that counts starts afresh.
template <class T>
using Callback = std::function<void(Model<T>& model, Epoch& epoch)>;

template <class T>
struct FitOptions {
    Index epochs = 1;
    /// These two are for arrays. The last batch of an epoch may be short.
    Index batchSize = 32;
    bool shuffle = true;
    /// For a batch source, where it is required.
    Index stepsPerEpoch = 0;
    /// Training ends after this time at the latest. 0: no limit.
    double seconds = 0;
    /// Goes on where the model's last `fit`, or the one of its checkpoint, had got to. Give the same options again.
    bool resume = false;

    /// As in `Batch`.
    Arrays<T> weights = {};
    /// Evaluated after each epoch.
    Batch<T> validation = {};
    /// Instead, keeps this share at the end of the arrays out of training.
    double validationSplit = 0;

    std::vector<Callback<T>> callbacks = {};
    /// A progress bar, and a line for each epoch if there are several.
    bool progress = true;
    /// Where shuffled batches are put together. By default the model has a buffer of its own.
    Buffer* staging = nullptr;

    /// Calls a batch source on a thread of its own, for the next step while this one runs. It cannot use the model.
    bool prefetch = false;
    /// Divides each batch among copies of the model on "cuda:0,1", "cpu,cpu" or "auto" (every GPU). The model gets
    /// their weights at the end of each epoch. By default it trains on its own device.
    std::string devices = {};
    /// Trains one model on several ranks, each with data of its own: a step's batch is all of theirs together. All
    /// start from the weights of rank 0.
    Communicator communicator = {};
};

} // namespace elsa::ml
