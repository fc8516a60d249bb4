#include <cstdio>
#include <exception>

#include "hook/hook_commands.hpp"
#include "platform/process.hpp"
#include "slurm/slurm_run.hpp"
#include "verbs/catalog.hpp"
#include "verbs/completion.hpp"
#include "verbs/doctor.hpp"
#include "verbs/exec.hpp"
#include "verbs/explain.hpp"
#include "verbs/export.hpp"
#include "verbs/merge.hpp"
#include "verbs/plan.hpp"
#include "verbs/run.hpp"
#include "verbs/status.hpp"
#include "verbs/view.hpp"

int main(int count, char** values) {
  using namespace interlock;
  try {
    const Strings arguments = own_arguments(count, values);
    if (const auto status = run_internal_command(arguments)) {
      return *status;
    }
    if (!arguments.empty() && arguments.front() == kSlurmTaskCommand) {
      return run_slurm_task({arguments.begin() + 1, arguments.end()});
    }
    std::vector<Verb> verbs{plan_verb(),    run_verb(),  exec_verb(),   status_verb(), explain_verb(),
                            catalog_verb(), view_verb(), export_verb(), merge_verb(),  doctor_verb()};
    verbs.push_back(completion_verb(verbs));
    return run_command_line(verbs, arguments);
  } catch (const std::exception& error) {
    // Unlike fmt, this does not throw if standard error is gone too.
    static_cast<void>(std::fputs(("interlock: " + printable(error.what(), true) + "\n").c_str(), stderr));
    return exit_status_for(error);
  }
}
