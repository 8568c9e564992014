#pragma once

#include <string>
#include <vector>

namespace warpmark {

// The SQL that takes a database to the latest version.
struct Migrations {
  std::size_t first_version = 1;
  // The first creates that version, and each further one makes the next.
  std::vector<std::string> steps;
  // Replaces the views, which hold no data, along with the last step.
  std::string views;

  std::size_t latest() const { return first_version + steps.size() - 1; }
};

const Migrations& schema_migrations();

}  // namespace warpmark
