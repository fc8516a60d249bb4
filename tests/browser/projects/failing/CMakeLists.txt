cmake_minimum_required(VERSION 3.25)
project(ledger LANGUAGES NONE)
find_package(Interlock REQUIRED)
enable_testing()
interlock_enable()

interlock_add_suite(schema COMMAND true PARALLEL_SAFE)
interlock_add_suite(
  migrate
  COMMAND sh -c "echo secret-output && exit 3"
  DEPENDS_ON schema
  PARALLEL_SAFE)
interlock_add_suite(
  seed
  COMMAND true
  DEPENDS_ON migrate
  PARALLEL_SAFE)
interlock_add_suite(
  api
  COMMAND true
  DEPENDS_ON seed
  PARALLEL_SAFE)
interlock_add_suite(
  upload
  COMMAND sh -c "sleep 0.1 && ! mkdir tried"
  RETRIES 2
  PARALLEL_SAFE)
interlock_add_suite(daemon COMMAND sh -c "sleep 300 &" PARALLEL_SAFE)
add_test(NAME lint COMMAND false)
