//! The metadata of line tables.

use std::fmt::Write;

use ompc_ir::{Function, Location};

/// The unit's number. Its functions follow it, far from the numbers of loops.
const UNIT: u32 = 2_000_000_000;

pub struct LineTable<'a> {
    folder: &'a str,
    first_file: Option<String>,
    functions: u32,
    text: String,
}

fn quoted(text: &str) -> String {
    let bytes: String = ompc_source::encode(text).iter().map(|byte| format!("\\{byte:02x}")).collect();
    format!("\"{bytes}\"")
}

impl<'a> LineTable<'a> {
    pub fn new(folder: &'a str) -> LineTable<'a> {
        LineTable { folder, first_file: None, functions: 0, text: String::new() }
    }

    fn file(&self, location: &Location) -> String {
        let name = if location.file.is_empty() { "<ompc>" } else { &location.file };
        format!("!DIFile(filename: {}, directory: {})", quoted(name), quoted(self.folder))
    }

    /// Starts a function, and gives what follows its attributes.
    pub fn begin(&mut self, function: &Function) -> String {
        self.functions += 1;
        let (number, file, line) = (UNIT + self.functions, self.file(&function.location), function.location.line);
        // A region must not answer to the name of the procedure around it.
        let name = quoted(if function.is_kernel { &function.name } else { &function.source_name });
        let _ = writeln!(
            self.text,
            "!{number} = distinct !DISubprogram(name: {name}, file: {file}, line: {line}, scopeLine: {line}, \
             type: !DISubroutineType(types: !{{null}}), unit: !{UNIT}, \
             spFlags: DISPFlagDefinition | DISPFlagLocalToUnit | DISPFlagOptimized)"
        );
        if function.location.line != 0 {
            self.first_file.get_or_insert(file);
        }
        format!("!dbg !{number}")
    }

    /// What follows an instruction of the current function that comes from `location`.
    pub fn attachment(&self, function: &Function, location: &Location) -> String {
        let mut scope = format!("!{}", UNIT + self.functions);
        if location.file != function.location.file {
            scope = format!("!DILexicalBlockFile(scope: {scope}, file: {}, discriminator: 0)", self.file(location));
        }
        format!(", !dbg !DILocation(line: {}, scope: {scope})", location.line)
    }

    pub fn finish(self, kind: &str) -> String {
        let file = self.first_file.clone().unwrap_or_else(|| self.file(&Location::default()));
        let (version, dwarf) = (UNIT - 1, UNIT - 2);
        format!(
            "{}!{UNIT} = distinct !DICompileUnit(language: DW_LANG_C99, file: {file}, producer: \"ompc\", \
             isOptimized: true, emissionKind: {kind})\n\
             !{version} = !{{i32 2, !\"Debug Info Version\", i32 3}}\n\
             !{dwarf} = !{{i32 7, !\"Dwarf Version\", i32 4}}\n\
             !llvm.dbg.cu = !{{!{UNIT}}}\n!llvm.module.flags = !{{!{version}, !{dwarf}}}\n",
            self.text
        )
    }
}
