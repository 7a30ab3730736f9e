#include "elsa/ml/compile/Recompute.h"

#include <algorithm>

namespace elsa::ml::detail {

void insertRecipes(Program& program) {
    std::vector<Step>& steps = program.phases[static_cast<std::size_t>(Phase::Backward)];
    // The last first, since a recipe may read what an earlier one makes.
    for (; !program.recipes.empty(); program.recipes.pop_back()) {
        const int id = program.recipes.back().writes[0].id;
        const auto reader = std::ranges::find_if(
            steps, [&](const Step& step) { return std::ranges::count(step.reads, id, &Value::id) > 0; });
        if (reader != steps.end() && !program.memory[id].fetched)
            steps.insert(reader, std::move(program.recipes.back()));
    }
}

} // namespace elsa::ml::detail
