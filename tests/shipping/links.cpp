// Each kind of input to a link, and PTX as source.
#include "parts.hpp"

using gpukit::Image;
using test::relocatable;

TEST_CASE("an object file or an archive supplies a function") {
  const auto [name, format] = GENERATE(table<std::string, gpukit_format>(
      {{"callee.o", GPUKIT_FORMAT_OBJECT}, {"libcallee.a", GPUKIT_FORMAT_ARCHIVE}}));
  const Image callee = test::host_file(name, "sm_90", GENERATE(false, true));
  CHECK(callee.format() == format);
  const auto caller = relocatable("sm_90", test::caller_source);
  CHECK(Image::link("sm_90", {caller, callee}).kernels().at(0).name == "call");
  if (format == GPUKIT_FORMAT_ARCHIVE) {
    CHECK(Image::link("sm_90", {callee, caller, callee}).kernels().size() == 1);
  }
  CHECK_FAILS(Image::link("sm_80", {relocatable("sm_80", test::caller_source), callee}),
              GPUKIT_ERROR_COMPILE, "sm_80");

  const std::string whole{callee.bytes()};
  for (std::size_t missing = 2; missing < 600; missing += 37) {
    CHECK_FAILS(Image{whole.substr(0, whole.size() - missing)}, GPUKIT_ERROR_INVALID_IMAGE);
  }
}

TEST_CASE("host files with nothing to link are refused, with the way out") {
  const test::TempFolder folder;
  folder.write("host.c", "int host;");
  folder.write("whole.c", "__attribute__((section(\".nv_fatbin\"))) char code[8] = {1};");
  REQUIRE(test::run({"env", "-C", folder.path(), "sh", "-ec",
                     "cc -c host.c whole.c; ar rc host.a host.o; ar rcT thin.a host.o"})
              .exit_code == 0);
  const auto read = [&](const char* name) { return Image{test::read_file(folder / name)}; };
  CHECK_FAILS(read("host.o"), GPUKIT_ERROR_INVALID_IMAGE, "no device code", "nvcc -dc");
  CHECK_FAILS(read("host.a"), GPUKIT_ERROR_INVALID_IMAGE, "an archive with no device code");
  CHECK_FAILS(read("whole.o"), GPUKIT_ERROR_INVALID_IMAGE, "not relocatable", "nvcc -dc");
  CHECK_FAILS(read("thin.a"), GPUKIT_ERROR_INVALID_IMAGE, "thin archive");
}

TEST_CASE("an object file that was merged from several is refused, since a link reads only one") {
  const test::TempFolder folder;
  folder.write("a.o", test::host_file("callee.o", "sm_90", false).bytes());
  REQUIRE(test::run({"env", "-C", folder.path(), "sh", "-ec", "cp a.o b.o; ld -r a.o b.o -o ab.o"})
              .exit_code == 0);
  CHECK_FAILS(Image{test::read_file(folder / "ab.o")}, GPUKIT_ERROR_INVALID_IMAGE, "ld -r");
}

TEST_CASE("a link warns of an input whose kernels it leaves out") {
  const gpukit_format format = GENERATE(GPUKIT_FORMAT_CUBIN, GPUKIT_FORMAT_FATBIN);
  const char* source = "static __global__ void lone() {}";
  const auto callee = relocatable("sm_90", test::callee_source);
  const auto finished = Image::compile("sm_90", format, source);
  if (test::linker_is_oldest()) {
    CHECK_FAILS(Image::link("sm_90", {callee, finished}), GPUKIT_ERROR_COMPILE, "input 2",
                "relocatable");
  } else {
    CHECK_THAT(std::string{Image::link("sm_90", {callee, finished}).log()},
               test::Contains("input 2", "lone", "relocatable"));
  }
  CHECK(Image::link("sm_90", {callee, relocatable("sm_90", source, format)}).log().empty());
}

TEST_CASE("a kernel that launches a kernel links, and lists only the source's kernels") {
  CHECK_FAILS(Image::compile("sm_90", 0, test::parent_source), GPUKIT_ERROR_COMPILE, "relocatable",
              "gpukit link");
  const gpukit_format format =
      GENERATE(GPUKIT_FORMAT_CUBIN, GPUKIT_FORMAT_PTX, GPUKIT_FORMAT_LTOIR);
  CAPTURE(format);
  const auto parent = relocatable("sm_90", test::parent_source, format);
  const auto linked = test::link_with_runtime("sm_90", parent);
  CHECK(linked.kernels().size() == 2);
  if (format == GPUKIT_FORMAT_LTOIR) {
    CHECK_FAILS(Image::link("compute_90", {parent}), GPUKIT_ERROR_COMPILE, "only for sm_ targets");
  }
}

TEST_CASE("LTO IR links for a list of targets, with PTX for later GPUs") {
  const auto caller = relocatable("sm_80", test::caller_source, GPUKIT_FORMAT_LTOIR);
  const auto callee = relocatable("sm_80", test::callee_source, GPUKIT_FORMAT_LTOIR);
  CHECK(Image::link("sm_80,sm_90,compute_90", {caller, callee}).target() ==
        "sm_80, sm_90, compute_90");
  const Image ptx{Image::link("compute_90", {caller, callee}).bytes()};
  CHECK(ptx.format() == GPUKIT_FORMAT_PTX);
  CHECK(ptx.kernels().at(0).parameters.at(0).type_name == "float*");
  CHECK_FAILS(Image::link("compute_90", {caller}), GPUKIT_ERROR_COMPILE, "nvJitLink");
  CHECK_FAILS(Image::link("compute_90", {caller, relocatable("sm_90", test::callee_source)}),
              GPUKIT_ERROR_UNSUPPORTED, "input 2 is a cubin", "LTO IR", "sm_90");
}

TEST_CASE("PTX is assembled, however an editor saved it") {
  const std::string ptx = GENERATE(as<std::string>{}, "", "\xef\xbb\xbf") +
                          GENERATE(as<std::string>{}, "// Jos\xc3\xa9", "/* Jos\xe9 */") +
                          "\r\n.version 8.4\r\n.target sm_90\r\n.address_size 64\r\n"
                          ".visible .entry nothing() { ret; }";
  const auto cubin = Image::compile("sm_90", 0, ptx);
  CHECK(cubin.format() == GPUKIT_FORMAT_CUBIN);
  CHECK(cubin.kernels().at(0).name == "nothing");
  CHECK(Image::link("sm_90", {Image{ptx}}).kernels().size() == 1);
  CHECK(Image::compile("sm_90,compute_90", 0, ptx).target() == "sm_90, compute_90");
  CHECK_FAILS(Image::compile("sm_80", 0, ptx), GPUKIT_ERROR_UNSUPPORTED, "PTX for sm_90", "sm_80");
  CHECK_FAILS(Image::compile("cpu", 0, ptx), GPUKIT_ERROR_UNSUPPORTED, "is PTX");
  CHECK_FAILS(Image::compile("sm_90", GPUKIT_FORMAT_LTOIR, ptx), GPUKIT_ERROR_UNSUPPORTED,
              "is PTX");
}
