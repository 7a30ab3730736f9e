// Lists of angles as people, scripts and spreadsheets save them.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/io/detail/AngleLists.h"
#include "elsa/io/detail/FileNames.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

namespace elsa::detail {
namespace {

using Cells = std::vector<std::string>;
using Column = std::vector<double>;

struct Line {
    Index number = 0;
    std::string text;
    bool comment = false;
    Cells cells = {};
    /// For each cell, 'n' if it is a number and 't' if it is not.
    std::string kinds = {};
};

void replaceAll(std::string& text, std::string_view old, std::string_view with) {
    std::string result;
    std::size_t at = 0;
    for (std::size_t found = 0; (found = text.find(old, at)) != std::string::npos; at = found + old.size())
        result.append(text, at, found - at).append(with);
    text = result.append(text, at);
}

std::optional<double> numberIn(std::string cell) {
    for (const std::string_view ending : {"°", "\xb0", "deg", "rad", ":"})
        if (cell.ends_with(ending))
            cell.resize(cell.size() - ending.size());
    std::ranges::replace(cell, ',', '.');
    return parseNumber(cell);
}

/// A space as the separator stands for any run of white space.
Cells split(const std::string& text, char separator) {
    Cells cells(1);
    bool quoted = false;
    for (const char c : text) {
        if (c == '"')
            quoted = !quoted;
        else if (quoted || (c != separator && (separator != ' ' || c != '\t')))
            cells.back() += c;
        else if (separator != ' ' || !cells.back().empty())
            cells.emplace_back();
    }
    for (std::string& cell : cells)
        cell = std::string(trimmed(cell));
    while (!cells.empty() && cells.back().empty())
        cells.pop_back();
    return cells;
}

bool counts(const Column& column) {
    for (std::size_t i = 0; i < column.size(); ++i)
        if (column[i] != column[0] + i)
            return false;
    return column.size() > 1 && (column[0] == 0 || column[0] == 1);
}

bool isMonotonic(const Column& column) {
    return std::ranges::adjacent_find(column, std::less_equal()) == column.end() ||
           std::ranges::adjacent_find(column, std::greater_equal()) == column.end();
}

/// "3,6" is one number, unless the lines read as a count beside whole angles.
bool commasAreDecimal(const std::vector<const Line*>& lines) {
    Column before, after;
    bool pairs = true;
    for (const Line* line : lines) {
        for (const std::string& cell : split(line->text, ' '))
            if (cell.find(',') != std::string::npos &&
                (!numberIn(cell) || cell.ends_with(',') || cell.starts_with(',')))
                return false;
        const Cells cells = split(line->text, ',');
        pairs &= cells.size() == 2 && parseNumber(cells[0]) && parseNumber(cells[1]) &&
                 (cells[1].size() == 1 || cells[1][0] != '0');
        before.push_back(pairs ? *parseNumber(cells[0]) : 0);
        after.push_back(pairs ? *parseNumber(cells[1]) : 0);
    }
    return !(pairs && lines.size() > 10 && (counts(before) || counts(after)) && isMonotonic(before) &&
             isMonotonic(after));
}

/// Titles and headers have habits of their own, so the lines that most likely hold numbers decide.
char separatorOf(const std::vector<Line>& lines) {
    std::vector<const Line*> rows;
    for (const Line& line : lines)
        if (!line.comment && line.text.find_first_of("0123456789") != std::string::npos)
            rows.push_back(&line);
    if (rows.size() > 24)
        rows.erase(rows.begin(), rows.begin() + 8);
    else
        while (rows.size() > 1 && std::isalpha(rows[0]->text[0] & 255) != 0)
            rows.erase(rows.begin());
    const auto most = [&](char separator) {
        const auto has = [&](const Line* line) { return split(line->text + "x", separator).size() > 1; };
        return 2 * std::ranges::count_if(rows, has) >= std::max<Index>(std::ssize(rows), 1);
    };
    for (const char separator : {';', '\t', '|'})
        if (most(separator))
            return separator;
    return most(',') && !commasAreDecimal(rows) ? ',' : ' ';
}

std::vector<Line> linesOf(std::string text) {
    replaceAll(text, "\u2212", "-");
    replaceAll(text, "\u00a0", " ");
    if (const std::string_view all = trimmed(text); all.starts_with('[') && all.ends_with(']')) {
        text = std::string(all.substr(1, all.size() - 2));
        std::ranges::replace(text, '\n', ' ');
    }
    std::vector<Line> lines;
    std::istringstream stream(text);
    Index number = 1;
    for (std::string line; std::getline(stream, line); ++number) {
        const bool comment = trimmed(line).starts_with('#');
        line = comment ? line.substr(line.find('#') + 1) : line.substr(0, line.find(" #"));
        line.erase(0, line.find_first_not_of(' '));
        if (line.find_first_not_of(" \t,;|\"\x1a") != std::string::npos)
            lines.push_back({number, line, comment});
    }
    const char separator = separatorOf(lines);
    for (Line& line : lines) {
        line.cells = split(line.text, separator);
        for (const std::string& cell : line.cells)
            line.kinds += numberIn(cell) && !line.comment ? 'n' : 't';
    }
    return lines;
}

bool hasWord(const std::string& text, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(wordsOf(text),
                               [&](const std::string& word) { return std::ranges::count(words, word) > 0; });
}

std::string unitIn(const std::string& text) {
    if (hasWord(text, {"deg", "degree", "degrees"}) || text.find('\xb0') != std::string::npos)
        return "deg";
    return hasWord(text, {"rad", "radian", "radians"}) ? "rad" : "";
}

bool namesAngles(const std::string& text) {
    return hasWord(text, {"angle", "angles", "theta", "rotation", "rot", "omega", "phi"}) || !unitIn(text).empty();
}

/// The one that the header names, or else the only one that is neither constant nor a count.
std::size_t chooseColumn(const std::map<std::size_t, Column>& columns, const Cells& header, const std::string& name) {
    std::vector<std::size_t> left;
    left.reserve(columns.size());
    for (const auto& [place, column] : columns)
        left.push_back(place);
    const auto prefer = [&](const auto& wanted) {
        if (std::ranges::any_of(left, wanted))
            std::erase_if(left, std::not_fn(wanted));
    };
    prefer([&](std::size_t i) { return i < header.size() && namesAngles(header[i]); });
    prefer([&](std::size_t i) { return std::ranges::min(columns.at(i)) != std::ranges::max(columns.at(i)); });
    prefer([&](std::size_t i) { return !counts(columns.at(i)); });
    if (std::ranges::any_of(left, [&](std::size_t i) { return i != left[0] && columns.at(i) != columns.at(left[0]); }))
        fail<FileError>(
            "{}: columns {} and {} could both be the angles; give one the heading 'angle', or remove the other", name,
            left[0] + 1, left.back() + 1);
    if (columns.size() > 1)
        assume("{}: the angles are in column {}", name, left[0] + 1);
    return left[0];
}

} // namespace

AngleList parseAngleTable(const std::string& text, const std::string& name) {
    const std::vector<Line> lines = linesOf(text);
    // The rows are the lines of the most common form. An empty cell at the end of one changes nothing.
    const auto formOf = [](const Line& line) { return line.kinds.substr(0, line.kinds.rfind('n') + 1); };
    std::map<std::string, Index> forms;
    std::string form;
    for (const Line& line : lines) {
        const std::string own = formOf(line);
        if (own.empty())
            continue;
        const Index count = ++forms[own];
        if (count > forms[form] || (count == forms[form] && form.find('t') < own.find('t')))
            form = own;
    }
    if (form.empty())
        fail<FileError>("{}: holds no numbers, expected a list of angles", name);

    const Line* header = nullptr;
    const Line* stray = nullptr;
    std::vector<const Line*> rows;
    // Under the heading of the angles, a line with a number is no title but a first row that is damaged.
    const auto isRow = [&](const Line& line) {
        return line.kinds.find('t') == std::string::npos ||
               (header != nullptr && namesAngles(header->text) && !namesAngles(line.text) &&
                line.cells.size() == header->cells.size() && line.kinds.find('n') != std::string::npos);
    };
    for (const Line& line : lines) {
        if (formOf(line) == form)
            rows.push_back(&line);
        else if (!rows.empty() ? !line.comment : isRow(line))
            stray = stray != nullptr ? stray : &line;
        else if (rows.empty() && (header == nullptr || namesAngles(line.text) || !namesAngles(header->text)))
            std::tie(header, stray) = std::pair{&line, nullptr};
    }
    if (stray != nullptr)
        fail<FileError>("{}: line {} is '{:.40}', expected an angle in the form of line {}", name, stray->number,
                        stray->text, rows[0]->number);

    AngleList angles{{}, header != nullptr ? unitIn(header->text) : ""};
    std::map<std::size_t, Column> columns;
    for (const Line* row : rows)
        for (std::size_t i = 0; i < form.size(); ++i)
            if (form[i] == 'n')
                (rows.size() == 1 ? angles.values : columns[i]).push_back(*numberIn(row->cells[i]));
    if (rows.size() == 1)
        return angles;

    // Split at spaces, "time (s)  angle (deg)" has more cells than the rows.
    Cells headings = header != nullptr ? header->cells : Cells();
    std::erase_if(headings, [](const std::string& cell) { return cell.starts_with('(') || cell.starts_with('['); });
    if (headings.size() < form.size() || headings.size() > std::max(form.size(), rows[0]->cells.size()) + 1)
        headings.clear();
    const std::size_t chosen = chooseColumn(columns, headings, name);
    for (const std::string& cell : {chosen < headings.size() ? headings[chosen] : "", rows[0]->cells[chosen]})
        angles.unit = unitIn(cell).empty() ? angles.unit : unitIn(cell);
    angles.values = std::move(columns[chosen]);
    return angles;
}

} // namespace elsa::detail
