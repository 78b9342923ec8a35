// One function for each parser, shared by the fuzzers and by the test that replays their seeds.
#pragma once

#include <map>
#include <string>

namespace fuzz {

// Returns whether the parser accepted the input. Throws if it broke a promise.
using Target = bool (*)(const std::string& input);

const std::map<std::string, Target>& targets();

}  // namespace fuzz
