#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace elsa {

namespace detail {
class Transport;
}

/// One of several ranks that work together: processes under MPI, or threads. Copies stand for the same rank.
///
/// All ranks make the same calls in the same order, each from one thread at a time. If they do not, all throw `Error`.
class Communicator {
public:
    /// A rank that is alone.
    Communicator() = default;

    /// The processes that `mpirun` or `srun` started; without a launcher, this one alone. Throws `InputError` if there
    /// are several and they cannot reach each other, as in a build without MPI.
    static Communicator world();
    /// Ranks for this many threads of one process.
    static std::vector<Communicator> threads(int count);

    int rank() const;
    int size() const;

    /// Replaces each value by its sum over the ranks.
    void sum(std::span<float> values) const;
    void sum(std::span<double> values) const;
    /// Every rank's bytes, by rank.
    std::vector<std::string> gather(const std::string& bytes) const;
    /// Returns once every rank has called it.
    void barrier() const;

    /// Runs `work` on every rank. If it throws on one, the others throw the same message from their next call of this
    /// communicator, or at the end. So none is left waiting, and the communicator stays usable.
    void together(const std::function<void()>& work) const;

private:
    explicit Communicator(std::shared_ptr<detail::Transport> transport) : transport_(std::move(transport)) {}

    std::shared_ptr<detail::Transport> transport_;
};

} // namespace elsa
