#include "emit/missing_programs.hpp"

#include "model/program_lookup.hpp"

namespace interlock {

std::optional<std::string> MissingPrograms::sign_for(const std::string& program,
                                                     const std::string& directory) {
  Key key{program, directory};
  if (program == kNotAvailable || key == last_found_) {
    return std::nullopt;
  }
  if (!missing_.contains(key)) {
    if (find_test_program(program, directory, configuration_)) {
      last_found_ = std::move(key);
      return std::nullopt;
    }
    if (!folder_) {
      folder_.emplace(parent_);
    }
    // CTest prints this path, so it is made to read as the explanation.
    constexpr std::size_t kShown = 100;
    const auto name = fs::path(program).filename().string().substr(0, kShown);
    missing_[key] = folder_->path() / (std::to_string(missing_.size()) + " cannot find the program " + name);
  }
  return missing_[key].generic_string();
}

void MissingPrograms::look_again() {
  std::erase_if(missing_, [&](const auto& entry) {
    const bool found = find_test_program(entry.first.first, entry.first.second, configuration_).has_value();
    if (found) {
      fs::create_directories(entry.second);
    }
    return found;
  });
}

}  // namespace interlock
