#pragma once

// What can be told from the names of a scan's files.

#include "elsa/core/Shape.h"

#include <filesystem>
#include <string>
#include <vector>

namespace elsa::detail {

using Paths = std::vector<std::filesystem::path>;

/// In lower case, with its dot.
std::string endingOf(const std::filesystem::path& path);
bool isTiff(const std::filesystem::path& path);

/// Runs of digits compare as numbers, and letters without their case. A minus after a separator is a sign, and a point
/// between digits a decimal point.
void sortNaturally(Paths& paths);

/// Sorted, and without hidden ones.
Paths entriesOf(const std::filesystem::path& folder);

/// Whether it holds *, ? or [, and is not the name of a file.
bool isPattern(const std::filesystem::path& path);
/// Sorted. Throws `FileError` if nothing matches.
Paths filesMatching(const std::filesystem::path& pattern);

/// The runs of letters, in lower case.
std::vector<std::string> wordsOf(const std::string& name);

enum class FrameRole { Projection, Flat, Dark, Result };

/// What a word of a name says, such as "flats", "df" or "recon". Any other gives `Projection`.
FrameRole roleOfWord(const std::string& word);

/// The same for all files of a numbered series.
std::string seriesOf(const std::filesystem::path& path);

/// Each file's place in a sorted series whose numbers count up, if some are missing; else nothing. It refuses a number
/// that comes twice.
std::vector<Index> placesInSeries(const Paths& series);

/// "a.txt, b.txt and 3 more", relative to a folder.
std::string listOf(const Paths& paths, const std::filesystem::path& folder);

} // namespace elsa::detail
