# Each folder uses only those above it.
add_subdirectory(platform)
add_subdirectory(base)
add_subdirectory(lease)
add_subdirectory(plan)
add_subdirectory(evidence)
add_subdirectory(process)
add_subdirectory(catalog)
add_subdirectory(report)
