#include <fcntl.h>
#include <unistd.h>

#include <limits>

#include "fringe/buffer.hpp"
#include "support/memory.hpp"
#include "support/parallel.hpp"
#include "support/statistics.hpp"
#include "support/text.hpp"
#include "tests/helpers.hpp"

namespace fringe {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Text, NumbersAreWholeAndFinite) {
  EXPECT_EQ(parse_number(" +2.4e+08\r\n"), 2.4e8);
  EXPECT_EQ(parse_number("-1.5"), -1.5);
  for (const char* text : {"", "+", "+-1", "1 2", "1x", "0x10", "nan", "inf", "1e999", "1,5"}) {
    EXPECT_EQ(parse_number(text), std::nullopt) << text;
  }
}

TEST(Text, SizesTakeBinaryAndDecimalUnits) {
  EXPECT_EQ(parse_bytes("512M"), 512.0 * 1024 * 1024);
  EXPECT_EQ(parse_bytes(" 1.5 GiB"), 1.5 * 1024 * 1024 * 1024);
  EXPECT_EQ(parse_bytes("2.5GB"), 2.5e9);
  EXPECT_EQ(parse_bytes("1e6"), 1e6);
  for (const char* text : {"", "G", "0", "-1G", "4X", "4GG", "4 bits"}) {
    EXPECT_THAT([&] { parse_bytes(text); }, refuses("is not a size")) << text;
  }
}

TEST(Text, PrefixesKeepThreeDigits) {
  EXPECT_EQ(with_prefix(1.25e9, "B"), "1.25 GB");
  EXPECT_EQ(with_prefix(0.031, "s"), "31.0 ms");
  EXPECT_EQ(with_prefix(999.4, "B"), "999 B");
  EXPECT_EQ(with_prefix(999.6, "B"), "1.00 kB");
  EXPECT_EQ(with_prefix(0, "s"), "0 s");
}

TEST(Text, OnlyACloseNameIsSuggested) {
  const std::vector<std::string> known{"support", "stations", "threads"};
  for (const char* name : {"suport", "SUPPORT", "supp", "supprot"}) {
    EXPECT_THAT(unknown_name("key", name, known), HasSubstr("did you mean 'support'?")) << name;
  }
  EXPECT_EQ(unknown_name("key", "colour", known),
            "unknown key 'colour' (known: support, stations, threads)");
}

TEST(Text, SplitsAndAligns) {
  EXPECT_THAT(split(" a ,,b,", ','), ElementsAre("a", "", "b", ""));
  EXPECT_EQ(format_table({{"a", "1"}, {"long", "100"}, {"b"}}, "lr"), "a       1\nlong  100\nb\n");
}

TEST(Statistics, MedianAndSpread) {
  EXPECT_EQ(median({9, 1, 2}), 2);
  EXPECT_EQ(median({9, 1, 2, 4}), 3);
  EXPECT_EQ(spread({9, 1, 2}), 4);
}

TEST(Files, TextReadsTheSameHoweverItWasSaved) {
  const Scratch scratch;
  for (const std::string& saved :
       {"a\n\xC2\xB5\n"s, "\xEF\xBB\xBF\x61\r\n\xC2\xB5\r\n"s, "a\r\xC2\xB5\r"s,
        "\xFF\xFE\x61\0\r\0\n\0\xB5\0\n\0"s, "\xFE\xFF\0\x61\0\n\0\xB5\0\n"s}) {
    EXPECT_EQ(read_text(scratch.write("text", saved), 100), "a\n\xC2\xB5\n");
  }
}

TEST(Files, WhatIsNotTextIsRefused) {
  const Scratch scratch;
  EXPECT_THAT([&] { read_text(scratch.write("f", "a\0b"s), 9); }, refuses("not a text file"));
  // Half a character becomes one that no number or name holds.
  EXPECT_EQ(read_text(scratch.write("f", "\xFF\xFEx"), 9), "\uFFFD");
  EXPECT_THAT([&] { read_text(scratch.write("f", "0123456789"), 9); }, refuses("limit of 9"));
  EXPECT_THAT([&] { read_text(scratch.path(), 9); }, refuses("is a folder"));
  EXPECT_THAT([&] { read_text(scratch.path() / "absent", 9); }, refuses("absent: cannot open"));
}

