#include "analyzer/report/html.hpp"
#include "analyzer/text/names.hpp"
#include "analyzer/text/units.hpp"
#include "formats/model/error.hpp"
#include "tests/unit/support.hpp"

namespace peakscope::test {
namespace {

TEST(Units, SuitEverySize) {
  EXPECT_EQ(format_bytes(-512), "-512 B");
  EXPECT_EQ(format_bytes((1 << 20) - 1), "1.00 MiB");
  EXPECT_EQ(format_time(1'500'000), "1.500 ms");
  EXPECT_EQ(format_count(-123'456), "-123,456");
}

TEST(Units, ATimeNeedsAUnit) {
  EXPECT_EQ(parse_duration("1.5ms"), 1'500'000);
  EXPECT_EQ(parse_duration("2 s"), 2'000'000'000);
  for (const char* text : {"15", "ms", "-1ms", "1.2.3ms", "99999999999999s"})
    EXPECT_THROW(parse_duration(text), Error) << text;
}

TEST(Names, KeepTheirTellingPart) {
  EXPECT_EQ(
      shorten("void at::native::vectorized_kernel<4, at::native::AddFunctor<float>, at::detail::Array<char*, 3> >(int)",
              40),
      "vectorized_kernel<AddFunctor>");
  EXPECT_EQ(shorten("/home/someone/project/model/net.py(12): forward", 30), "…/model/net.py(12): forward");
  EXPECT_EQ(display_width("漢a"), 3U);
  for (size_t width = 8; width < 20; ++width)
    EXPECT_LE(display_width(shorten("漢字漢字漢字é漢字漢字漢字", width)), width);
}

TEST(Text, StaysTextOnATerminalInASheetAndOnAPage) {
  EXPECT_EQ(printable("\x1b[2J\xC2\x9B\xFF"), "\\x1b[2J\\xc2\\x9b\xEF\xBF\xBD");
  const Grid grid{{{"name", "Name"}, {"bytes", "Size", Unit::kBytes}}, {{"=cmd()", -5}, {" @a,\"b\"", kAbsent}}};
  EXPECT_EQ(to_csv(grid), "name,bytes\n'=cmd(),-5\n\"' @a,\"\"b\"\"\",\n");
  EXPECT_EQ(html::escape("<a href=\"x\">&"), "&lt;a href=&quot;x&quot;&gt;&amp;");
}

TEST(Grid, HidesEmptyColumnsAndDropsTheLeastImportant) {
  const Grid grid{
      {{"", "Name"}, {"", "Empty", Unit::kCount, 9}, {"", "Minor", Unit::kCount, 1}, {"", "Major", Unit::kCount, 2}},
      {{"row", 0, 1, 2}}};
  EXPECT_EQ(to_text(grid, 80), "Name  Minor  Major\nrow       1      2\n");
  EXPECT_EQ(to_text(grid, 14), "Name  Major\nrow       2\n");
}

}  // namespace
}  // namespace peakscope::test
