// The subcommands of `gpukit`. Each takes the words after its name, and fails by throwing.
#pragma once

#include <span>
#include <stdexcept>
#include <string>

namespace cli {

using Words = std::span<const std::string>;

// The command was called wrongly: exit code 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

void info(Words words);
void compile(Words words);
void cache(Words words);

}  // namespace cli
