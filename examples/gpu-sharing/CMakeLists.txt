cmake_minimum_required(VERSION 3.25)
project(gpu_sharing NONE)

find_package(Interlock REQUIRED)
interlock_enable()

# Every NVIDIA device, in hundredths. A job reads its devices from CUDA_VISIBLE_DEVICES.
interlock_add_resource(host:gpu ITEMS AUTO SLOTS 100)

set(work sh "${CMAKE_CURRENT_SOURCE_DIR}/work.sh")

# Ordinary tests. Four fit on a device, whichever checkouts they come from.
foreach(kernel IN ITEMS add blur fft reduce scan sort)
  add_test(NAME kernel.${kernel} COMMAND ${work} 1)
endforeach()
interlock_adopt_suite(kernels MATCHING "^kernel[.]" RESOURCES host:gpu=25 PARALLEL_SAFE)

# Timings need a device to themselves.
interlock_add_suite(benchmark COMMAND ${work} 1 RESOURCES host:gpu DEPENDS_ON kernels PARALLEL_SAFE)

# A tool runs only when selected, so a machine with one device can still run the rest.
interlock_add_tool(all-reduce COMMAND ${work} 2 RESOURCES host:gpu*2 PARALLEL_SAFE)
