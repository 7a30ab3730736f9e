#include "elsa/pipeline/detail/Ledger.h"

namespace elsa::detail {
namespace {

void addMessages(const char* kind, const std::vector<std::string>& texts, ml::Config& record) {
    for (std::size_t i = 0; i < texts.size(); ++i)
        record.set(format("{} {}", kind, i), texts[i]);
}

void forEachMessage(const char* kind, const ml::Config& record, void (*say)(const std::string&)) {
    for (std::size_t i = 0; record.contains(format("{} {}", kind, i)); ++i)
        say(record.text(format("{} {}", kind, i)));
}

} // namespace

std::string Ledger::broadcast(const std::string& bytes) const {
    return workforce_.ranks().gather(workforce_.leads() ? bytes : "")[0];
}

std::optional<Findings> Ledger::recall(const std::string& record) const {
    const std::string bytes = broadcast(writes() ? journal_->get(record).value_or("") : "");
    return bytes.empty() ? std::nullopt : std::optional(decodeRecord(bytes));
}

Findings Ledger::settle(const std::string& name, const std::function<Findings()>& find, bool together) const {
    const std::string recordName = "found-" + name;
    if (const auto record = recall(recordName)) {
        forEachMessage("assumption", *record, noteAssumption);
        forEachMessage("warning", *record, [](const std::string& text) { log(LogLevel::Warning, text); });
        return decodeRecord(record->text("findings"));
    }
    const AssumptionCollector logged;
    const Findings found = together || workforce_.leads() ? find() : Findings();
    const std::string bytes = encodeRecord(found);
    // What finds nothing is quick to repeat.
    if (writes() && !found.values().empty()) {
        ml::Config record{{"findings", bytes}};
        addMessages("assumption", logged.assumptions, record);
        addMessages("warning", logged.warnings, record);
        journal_->put(recordName, encodeRecord(record));
    }
    return decodeRecord(broadcast(bytes));
}

void Ledger::keep(const std::string& name, const std::function<Findings()>& state) const {
    if (writes())
        journal_->put("work-" + name, encodeRecord(state()));
}

} // namespace elsa::detail
