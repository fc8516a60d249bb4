set(parts channel files handle lock_files machine poller process process_identity process_tree signals)
list(TRANSFORM parts APPEND -posix.cpp)
_interlock_library(platform SOURCES channel.cpp ${parts} USES Threads::Threads)
