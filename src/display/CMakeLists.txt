_interlock_library(
  display
  SOURCES display.cpp failures.cpp log_printer.cpp result_lines.cpp screen.cpp status_lines.cpp style.cpp timing.cpp
  USES interlock_report)
