//! Changes to source text that keep every other line where the host compiler thinks it is.

use ompc_source::{SourceText, Span, line_marker};

pub struct Edits<'a> {
    source: &'a SourceText,
    edits: Vec<(Span, String)>,
}

impl<'a> Edits<'a> {
    pub fn new(source: &'a SourceText) -> Edits<'a> {
        Edits { source, edits: Vec::new() }
    }

    /// Insertions at one place come out in the order in which they were made.
    pub fn replace(&mut self, span: Span, text: String) {
        self.edits.push((span, text));
    }

    pub fn insert(&mut self, offset: usize, text: String) {
        self.replace(Span::new(offset, offset), text);
    }

    /// `finish` may change each piece of the output, given where in the source it stands.
    pub fn apply(mut self, finish: impl Fn(usize, &str) -> String) -> String {
        self.edits.sort_by_key(|(span, _)| *span);
        self.edits.dedup_by(|later, earlier| later.0 == earlier.0 && later.0.start < later.0.end);
        let mut output = line_marker(&self.source.locate(Span::default())) + "\n";
        let mut done = 0;
        for (span, text) in &self.edits {
            output += &finish(done, &self.kept(done, span.start.max(done)));
            output += &finish(span.start, text);
            done = done.max(span.end);
            if text.contains('\n') || self.source.slice(*span).contains('\n') {
                output += &format!("\n{}\n", line_marker(&self.source.locate(Span::new(done, done))));
            }
        }
        output + &finish(done, &self.kept(done, self.source.text().len()))
    }

    /// Unchanged text, with a line marker wherever an INCLUDE file starts or ends.
    fn kept(&self, mut offset: usize, end: usize) -> String {
        let (mut text, mut expected) = (String::new(), None);
        for line in self.source.slice(Span::new(offset, end)).split_inclusive('\n') {
            let (location, is_marker) = (self.source.locate(Span::new(offset, offset)), line.starts_with('#'));
            if !is_marker && expected.is_some_and(|(file, line)| (&file, line) != (&location.file, location.line)) {
                text += &(line_marker(&location) + "\n");
            }
            expected = (!is_marker).then(|| (location.file, location.line + 1));
            text += line;
            offset += line.len();
        }
        text
    }
}
