_interlock_library(
  process
  SOURCES capture.cpp
          expression.cpp
          expression_syntax.cpp
          lazy_dfa.cpp
          nfa.cpp
          output_search.cpp
  USES interlock_base interlock_re2)

# A job's output passes through these byte by byte. Unoptimised, they would slow the job and use up its timeout.
set_source_files_properties(lazy_dfa.cpp nfa.cpp output_search.cpp PROPERTIES COMPILE_OPTIONS -O2)
