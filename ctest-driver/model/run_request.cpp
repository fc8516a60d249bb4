#include "model/run_request.hpp"

#include "base/environment.hpp"
#include "base/json.hpp"

namespace interlock {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shard, index, count, split)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Isolation, network, temp)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IsolationDefaults, kinds, keep)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunRequest, address, caller, slots, keep_order, jobs, queue_timeout,
                                   retries, fail_on_flaky, evidence_dir, shard, footprints, claims, isolation,
                                   on_network_trial, debug)

// CBOR, because paths need not be UTF-8.
void write_run_request(const RunRequest& request, const fs::path& file) {
  std::string bytes;
  Json::to_cbor(request, bytes);
  write_file(file, bytes);
}

RunRequest read_run_request_file(const fs::path& file) {
  return Json::from_cbor(read_file(file)).get<RunRequest>();
}

std::optional<RunRequest> read_run_request() {
  const auto file = environment_value(kRunRequestVariable);
  return file ? std::optional(read_run_request_file(*file)) : std::nullopt;
}

}  // namespace interlock
