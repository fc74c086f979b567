//! Preprocessed C or C++ as tokens. Line markers and foreign pragmas drop out here.

use ompc_source::Span;

use super::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Number,
    Character,
    String,
    Punctuation,
    /// A whole `#pragma omp` or `acc` line. Its tokens follow, then `End`.
    Directive,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'s> {
    pub kind: Kind,
    pub text: &'s str,
    pub span: Span,
    /// The alignment that a `#pragma pack` caps members at, or zero.
    pub packed: u32,
}

pub(super) const ACC: &str = "#pragma acc";

#[rustfmt::skip]
const LONG_PUNCTUATION: &[&str] = &[
    "...", "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
];

#[rustfmt::skip]
const OPERATOR_WORDS: &[(&str, &str)] = &[
    ("and", "&&"), ("or", "||"), ("not", "!"), ("xor", "^"), ("bitand", "&"), ("bitor", "|"), ("compl", "~"),
    ("not_eq", "!="), ("and_eq", "&="), ("or_eq", "|="), ("xor_eq", "^="),
];

pub(super) fn tokenize(text: &str, Dialect { openacc, cxx }: Dialect) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut packing = Packing::default();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let span = Span::new(start, start + line.trim_end_matches('\n').len());
        start += line.len();
        let packed = packing.cap;
        // A raw string may reach into this line.
        let taken = tokens.last().map_or(0, |token| token.span.end);
        let Some(rest) = line.trim_start().strip_prefix('#').filter(|_| taken <= span.start) else {
            tokenize_line(text, Span::new(taken.clamp(span.start, span.end), span.end), packed, cxx, &mut tokens);
            continue;
        };
        let mut words = Vec::new();
        if rest.trim_start().starts_with("pragma") {
            tokenize_line(text, span, packed, cxx, &mut words);
        }
        match words.get(2).map(|word| word.text) {
            Some(sentinel @ ("omp" | "acc")) if openacc || sentinel == "omp" => {
                let text = if sentinel == "omp" { "#pragma omp" } else { ACC };
                tokens.push(Token { kind: Kind::Directive, text, span, packed });
                tokens.extend(&words[3..]);
                tokens.push(Token { kind: Kind::End, text: "", span: Span::new(span.end, span.end), packed });
            }
            Some("pack") => packing.follow(&words[3..]),
            _ => {}
        }
    }
    let end = text.trim_end().len();
    tokens.push(Token { kind: Kind::End, text: "", span: Span::new(end, end), packed: 0 });
    tokens
}

/// The state of `#pragma pack`.
#[derive(Default)]
struct Packing<'s> {
    cap: u32,
    /// What each `push` saved, with its label.
    saved: Vec<(Option<&'s str>, u32)>,
}

impl<'s> Packing<'s> {
    /// Like gcc, it ignores a `pop` that has a number or nothing to restore.
    fn follow(&mut self, tokens: &[Token<'s>]) {
        let mut words = tokens.iter().filter(|token| token.kind == Kind::Word).map(|token| token.text);
        let number =
            tokens.iter().find(|token| token.kind == Kind::Number).map(|token| token.text.trim_start_matches("0x"));
        match (words.next(), words.next(), number.map(str::parse)) {
            (_, _, Some(Err(_) | Ok(3 | 5..=7 | 9..=15 | 17..))) => {}
            (None, _, cap) => self.cap = cap.and_then(Result::ok).unwrap_or(0),
            (Some("push"), label, cap) => {
                self.saved.push((label, self.cap));
                self.cap = cap.and_then(Result::ok).unwrap_or(self.cap);
            }
            (Some("pop"), label, None) => {
                let labelled = self.saved.iter().rposition(|saved| label.is_some() && saved.0 == label);
                self.saved.truncate(labelled.map_or(usize::MAX, |at| at + 1));
                self.cap = self.saved.pop().map_or(self.cap, |saved| saved.1);
            }
            _ => {}
        }
    }
}

/// The end of the raw string whose opening quote is at `quote`.
fn raw_string_end(text: &str, quote: usize) -> Option<usize> {
    let delimiter = &text[quote + 1..][..text[quote + 1..].bytes().take(17).position(|byte| byte == b'(')?];
    let closing = format!("){delimiter}\"");
    Some(quote + text[quote..].find(&closing)? + closing.len())
}

fn tokenize_line<'s>(text: &'s str, line: Span, packed: u32, cxx: bool, tokens: &mut Vec<Token<'s>>) {
    let bytes = &text.as_bytes()[..line.end];
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | 0x80..);
    let mut at = line.start;
    while let Some(&first) = bytes.get(at) {
        let start = at;
        at += 1;
        let kind = if first.is_ascii_whitespace() || first == 0x0b {
            continue;
        } else if first.is_ascii_digit() || first == b'.' && bytes.get(at).is_some_and(u8::is_ascii_digit) {
            let in_exponent = |at: usize| b"+-".contains(&bytes[at]) && b"eEpP".contains(&bytes[at - 1]);
            let separates =
                |at: usize| cxx && bytes[at] == b'\'' && bytes.get(at + 1).is_some_and(|&next| is_word(next));
            while at < line.end && (is_word(bytes[at]) || bytes[at] == b'.' || in_exponent(at) || separates(at)) {
                at += 1;
            }
            Kind::Number
        } else if is_word(first) || first == b'"' || first == b'\'' {
            at = start + bytes[start..].iter().take_while(|&&byte| is_word(byte)).count();
            match bytes.get(at) {
                Some(&quote @ (b'"' | b'\'')) if matches!(&text[start..at], "" | "L" | "u" | "U" | "u8") => {
                    at += 1;
                    while at < line.end && bytes[at] != quote {
                        at += if bytes[at] == b'\\' { 2 } else { 1 };
                    }
                    at = (at + 1).min(line.end);
                    if quote == b'"' { Kind::String } else { Kind::Character }
                }
                Some(b'"') if cxx && matches!(&text[start..at], "R" | "LR" | "uR" | "UR" | "u8R") => {
                    at = raw_string_end(text, at).unwrap_or(line.end);
                    Kind::String
                }
                _ if cxx && let Some(&(_, text)) = OPERATOR_WORDS.iter().find(|it| it.0 == &text[start..at]) => {
                    tokens.push(Token { kind: Kind::Punctuation, text, span: Span::new(start, at), packed });
                    continue;
                }
                _ => Kind::Word,
            }
        } else if cxx && bytes[start..].starts_with(b"::") {
            at += 1;
            Kind::Punctuation
        } else if cxx && bytes[start..].starts_with(b">>") && bytes.get(start + 2) != Some(&b'=') {
            // It may end two templates, so only an expression joins the halves.
            Kind::Punctuation
        } else {
            at = start
                + LONG_PUNCTUATION.iter().find(|p| bytes[start..].starts_with(p.as_bytes())).map_or(1, |p| p.len());
            Kind::Punctuation
        };
        tokens.push(Token { kind, text: &text[start..at], span: Span::new(start, at), packed });
    }
}
