//! From lines to statements: INCLUDE, comments, continuations, sentinels and labels. Each byte keeps its origin.

use ompc_source::{SourceText, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Free,
    /// Columns past `width` are ignored.
    Fixed {
        width: usize,
        debug_lines_are_code: bool,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Statement {
    /// In lower case outside quotes; in fixed form, without blanks there.
    pub text: String,
    /// For each byte of `text`, its offset in the source.
    origins: Vec<usize>,
    pub label: Option<u32>,
    pub is_directive: bool,
    pub is_acc: bool,
    /// The whole lines that it is on.
    pub lines: Span,
    /// For each `!$omp&` line that no `&` announced: the line before, and itself.
    pub(super) unannounced: Vec<(Span, Span)>,
}

impl Statement {
    pub fn span(&self) -> Span {
        self.span_of(0, self.text.len())
    }

    pub fn span_of(&self, start: usize, end: usize) -> Span {
        let origin = |at: usize| self.origins.get(at).or(self.origins.last()).copied().unwrap_or(self.lines.start);
        Span::new(origin(start), origin(end.saturating_sub(1).max(start)) + 1)
    }

    pub fn text_of(&self, span: Span) -> String {
        let index = |offset: usize| self.origins.partition_point(|&origin| origin < offset);
        self.text.get(index(span.start)..index(span.end)).unwrap_or("").to_string()
    }
}

const MAX_INCLUDE_DEPTH: usize = 32;

/// Takes an included name and the including file, and gives the path and text.
type Loader<'a> = &'a dyn Fn(&str, &str) -> Option<(String, String)>;

/// A line whose file is not found, or includes itself, stays, for the host compiler to complain about.
pub fn expand_includes(file: &str, text: &str, form: Form, load: Loader) -> SourceText {
    /// `open` has the files that are being included.
    fn append(source: &mut SourceText, text: &str, form: Form, open: &[&str], load: Loader) {
        source.append(open[open.len() - 1], text, &mut |source, file, line| {
            let included =
                included_name(line, form).filter(|_| open.len() <= MAX_INCLUDE_DEPTH).and_then(|name| load(name, file));
            let included = included.filter(|(path, _)| !open.contains(&path.as_str()));
            included.map(|(path, text)| append(source, &text, form, &[open, &[&path]].concat(), load)).is_some()
        });
    }
    let mut source = SourceText::default();
    append(&mut source, text, form, &[file], load);
    source
}

fn included_name(line: &str, form: Form) -> Option<&str> {
    let Line { kind: Kind::Code, field, continues: false, .. } = classify(line, form, false) else { return None };
    let (keyword, rest) = line[field.clone()].split_at(line[field].find(['\'', '"'])?);
    let name = rest[1..].split(&rest[..1]).next()?;
    keyword.replace([' ', '\t'], "").eq_ignore_ascii_case("include").then_some(name)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Comment,
    Code,
    Directive,
    AccDirective,
}

struct Line {
    kind: Kind,
    /// The part that holds the statement.
    field: std::ops::Range<usize>,
    /// Fixed form: whether it continues the line before, and its label.
    continues: bool,
    label: Option<u32>,
}

fn classify(line: &str, form: Form, openacc: bool) -> Line {
    let mut result = Line { kind: Kind::Comment, field: 0..0, continues: false, label: None };
    let bytes = line.as_bytes();
    let starts_with = |at: usize, text: &str| {
        bytes.get(at..at + text.len()).is_some_and(|part| part.eq_ignore_ascii_case(text.as_bytes()))
    };
    let indent = line.len() - line.trim_start().len();
    if indent == line.len() || bytes[0] == b'#' {
        return result;
    }
    let Form::Fixed { width, debug_lines_are_code } = form else {
        let ends_word = |at: usize| bytes.get(at).is_none_or(|byte| b" \t&".contains(byte));
        (result.kind, result.field) = match () {
            () if starts_with(indent, "!$omp") && ends_word(indent + 5) => (Kind::Directive, indent + 5..line.len()),
            () if openacc && starts_with(indent, "!$acc") && ends_word(indent + 5) => {
                (Kind::AccDirective, indent + 5..line.len())
            }
            () if starts_with(indent, "!$") && ends_word(indent + 2) => (Kind::Code, indent + 2..line.len()),
            () if bytes[indent] == b'!' => return result,
            () => (Kind::Code, 0..line.len()),
        };
        if result.kind == Kind::Code
            && line[result.field.clone()].trim_start().chars().next().is_none_or(|first| first == '!')
        {
            result.kind = Kind::Comment;
        }
        return result;
    };
    let is_marked = b"cC*!".contains(&bytes[0]);
    let is_label_field = || {
        bytes
            .iter()
            .take(5)
            .skip(2)
            .take_while(|&&byte| byte != b'\t')
            .all(|&byte| byte == b' ' || byte.is_ascii_digit())
    };
    let (kind, label_start) = match bytes[0] {
        _ if is_marked && starts_with(1, "$omp") => (Kind::Directive, 5),
        _ if is_marked && openacc && starts_with(1, "$acc") => (Kind::AccDirective, 5),
        _ if is_marked && starts_with(1, "$") && is_label_field() => (Kind::Code, 2),
        b'd' | b'D' if debug_lines_are_code => (Kind::Code, 1),
        _ if is_marked
            || b"dD".contains(&bytes[0])
            || bytes[indent] == b'!' && (indent != 5 || bytes[..5].contains(&b'\t')) =>
        {
            return result;
        }
        _ => (Kind::Code, 0),
    };
    // A tab ends the label field, and a digit straight after it marks a continuation.
    let (label_end, start) = match bytes.iter().take(6).position(|&byte| byte == b'\t') {
        Some(tab) => {
            result.continues = bytes.get(tab + 1).is_some_and(|byte| (b'1'..=b'9').contains(byte));
            (tab, tab + 1 + usize::from(result.continues))
        }
        None => {
            result.continues = bytes.get(5).is_some_and(|byte| !b" 0".contains(byte));
            (5, line.ceil_char_boundary(6))
        }
    };
    let digits = bytes.iter().take(label_end).skip(label_start).filter(|byte| byte.is_ascii_digit());
    result.label = Some(digits.fold(0, |label, digit| label * 10 + u32::from(digit - b'0'))).filter(|&label| label > 0);
    let mut columns = line[start..].char_indices().scan(6, |column, (at, c)| {
        *column += ompc_source::encode(c.encode_utf8(&mut [0; 4])).len();
        Some((at, *column))
    });
    result.field = start..columns.find(|&(_, column)| column > width).map_or(line.len(), |(at, _)| start + at);
    let is_empty = line[result.field.clone()].trim_start().chars().next().is_none_or(|first| first == '!');
    result.kind = if is_empty && !result.continues && result.label.is_none() { Kind::Comment } else { kind };
    result
}

#[derive(Default)]
struct Joiner {
    done: Vec<Statement>,
    current: Statement,
    quote: Option<char>,
    /// How many characters are left of a FORMAT's `nH` item, which becomes a quoted one.
    hollerith: usize,
}

impl Joiner {
    fn finish(&mut self) {
        let mut statement = std::mem::take(&mut self.current);
        (self.quote, self.hollerith) = (None, 0);
        let digits = statement.text.bytes().take_while(u8::is_ascii_digit).count();
        if digits > 0 && statement.label.is_none() && !statement.is_directive {
            statement.label = statement.text[..digits].parse().ok();
            let skipped = statement.text.len() - statement.text[digits..].trim_start().len();
            statement.text.drain(..skipped);
            statement.origins.drain(..skipped);
        }
        statement.text.truncate(statement.text.trim_end().len());
        statement.origins.truncate(statement.text.len());
        if !statement.text.is_empty() {
            self.done.push(statement);
        }
    }

    fn push(&mut self, c: char, origin: usize) {
        self.current.text.push(c);
        self.current.origins.resize(self.current.text.len(), origin);
    }

    /// Takes back the count that has just been read, if an `H` after it would start a FORMAT's text.
    fn hollerith_count(&mut self) -> Option<usize> {
        let text = &self.current.text;
        let (before, is_digit) = (text.trim_end_matches(|c: char| c.is_ascii_digit()), |c: char| c.is_ascii_digit());
        let is_format =
            text.trim_start_matches(is_digit).trim_start().strip_prefix("format")?.trim_start().starts_with('(');
        let count =
            text[before.len()..].parse().ok().filter(|&count| count > 0 && is_format && !before.contains(")="))?;
        self.current.origins.truncate(before.len());
        self.current.text.truncate(before.len());
        Some(count)
    }

    fn push_hollerith(&mut self, c: char, origin: usize) {
        self.hollerith -= 1;
        let quotes = usize::from(c == '\'') + usize::from(self.hollerith == 0);
        [c].into_iter().chain(std::iter::repeat_n('\'', quotes)).for_each(|c| self.push(c, origin));
    }

    /// Adds a line's field, and says whether it ends in free form's `&`.
    fn add(&mut self, field: &str, origin: usize, line: Span, is_free: bool) -> bool {
        self.current.lines.end = line.end;
        for (at, c) in field.char_indices() {
            let next = || field[at + 1..].trim_start().chars().next();
            match (c, self.quote) {
                ('&', quote) if is_free && next().is_none_or(|next| next == '!' && quote.is_none()) => return true,
                _ if self.hollerith > 0 => self.push_hollerith(c, origin + at),
                ('h' | 'H', None) if let Some(count) = self.hollerith_count() => {
                    self.hollerith = count;
                    self.push('\'', origin + at);
                }
                (_, Some(quote)) => {
                    self.quote = Some(quote).filter(|&quote| quote != c);
                    self.push(c, origin + at);
                }
                ('!', None) => break,
                (';', None) if !self.current.is_directive => {
                    self.finish();
                    self.current.lines = line;
                }
                _ if c.is_whitespace() && (!is_free || self.current.text.is_empty()) => {}
                _ => {
                    self.quote = Some(c).filter(|c| matches!(c, '\'' | '"'));
                    self.push(if c.is_whitespace() { ' ' } else { c.to_ascii_lowercase() }, origin + at);
                }
            }
        }
        false
    }
}

pub(super) fn statements(source: &SourceText, form: Form, openacc: bool) -> Vec<Statement> {
    let mut joiner = Joiner::default();
    let (mut is_open, mut previous) = (false, Span::default());
    for span in source.line_spans() {
        let text = source.slice(span);
        let Line { kind, mut field, continues, label } = classify(text, form, openacc);
        if kind == Kind::Comment {
            continue;
        }
        let (is_directive, is_acc) = (kind != Kind::Code, kind == Kind::AccDirective);
        let is_marked = form == Form::Free && is_directive && text[field.clone()].trim_start().starts_with('&');
        if is_marked && !is_open && joiner.current.is_directive && !is_acc && !joiner.current.is_acc {
            joiner.current.unannounced.push((previous, span));
            joiner.push(' ', span.start);
            is_open = true;
        }
        previous = span;
        if !(continues || is_open) || (is_directive, is_acc) != (joiner.current.is_directive, joiner.current.is_acc) {
            joiner.finish();
            joiner.current = Statement { label, is_directive, is_acc, lines: span, ..Statement::default() };
        } else if form == Form::Free {
            match text[field.clone()].trim_start().strip_prefix('&') {
                Some(rest) => field.start = field.end - rest.len(),
                None if joiner.quote.is_none() => joiner.push(' ', span.start),
                None => field.start = field.end - text[field.clone()].trim_start().len(),
            }
        }
        is_open = joiner.add(&text[field.clone()], span.start + field.start, span, form == Form::Free);
        if let Form::Fixed { width: width @ ..=1000, .. } = form {
            // A literal that goes on in the next line has the blanks up to the margin.
            for _ in 6 + ompc_source::encode(&text[field]).len()..width {
                match (joiner.hollerith, joiner.quote) {
                    (1.., _) => joiner.push_hollerith(' ', span.end),
                    (_, Some(_)) => joiner.push(' ', span.end),
                    _ => break,
                }
            }
        }
    }
    joiner.finish();
    joiner.done
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, form: Form) -> Vec<String> {
        let show = |s: &Statement| {
            format!(
                "{}{}{}",
                if s.is_directive { "$" } else { "" },
                s.label.map_or(String::new(), |l| format!("{l}:")),
                s.text
            )
        };
        statements(&SourceText::new("a.f", text), form, false).iter().map(show).collect()
    }

    #[test]
    fn free_form_joins_and_splits() {
        let text = "X = 'A!&\n  ! note\n &b' // Y&\n&Z; 10 go to 5 ! why\n!$OMP target &\n!$omp map(a)\n!$ n = 1\n!$acc loop\n";
        assert_eq!(read(text, Form::Free), ["x = 'A!b' // yz", "10:go to 5", "$target   map(a)", "n = 1"]);
    }

    #[test]
    fn hollerith_text_in_a_format_is_quoted() {
        let form = Form::Fixed { width: 72, debug_lines_are_code: false };
        assert_eq!(read("    9 FORMAT(1X,7HIt's; !,I2,2H )", form), ["9:format(1x,'It''s; !',i2,' )'"]);
    }

    #[test]
    fn fixed_form_follows_the_columns() {
        let text = format!(
            "{:72}SEQ\n     $MAX\nC note\n 1 0\tA = B\n\t1+C\n*$OMP TAR GET\nC$OMP+ IF(X)\nC$    N=1\n",
            "      DO 3 0 I = 1, N"
        );
        let form = Form::Fixed { width: 72, debug_lines_are_code: false };
        assert_eq!(read(&text, form), ["do30i=1,nmax", "10:a=b+c", "$targetif(x)", "n=1"]);
    }
}
