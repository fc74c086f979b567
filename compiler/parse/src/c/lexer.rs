//! Preprocessed C as tokens. Line markers and foreign pragmas drop out here.

use ompc_source::Span;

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

pub(super) fn tokenize(text: &str, openacc: bool) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut packing = vec![0];
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let span = Span::new(start, start + line.trim_end_matches('\n').len());
        start += line.len();
        let packed = packing.last().copied().unwrap_or(0);
        let Some(rest) = line.trim_start().strip_prefix('#') else {
            tokenize_line(text, span, packed, &mut tokens);
            continue;
        };
        let mut words = Vec::new();
        if rest.trim_start().starts_with("pragma") {
            tokenize_line(text, span, packed, &mut words);
        }
        match words.get(2).map(|word| word.text) {
            Some(sentinel @ ("omp" | "acc")) if openacc || sentinel == "omp" => {
                let text = if sentinel == "omp" { "#pragma omp" } else { ACC };
                tokens.push(Token { kind: Kind::Directive, text, span, packed });
                tokens.extend(&words[3..]);
                tokens.push(Token { kind: Kind::End, text: "", span: Span::new(span.end, span.end), packed });
            }
            Some("pack") => follow_pack(&words, &mut packing),
            _ => {}
        }
    }
    let end = text.trim_end().len();
    tokens.push(Token { kind: Kind::End, text: "", span: Span::new(end, end), packed: 0 });
    tokens
}

fn follow_pack(words: &[Token], packing: &mut Vec<u32>) {
    let says = |text: &str| words.iter().any(|word| word.text == text);
    let sets = words.iter().find_map(|word| word.text.parse().ok().filter(|cap: &u32| cap.is_power_of_two()));
    let current = packing.pop().unwrap_or(0);
    if says("push") {
        packing.extend([current, sets.unwrap_or(current)]);
    } else if !says("pop") {
        packing.push(sets.unwrap_or(0));
    }
}

fn tokenize_line<'s>(text: &'s str, line: Span, packed: u32, tokens: &mut Vec<Token<'s>>) {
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
            while at < line.end && (is_word(bytes[at]) || bytes[at] == b'.' || in_exponent(at)) {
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
                _ => Kind::Word,
            }
        } else {
            at = start
                + LONG_PUNCTUATION.iter().find(|p| bytes[start..].starts_with(p.as_bytes())).map_or(1, |p| p.len());
            Kind::Punctuation
        };
        tokens.push(Token { kind, text: &text[start..at], span: Span::new(start, at), packed });
    }
}