TEST(Files, AnOutputAppearsOnlyWhenCommitted) {
  const Scratch scratch;
  const fs::path target = scratch.write("out", "old");
  for (const bool commits : {false, true}) {
    {
      OutputFile output(target);
      output.file().write_at(0, std::as_bytes(std::span(std::string_view("new"))));
      EXPECT_EQ(read_file(target, 9), "old");
      if (commits) output.commit();
    }
    EXPECT_EQ(read_file(target, 9), commits ? "new" : "old");
    EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 1);
  }
}

TEST(Files, WritingThroughALinkKeepsTheLink) {
  const Scratch scratch;
  const fs::path link = scratch.path() / "link";
  fs::create_symlink(scratch.write("real", "old"), link);
  write_file(link, "new");
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(read_file(scratch.path() / "real", 9), "new");
}

TEST(Files, ReadingPastTheEndIsRefused) {
  const Scratch scratch;
  const File file(scratch.write("f", "abc"), O_RDONLY);
  std::vector<std::byte> bytes(3);
  EXPECT_THAT([&] { file.read_at(1, bytes); }, refuses("truncated"));
}

TEST(Files, ChecksumsAreXxh3OfEveryByte) {
  EXPECT_EQ(checksum_of_text(""), "99aa06d3014798d86001c324468d497f");
  const Scratch scratch;
  const std::string several_blocks = std::string(600'000, 'x') + 'y';
  EXPECT_EQ(checksum_of_file(scratch.write("f", several_blocks)), checksum_of_text(several_blocks));
}

TEST(Files, DiskIsCheckedAgainstWhatIsFree) {
  const Scratch scratch;
  EXPECT_NO_THROW(require_disk(scratch.path(), 1, "a byte"));
  EXPECT_THAT([&] { require_disk(scratch.path(), 1e20, "it"); },
              refuses("it needs 100 EB of disk"));
}

TEST(Memory, TheTightestEnclosingControlGroupCounts) {
  const Scratch root;
  root.write("proc/meminfo", "MemTotal:  9000 kB\nMemAvailable:   8000 kB\n");
  EXPECT_EQ(system_available_bytes(root.path()), 8000 * 1024);

  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/job/memory.max", "5000\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon_thp 7\nanon 1000\nfile 3000\n");
  EXPECT_EQ(system_available_bytes(root.path()), 4000);

  root.write("proc/self/cgroup", "5:cpu:/other\n4:memory:/job\n");
  root.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "700\n");
  root.write("sys/fs/cgroup/memory/job/memory.stat", "rss 1\ntotal_rss 200\n");
  EXPECT_EQ(system_available_bytes(root.path()), 500);
}

TEST(Memory, ALimitCountsWhatIsResident) {
  limit_memory(resident_bytes(getpid()) + 100e6);
  EXPECT_NO_THROW(require_memory(50e6, "little"));
  EXPECT_THAT([] { require_memory(150e6, "much"); }, refuses("much needs 150 MB of memory"));
  limit_memory(std::numeric_limits<double>::infinity());
}

TEST(Memory, AGrowingBufferKeepsItsValuesAndGainsZeros) {
  Buffer<std::uint64_t> buffer;
  for (const std::size_t size : {1, 7, 5'000, 300'000, 1'500'000}) {
    const std::size_t kept = buffer.size();
    buffer.resize(size);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.data()) % 64, 0);
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < size; ++i) {
      wrong += std::exchange(buffer[i], i + 1) != (i < kept ? i + 1 : 0) ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0) << size;
  }
}

TEST(Parallel, RangesCoverEachIndexOnce) {
  for (const std::size_t parts : {1, 3, 20}) {
    std::vector<int> visits(11);
    parallel_ranges(visits.size(), parts, [&](std::size_t, std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) ++visits[i];
    });
    EXPECT_EQ(visits, std::vector<int>(11, 1)) << parts;
  }
}

TEST(Parallel, AnExceptionReachesTheCaller) {
  const auto body = [](std::size_t index) {
    if (index == 5) throw InputError("five");
  };
  EXPECT_THAT([&] { parallel_for(9, body); }, refuses("five"));
}

}  // namespace
}  // namespace fringe
