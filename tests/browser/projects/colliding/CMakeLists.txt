cmake_minimum_required(VERSION 3.25)
project(renderer LANGUAGES NONE)
find_package(Interlock REQUIRED)
enable_testing()
interlock_enable()

# The first attempts of these two meet, and only one of them has a retry.
set(meet "touch $0.in && until test -e $1.in; do sleep 0.02; done")
add_test(NAME flaky COMMAND sh -c "test -e $0.in || { ${meet} && false; }" flaky broken)
add_test(NAME broken COMMAND sh -c "${meet} && false" broken flaky)
set_tests_properties(flaky PROPERTIES INTERLOCK_RETRIES 1)

add_test(NAME "<img src=x>" COMMAND sh -c "until test -e go; do sleep 0.02; done")
add_test(NAME victim COMMAND false)
