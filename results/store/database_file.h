#pragma once

#include <filesystem>

#include "results/store/schema.h"
#include "results/store/sqlite.h"

// These functions give a database at the latest version. They throw UsageError, and leave the file
// as it was, when it cannot be opened, is not Warpmark's or is from a newer version.
namespace warpmark {

// Creates or migrates the file as needed.
sqlite::Connection open_for_writing(const std::filesystem::path& path,
                                    const Migrations& migrations);

// The file must exist. An older one is migrated in a temporary copy.
sqlite::Connection open_for_reading(const std::filesystem::path& path,
                                    const Migrations& migrations);

// Migrates a copy that nothing else uses. Errors name the original.
sqlite::Connection open_copy(const std::filesystem::path& copy,
                             const std::filesystem::path& original, const Migrations& migrations);

// Throws the error of a transaction that was rolled back again, with a message for the user.
[[noreturn]] void throw_unwritten(const std::filesystem::path& path, const sqlite::Error& error);

}  // namespace warpmark
