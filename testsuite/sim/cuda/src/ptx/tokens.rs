//! Words, numbers, strings and punctuation. An opcode is one word with its modifiers; each directive is its own.

use ompc_sim::{Result, fault, require};

pub struct Tokens<'a> {
    /// With their lines.
    tokens: Vec<(&'a str, u32)>,
    next: usize,
}

fn token_length(rest: &str) -> usize {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"_$%".contains(&byte);
    let bytes = rest.as_bytes();
    match bytes[0] {
        b'"' => rest[1..].find('"').map_or(rest.len(), |end| end + 2),
        b'.' => 1 + bytes[1..].iter().take_while(|&&byte| is_word(byte)).count(),
        first if is_word(first) => {
            let is_scope = |at: usize| bytes[at..].starts_with(b"::") || bytes[at - 1..].starts_with(b"::");
            (1..bytes.len())
                .find(|&at| !(is_word(bytes[at]) || bytes[at] == b'.' || is_scope(at)))
                .unwrap_or(bytes.len())
        }
        _ => rest.chars().next().map_or(1, char::len_utf8),
    }
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Tokens<'a> {
        let (mut tokens, mut rest, mut line) = (Vec::new(), text, 1);
        while let Some(first) = rest.bytes().next() {
            let skipped = match first {
                _ if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
                _ if rest.starts_with("/*") => rest.find("*/").map_or(rest.len(), |end| end + 2),
                _ => usize::from(first.is_ascii_whitespace()),
            };
            let (token, later) = rest.split_at(if skipped > 0 { skipped } else { token_length(rest) });
            if skipped == 0 {
                tokens.push((token, line));
            }
            line += token.bytes().filter(|&byte| byte == b'\n').count() as u32;
            rest = later;
        }
        Tokens { tokens, next: 0 }
    }

    /// Empty at the end.
    pub fn peek(&self) -> &'a str {
        self.peek_ahead(0)
    }

    pub fn peek_ahead(&self, distance: usize) -> &'a str {
        self.tokens.get(self.next + distance).map_or("", |&(token, _)| token)
    }

    /// Of the token last taken.
    pub fn line(&self) -> u32 {
        self.tokens.get(self.next.saturating_sub(1)).map_or(1, |&(_, line)| line)
    }

    pub fn take(&mut self) -> Result<&'a str> {
        let token = self.peek();
        require!(!token.is_empty(), BadImage, "the text ends too soon");
        self.next += 1;
        Ok(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let matches = self.peek() == token;
        self.next += usize::from(matches);
        matches
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        require!(self.eat(token), BadImage, "expected `{token}`, but found `{}`", self.peek());
        Ok(())
    }

    pub fn skip_line(&mut self) {
        let line = self.line();
        self.next += self.tokens[self.next..].iter().take_while(|token| token.1 == line).count();
    }

    pub fn skip_past(&mut self, token: &str) -> Result<()> {
        while self.take()? != token {}
        Ok(())
    }

    pub fn integer(&mut self) -> Result<i64> {
        let is_negative = self.eat("-");
        let token = self.take()?;
        let digits = token.trim_end_matches('U');
        let value = match digits.as_bytes() {
            [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
            [b'0', b'b' | b'B', ..] => u64::from_str_radix(&digits[2..], 2),
            [b'0', _, ..] => u64::from_str_radix(digits, 8),
            _ => digits.parse(),
        };
        let value = value.map_err(|_| fault!(BadImage, "`{token}` is not an integer"))? as i64;
        Ok(if is_negative { value.wrapping_neg() } else { value })
    }

    /// A size or a count.
    pub fn natural(&mut self) -> Result<u32> {
        let value = self.integer()?;
        u32::try_from(value)
            .ok()
            .filter(|&value| value <= 1 << 30)
            .ok_or_else(|| fault!(BadImage, "{value} is out of range"))
    }

    /// `+8`, `+-8`, `-8` or nothing.
    pub fn offset(&mut self) -> Result<i64> {
        if self.eat("+") || self.peek() == "-" { self.integer() } else { Ok(0) }
    }

    pub fn is_at_number(&self) -> bool {
        self.peek().starts_with(|c: char| c.is_ascii_digit() || c == '-')
    }
}
