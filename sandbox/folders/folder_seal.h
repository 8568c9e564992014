#pragma once

// A record of the files in a folder, which shows later whether one was lost or changed, as by a
// power cut or a cleaner of old files. Subfolders are not part of it.

#include <filesystem>
#include <string>

namespace warpmark {

// Small files count by their content. Large ones would take too long to read for each answer, so
// they count by size and time of change, and are flushed to the disk here.
std::string seal_of(const std::filesystem::path& folder);

// Whether each file that `seal` lists is as it was. Others may have been added.
bool matches_seal(const std::filesystem::path& folder, const std::string& seal);

// These keep the seal in the folder itself.
void write_seal(const std::filesystem::path& folder);
bool has_unbroken_seal(const std::filesystem::path& folder);

}  // namespace warpmark
