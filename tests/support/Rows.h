#pragma once

#include <vector>

namespace elsa::test {

/// Stands for the one line that a new kind adds to its table, while it lives.
template <class Row>
class AddedRow {
public:
    AddedRow(std::vector<Row>& table, typename std::vector<Row>::iterator before, const Row& row)
        : table_(table), old_(table) {
        table.insert(before, row);
    }
    ~AddedRow() { table_.swap(old_); }
    AddedRow(const AddedRow&) = delete;
    AddedRow& operator=(const AddedRow&) = delete;

private:
    std::vector<Row>& table_;
    std::vector<Row> old_;
};

} // namespace elsa::test
