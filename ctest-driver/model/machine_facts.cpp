#include "model/machine_facts.hpp"

#include <fmt/core.h>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "plan/spec_file.hpp"
#include "platform/machine.hpp"
#include "process/capture.hpp"

namespace interlock {

std::vector<Device> find_nvidia_devices() {
  const auto program = find_on_path("nvidia-smi");
  if (!program) {
    return {};
  }
  // A wedged driver makes nvidia-smi hang.
  const auto listed = capture({*program, "--query-gpu=index,uuid", "--format=csv,noheader"},
                              own_environment(), "", 30 * kSecond);
  std::vector<Device> devices;
  for (const auto& line : split(listed.succeeded() ? listed.output : "", "\r\n")) {
    if (const auto fields = split(line, ", "); fields.size() == 2 && parse_number<int>(fields[0])) {
      devices.push_back({fields[0], fields[1]});
    }
  }
  return devices;
}

MachineFacts read_machine_facts(const fs::path& ctest_spec) {
  MachineFacts machine{.processors = usable_processors(),
                       .memory_mebibytes = usable_memory_bytes() >> 20,
                       .environment = own_environment(),
                       .find_gpus = find_nvidia_devices};
  if (const auto jobs = environment_value("INTERLOCK_MACHINE_JOBS")) {
    machine.job_slots = parse_number<std::int32_t>(trim(*jobs));
    if (machine.job_slots.value_or(0) < 1) {
      throw UsageError(fmt::format("INTERLOCK_MACHINE_JOBS must be a whole number from 1, not '{}'", *jobs));
    }
  }
  if (const auto file = environment_value("INTERLOCK_RESOURCE_SPEC")) {
    machine.spec = read_spec_file(path_from_shell(*file));
  }
  if (!ctest_spec.empty()) {
    machine.spec.merge(read_spec_file(ctest_spec, SpecReader::Ctest));
  }
  return machine;
}

}  // namespace interlock
