//! The bracketed notation under the text form: reading it, and laying it out.

use std::fmt::Write;

#[derive(Clone, Debug)]
pub enum Node {
    Atom(String),
    Quoted(Vec<u8>),
    /// `(tag ...)`
    Form(Vec<Node>),
    /// `[...]`
    List(Vec<Node>),
}

const WIDTH: usize = 110;
const MAX_INDENT: usize = 60;
const MAX_DEPTH: usize = 20_000;

pub fn read(text: &str) -> Result<Vec<Node>, String> {
    let mut open: Vec<(u8, Vec<Node>)> = Vec::new();
    let mut items = Vec::new();
    let mut rest = text.as_bytes();
    let fail = |rest: &[u8], what: &str| {
        let line = text.as_bytes()[..text.len() - rest.len()].iter().filter(|&&byte| byte == b'\n').count() + 1;
        format!("line {line}: {what}")
    };
    while let [byte, after @ ..] = rest {
        rest = match byte {
            b';' => &rest[rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len())..],
            b'(' | b'[' if open.len() == MAX_DEPTH => return Err(fail(rest, "nested too deeply")),
            b'(' | b'[' => {
                open.push((*byte, std::mem::take(&mut items)));
                after
            }
            b')' | b']' => {
                let (node, outer) = match (open.pop(), byte) {
                    (Some((b'(', outer)), b')') => (Node::Form(items), outer),
                    (Some((b'[', outer)), b']') => (Node::List(items), outer),
                    _ => return Err(fail(rest, "unmatched bracket")),
                };
                items = outer;
                items.push(node);
                after
            }
            b'"' => {
                let (bytes, after) = unquote(after).ok_or_else(|| fail(rest, "malformed string"))?;
                items.push(Node::Quoted(bytes));
                after
            }
            _ if byte.is_ascii_whitespace() => after,
            _ => {
                let ends = |byte: &u8| byte.is_ascii_whitespace() || b"()[]\";".contains(byte);
                let (atom, after) = rest.split_at(rest.iter().position(ends).unwrap_or(rest.len()));
                items.push(Node::Atom(String::from_utf8_lossy(atom).into()));
                after
            }
        };
    }
    if open.is_empty() { Ok(items) } else { Err(fail(rest, "unclosed bracket")) }
}

fn unquote(mut rest: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut bytes = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] => return None,
            [b'"', after @ ..] => return Some((bytes, after)),
            [b'\\', after @ ..] => (u8::from_str_radix(str::from_utf8(after.get(..2)?).ok()?, 16).ok()?, &after[2..]),
            [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}

impl Node {
    pub fn atom(text: impl ToString) -> Node {
        Node::Atom(text.to_string())
    }

    pub fn key(&self) -> Option<&str> {
        if let Node::Atom(atom) = self { atom.strip_prefix(':') } else { None }
    }

    /// What is left of `room` after this node on one line.
    fn fits(&self, room: usize) -> Option<usize> {
        match self {
            Node::Atom(atom) => room.checked_sub(atom.len()),
            Node::Quoted(bytes) => room.checked_sub(bytes.len() + 2),
            Node::Form(items) | Node::List(items) => {
                items.iter().try_fold(room.checked_sub(1)?, |room, item| item.fits(room.checked_sub(1)?))
            }
        }
    }

    pub fn write(&self, indent: usize, out: &mut String) {
        let (items, brackets) = match self {
            Node::Atom(atom) => return out.push_str(atom),
            Node::Quoted(bytes) => {
                out.push('"');
                for &byte in bytes {
                    if (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte) {
                        out.push(byte.into());
                    } else {
                        let _ = write!(out, "\\{byte:02x}");
                    }
                }
                return out.push('"');
            }
            Node::Form(items) => (items, ['(', ')']),
            Node::List(items) => (items, ['[', ']']),
        };
        let flat = self.fits(WIDTH - indent).is_some();
        let inner = (indent + 2).min(MAX_INDENT);
        out.push(brackets[0]);
        let mut broken = false;
        for (index, item) in items.iter().enumerate() {
            let after_key = index > 0 && items[index - 1].key().is_some();
            let simple = matches!(item, Node::Atom(_) | Node::Quoted(_)) && item.key().is_none();
            if !flat && !after_key && (broken || !simple) {
                broken = true;
                let _ = write!(out, "\n{:inner$}", "");
            } else if index > 0 {
                out.push(' ');
            }
            item.write(inner, out);
        }
        out.push(brackets[1]);
    }

    /// The start of the node, for an error message.
    pub fn excerpt(&self) -> String {
        let mut text = String::new();
        self.write(0, &mut text);
        format!("`{}`", text.split_whitespace().take(8).collect::<Vec<_>>().join(" "))
    }
}
