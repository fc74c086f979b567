//! The text that the front ends read, with the file and line that each of its lines came from.

use std::fmt;
use std::sync::Arc;

/// A byte range of a [`SourceText`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Span {
        Span { start, end }
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// A place in one of the user's own files. Lines and columns count from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Debug)]
struct Line {
    start: usize,
    file: Arc<str>,
    number: u32,
    system: bool,
}

/// One translation unit after preprocessing and inclusion.
#[derive(Clone, Debug, Default)]
pub struct SourceText {
    text: String,
    lines: Vec<Line>,
}

impl SourceText {
    /// Reads text that may hold the preprocessor's `# 12 "file"` markers, which stay in it.
    pub fn new(file: &str, text: &str) -> SourceText {
        let mut source = SourceText::default();
        source.append(file, text, &mut |_, _, _| false);
        source
    }

    /// Appends a file. `replace` sees each line with its file, and may append other text in its place.
    pub fn append(&mut self, file: &str, text: &str, replace: &mut dyn FnMut(&mut SourceText, &str, &str) -> bool) {
        let (mut file, mut number, mut system) = (Arc::<str>::from(file), 1u32, false);
        for line in text.strip_prefix('\u{feff}').unwrap_or(text).lines() {
            if !replace(self, &file, line) {
                self.lines.push(Line { start: self.text.len(), file: file.clone(), number, system });
                self.text.push_str(line);
                self.text.push('\n');
            }
            number = number.saturating_add(1);
            if let Some((marked_number, marked_file, marked_system)) = parse_line_marker(line) {
                (number, system) = (marked_number, marked_system);
                if *file != *marked_file {
                    file = marked_file.into();
                }
            }
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.start..span.end).unwrap_or("")
    }

    fn line_at(&self, offset: usize) -> Option<&Line> {
        self.lines.get(self.lines.partition_point(|line| line.start <= offset).checked_sub(1)?)
    }

    pub fn locate(&self, span: Span) -> Location {
        self.line_at(span.start).map_or_else(Location::default, |line| Location {
            file: line.file.clone(),
            line: line.number,
            column: (span.start - line.start + 1) as u32,
        })
    }

    pub fn in_system_header(&self, span: Span) -> bool {
        self.line_at(span.start).is_some_and(|line| line.system)
    }

    /// The files that it came from, each once.
    pub fn files(&self) -> Vec<&str> {
        let mut seen = std::collections::HashSet::new();
        self.lines.iter().map(|line| &*line.file).filter(|file| seen.insert(*file)).collect()
    }

    /// Each line without its newline.
    pub fn line_spans(&self) -> impl Iterator<Item = Span> + '_ {
        let ends = self.lines.iter().skip(1).map(|line| line.start).chain([self.text.len()]);
        self.lines.iter().zip(ends).map(|(line, end)| Span::new(line.start, end - 1))
    }
}

fn parse_line_marker(line: &str) -> Option<(u32, String, bool)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    let (quoted, flags) = rest.rsplit_once('"')?;
    let (mut file, mut rest) = (Vec::new(), quoted);
    while let Some((before, escaped)) = rest.split_once('\\') {
        let (byte, length) = match escaped.get(..3).map(|octal| u8::from_str_radix(octal, 8)) {
            Some(Ok(byte)) => (byte, 3),
            _ if escaped.starts_with('n') => (b'\n', 1),
            _ => (*escaped.as_bytes().first()?, 1),
        };
        file.extend(encode(before).into_iter().chain([byte]));
        rest = escaped.get(length..)?;
    }
    Some((number.parse().ok()?, decode(&[file, encode(rest)].concat()), flags.contains('3')))
}

/// The marker that makes a host compiler attribute the next line to `location`.
pub fn line_marker(location: &Location) -> String {
    format!("# {} \"{}\"", location.line, location.file.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// Bytes that are not UTF-8 (Latin-1 comments and strings) are carried as this private-use range.
const RAW_BYTES: u32 = 0x10_ff00;

/// Reads a file's bytes so that [`encode`] gives them back unchanged.
pub fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(RAW_BYTES + u32::from(byte))));
    }
    text
}

pub fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match u32::from(c).checked_sub(RAW_BYTES) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// For formats that must be Unicode: the bytes that were not UTF-8 are read as Latin-1.
pub fn as_unicode(text: &str) -> String {
    text.chars().map(|c| u32::from(c).checked_sub(RAW_BYTES).map_or(c, |byte| char::from(byte as u8))).collect()
}

/// In C or Fortran.
pub fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The characters of the C directive at `start` with their offsets, without its comments and continuation marks.
pub fn c_directive(text: &str, start: usize) -> Vec<(usize, char)> {
    let (mut chars, mut at) = (Vec::new(), start);
    while let Some(c) = text[at..].chars().next().filter(|&c| c != '\n' && !text[at..].starts_with("//")) {
        let rest = &text[at + c.len_utf8()..];
        match c {
            '\\' if let Some(next) = rest.trim_start_matches([' ', '\t', '\r']).strip_prefix('\n') => {
                at = text.len() - next.len()
            }
            '/' if let Some((_, after)) = rest.strip_prefix('*').and_then(|comment| comment.split_once("*/")) => {
                at = text.len() - after.len()
            }
            _ => {
                chars.push((at, c));
                at += c.len_utf8();
            }
        }
    }
    chars
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_set_file_and_line() {
        let source = SourceText::new("a.c", "x\n# 7 \"q\\\"b.h\" 1 3\ny\n  z\n");
        let z = source.text().find('z').unwrap();
        assert_eq!(source.locate(Span::new(z, z + 1)), Location { file: "q\"b.h".into(), line: 8, column: 3 });
        assert!(source.in_system_header(Span::new(z, z + 1)));
        assert_eq!(source.locate(Span::new(0, 1)).to_string(), "a.c:1");
    }

    #[test]
    fn a_marker_may_have_escapes() {
        assert_eq!(parse_line_marker(r#"# 3 "caf\303\251\\n\n.c""#), Some((3, "café\\n\n.c".into(), false)));
    }

    #[test]
    fn latin1_survives() {
        let bytes = b"caf\xe9 \xc3\xa9";
        assert_eq!(encode(&decode(bytes)), bytes);
    }
}
