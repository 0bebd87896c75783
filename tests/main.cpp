#include <gmock/gmock.h>

#include <cstdlib>

#include "host/core/spelling.hpp"

/// Ends with 77 if nothing failed but something was skipped, so that ctest shows it.
int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  // Neither the tests nor the commands that they run may use the rates in the user's own cache.
  setenv("SNMF_RATES", "", 1);
  testing::InitGoogleMock(&argc, argv);
  snmf::spell_settings_as(snmf::Spelling::kFlags);
  if (RUN_ALL_TESTS() != 0) return 1;
  const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  if (tests.test_to_run_count() == 0 && !GTEST_FLAG_GET(list_tests)) return 1;
  return tests.skipped_test_count() > 0 ? kSkipped : 0;
}
