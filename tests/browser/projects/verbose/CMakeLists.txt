cmake_minimum_required(VERSION 3.25)
project(a-project-with-quite-a-long-name LANGUAGES NONE)
find_package(Interlock REQUIRED)
enable_testing()
interlock_enable()

# Names as GoogleTest gives them. They differ only in a word in the middle, and in one near the end.
foreach(case Full Gone)
  foreach(parameter Zstd Lz4)
    string(
      CONCAT name
             "AllStorageBackendsAndPageSizes/WriteAheadLogRecoveryIntegrationTest."
             "ReplaysEveryCommittedTransactionWhenTheDiskIs${case}DuringTheSecondCheckpoint/"
             "CompressedWith${parameter}AndChecksummedInPagesOfSixteenKibibytes")
    add_test(NAME ${name} COMMAND sh -c "seq 200000 && test ${case} = Full")
  endforeach()
endforeach()
