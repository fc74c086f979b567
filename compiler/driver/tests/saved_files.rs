//! Files as editors save them, and names and paths that mean something in the languages that ompc writes.

pub mod folder;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use folder::*;

/// In each source, `~` is an `é`, and `to: b` is a mistake that `--fix` mends.
const C: &str = "#include <stdio.h>
#include \"n.h\"
int main(void) { /* ~ */
\tint a$b[N] = {0}, b[N] = {0};
\x0c
#pragma omp target map(to: a$b) /* ~
   */ \\ \t
 /* ~ */ map(to: b)
\tb[0] = sizeof \"~\" + a$b[0];
\treturn b[0] != sizeof \"~\";
}";
const FREE: &str = "PROGRAM P ! ~
\tINCLUDE 'n.h'
\tINTEGER :: B(N)
\tB = 0
\x0c
!$OMP TARGET & ! it's ~
! ~ &

!$OMP& map(to: b)  \t
\tB(1) = LEN('~&
\t&~')
!$OMP END TARGET
\tIF (B(1) /= 2 * LEN('~')) STOP 1
END";
const FIXED: &str = "\tINCLUDE 'n.h'
\tINTEGER B(N)
\tB = 0
C$OMP TARGET
C it's ~

C$OMP& map(to: b) ! ~
      B(1) = LEN('~
     &~')
C$OMP END TARGET
\tIF (B(1) .NE. 54 + LEN('~')) STOP 1
\tEND";

fn saved(text: &str, is_latin1: bool) -> Vec<u8> {
    let text = text.replace('\n', "\r\n").replace('~', "é");
    if is_latin1 { text.chars().map(|c| c as u8).collect() } else { format!("\u{feff}{text}").into() }
}

#[test]
fn a_mistake_is_found_and_fixed_however_the_file_was_saved() {
    let parameter = "! ~\n      PARAMETER (N = 2)";
    for (ending, source, header, is_latin1, place) in [
        ("c", C, "#define N 2 // ~", false, (8, 18)),
        ("cpp", C, "#define N 2 // ~", true, (8, 18)),
        ("F90", FREE, parameter, false, (9, 16)),
        ("f", FIXED, parameter, true, (7, 16)),
    ] {
        let (folder, stem) = (Folder::with(&[]), "a 'b\" é$");
        let name = saved(&format!("{stem}/x.{ending}"), is_latin1).split_off(if is_latin1 { 0 } else { 3 });
        let (name, root) = (OsStr::from_bytes(&name), folder.0.path());
        std::fs::create_dir(root.join(name).parent().unwrap()).unwrap();
        std::fs::write(root.join(name), saved(source, is_latin1)).unwrap();
        std::fs::write(root.join(name).with_file_name("n.h"), saved(header, is_latin1)).unwrap();
        std::fs::write(root.join("flags"), saved("--offload-arch=cpu\n-MD\n-MF rule\n-lstdc++\n", is_latin1)).unwrap();
        let run = |arguments: &str| {
            let output = folder.command(OMPFC, arguments).arg(name).output().unwrap();
            assert!(output.status.success(), "{ending}: {}", stderr(&output));
            output.stdout
        };

        let report: serde_json::Value = serde_json::from_slice(&run("check --message-format=json")).unwrap();
        assert_eq!(report["file"], format!("{stem}/x.{ending}"));
        assert_eq!((report["line"].as_u64().unwrap(), report["column"].as_u64().unwrap()), place, "{ending}");

        run("check --fix");
        let fixed = saved(&source.replace("to: b", "tofrom: b"), is_latin1);
        assert!(std::fs::read(root.join(name)).unwrap() == fixed, "{ending}");

        run("@flags");
        folder.run("./a.out", "");
        let rule = ompc_source::as_unicode(&ompc_source::decode(&folder.read("rule")));
        assert!(rule.contains("a\\ 'b\"\\ é$$/n.h"), "{rule}");
    }
}

#[test]
fn any_name_reaches_every_target_and_the_linker() {
    let library = "#pragma omp declare target\nint größe = 3;\nint über$(int self) { return self * größe; }
#pragma omp end declare target\n";
    let main = r#"struct Ü { int *é; };
#pragma omp declare mapper(struct Ü mé) map(mé, mé.é[0:1])
int über$(int);
int main(void) {
  int fn = 1, ompc_x = 2, ompc_in = 4, ompc_data_end = 8, a$b = 0;
  struct Ü self = {&fn};
#pragma omp target data map(a$b)
#pragma omp target map(self, a$b)
  a$b = über$(self.é[0] + ompc_x + ompc_in + ompc_data_end);
  return a$b != 45;
}
"#;
    let folder = Folder::with(&[("l\"é.c", library), ("m\"é.c", main)]);
    folder.run(OMPC, "-c l\"é.c -o library.o");
    folder.run("ar", "rc libown.a library.o");
    folder.run(OMPC, "m\"é.c libown.a");
    let trace = folder.command("./a.out", "").env("OMPC_TRACE", "1").output().unwrap();
    assert!(trace.status.success() && stderr(&trace).contains("m\"é.c:8: device 0 (cpu): map `mé.é[0:1]`"));
}

#[test]
fn ptx_has_no_escaped_quote_which_ptxas_rejects() {
    let folder = Folder::with(&[("a\"é.c", "void f(int *p) {\n#pragma omp target\n*p = 1;\n}\n")]);
    let ptx = folder.run(OMPC, "-g --emit=ptx a\"é.c -o -");
    assert!(ptx.contains(r"a'\303\251.c") && !ptx.contains("\\\""), "{ptx}");
}
