//! C++ files: what the host compiler confirms, symbols' names, and CMake.

pub mod folder;

use folder::*;

const OMPCXX: &str = env!("CARGO_BIN_EXE_ompcxx");

/// A library whose containers are not what ompc knows by those names.
const ODD_LIBRARY: &str = "#pragma GCC system_header
namespace std { template <class T> struct vector { long *data(); int size(); }; }\n";

#[test]
fn a_wrong_assumption_about_a_type_fails_the_build() {
    for (declaration, message) in [
        ("auto p = v.data();", "ompc took p[0] to be of type double"),
        ("auto n = v.size(); auto p = &n;", "ompc took p[0] to be of type unsigned long"),
    ] {
        let source = format!(
            "#include \"odd.h\"\nvoid f(std::vector<double> &v) {{\n{declaration}\n#pragma omp target\n*p = 1;\n}}\n"
        );
        let folder = Folder::with(&[("odd.h", ODD_LIBRARY), ("f.cpp", &source)]);
        let output = folder.command(OMPCXX, "--offload-arch=cpu -c f.cpp").output().unwrap();
        let text = stderr(&output);
        assert!(!output.status.success() && text.contains(message) && text.contains("f.cpp:4"), "{text}");
        assert!(!folder.0.path().join("f.o").exists());
    }
}

const BASE_LIBRARY: &str = "#pragma GCC system_header
namespace lib { template <class T> class Base { protected: T step; enum { width = 4 }; typedef T Real; T weight(T); T weight(); }; }\n";

#[test]
fn a_member_of_a_librarys_class_is_not_taken_for_a_global() {
    let globals = "#include \"base.h\"\nconst double step = 3, other = 2; enum { width = 8 }; typedef float Real;
double weight(double x) { return x; }\n";
    let shapes = [
        "struct Own final : lib::Base<double> { void f(double x) { BODY } };",
        "struct Mid : lib::Base<double> {}; struct Own : Mid { void f(double); }; void Own::f(double x) { BODY }",
        "template <int N> struct Own : public lib::Base<double> { void f(double x) { BODY } };",
        "template <class T> struct Own : lib::Base<double> { void f(double); }; template <class U> void Own<U>::f(double x) { BODY }",
    ];
    let hidden = [
        ("step", "", "step"),
        ("width", "", "width"),
        ("weight", "", "weight(x)"),
        ("Real", "", "Real(x)"),
        ("step", "const double twice = 2 * step;", "twice"),
    ];
    let compile = |shape: &str, before: &str, value: &str| {
        let source =
            globals.to_string() + &shape.replace("BODY", &format!("{before}\n#pragma omp target\nx = {value};\n"));
        let folder = Folder::with(&[("base.h", BASE_LIBRARY), ("f.cpp", &source)]);
        folder.command(OMPCXX, "-fsyntax-only f.cpp").output().unwrap()
    };
    for (shape, (word, before, value)) in shapes.into_iter().cycle().zip(hidden) {
        let text = stderr(&compile(shape, before, value));
        assert!(text.contains("f.cpp:5") && text.contains(&format!("that {word} is a member of")), "{shape} {text}");
        let output = compile(shape, "x = weight(x);", "other");
        assert!(output.status.success(), "{shape} {}", stderr(&output));
    }
    // C++ does not look into a base that depends on a template's parameter.
    let dependent =
        "template <class T> struct Own : lib::Base<T> { void f(double x) { BODY } }; template struct Own<int>;";
    assert!(compile(dependent, "", "step").status.success());
}

const DECLARATIONS: &str = "
namespace a { struct S { int x; }; enum class E { e }; namespace b { typedef struct { int y; } T; } extern int shared; }
int f(a::S &, const a::S *, a::b::T, a::E);
int f(double (*)[3], int (*)(int, const char *), const char *, unsigned long, bool, signed char);
namespace a { int operator-(S); int operator-(const S &, S &&); namespace b { int g(T *, T **, S, float _Complex); } }
extern \"C\" int plain();
";

#[test]
fn device_code_finds_its_functions_in_an_archive() {
    let library = "#include \"all.h\"\n#pragma omp declare target
int a::shared = 64;
int f(a::S &, const a::S *, a::b::T, a::E) { return 1; }
int f(double (*)[3], int (*)(int, const char *), const char *, unsigned long, bool, signed char) { return 2; }
namespace a { int operator-(S) { return 4; } int operator-(const S &, S &&) { return 8; } }
int a::b::g(T *, T **, S, float _Complex) { return 16; }
int plain() { return 32; }
#pragma omp end declare target\n";
    let main = "#include \"all.h\"\n#pragma omp declare target(a::shared)\nint main() { int sum; a::S s{};
#pragma omp target map(from: sum)
sum = f(s, &s, a::b::T(), a::E::e) + f(0, 0, 0, 0, 0, 0) + -s + (s - a::S()) + a::b::g(0, 0, s, 0) + plain() + a::shared;
return sum != 127; }\n";
    let folder = Folder::with(&[("all.h", DECLARATIONS), ("library.cpp", library), ("main.cpp", main)]);
    folder.run(OMPCXX, "--offload-arch=cpu -c library.cpp main.cpp");
    let defined = folder.run("nm", "-j --defined-only library.o");
    let wanted = folder.run("nm", "-ju main.o");
    let wanted: Vec<&str> = wanted.lines().filter(|name| name.starts_with("_Z")).collect();
    assert!(
        wanted.len() == 6 && wanted.iter().all(|name| defined.lines().any(|it| it == *name)),
        "{wanted:?} {defined}"
    );
    folder.run("ar", "rc libown.a library.o");
    folder.run(OMPCXX, "--offload-arch=cpu main.o libown.a");
    folder.run("./a.out", "");
}

#[test]
fn a_file_with_no_device_directive_is_compiled_as_it_is() {
    let folder = Folder::with(&[("f.cpp", "template <class T> T id(T x) { return x; }\nint f() { return id(1); }\n")]);
    folder.run(OMPCXX, "-c f.cpp -o ours.o");
    folder.run("g++", "-c f.cpp -o theirs.o");
    assert!(folder.read("ours.o") == folder.read("theirs.o"));
}

#[test]
fn cmake_takes_ompcxx() {
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(vectors CXX)\nfind_package(OpenMP REQUIRED)
add_executable(vectors vectors.cpp)\ntarget_link_libraries(vectors OpenMP::OpenMP_CXX)\n";
    let example = include_str!("../../../examples/many-devices/vectors.cpp");
    let folder = Folder::with(&[("CMakeLists.txt", project), ("vectors.cpp", example)]);
    folder.run("env", &format!("CXX={OMPCXX} CXXFLAGS=--offload-arch=cpu cmake -B build"));
    folder.run("cmake", "--build build");
    assert!(folder.run("env", "OMPC_DEVICES=cpu:4 build/vectors").ends_with("from 4 devices\nPASS\n"));
}
