//! Formats a kernel's `printf` with the host's libc, one conversion at a time.

use std::ffi::{c_char, c_int};

use crate::console::Value;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Writes through C's `stdout`, so that the order with the host's own output holds.
pub fn print(values: &[Value]) {
    if let [Value::Bytes(template), arguments @ ..] = values {
        let text = format(template, arguments);
        // SAFETY: the text is as long as stated.
        unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
    }
}

/// A conversion that is malformed, or lacks an argument of its kind, is printed as it stands.
fn format(template: &[u8], arguments: &[Value]) -> Vec<u8> {
    let mut rest = template.split(|&byte| byte == 0).next().unwrap_or_default();
    let mut arguments = arguments.iter().copied();
    let mut output = Vec::new();
    while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
        output.extend_from_slice(&rest[..percent]);
        rest = &rest[percent..];
        let modifiers = rest[1..].iter().take_while(|byte| b"-+ #0'123456789.*hlLqjzt".contains(byte)).count();
        let specification;
        (specification, rest) = rest.split_at((modifiers + 2).min(rest.len()));
        output.extend(convert(specification, &mut arguments).unwrap_or_else(|| specification.to_vec()));
    }
    output.extend_from_slice(rest);
    output
}

fn convert<'a>(specification: &[u8], arguments: &mut impl Iterator<Item = Value<'a>>) -> Option<Vec<u8>> {
    let [b'%', modifiers @ .., conversion] = specification else { return None };
    if *conversion == b'%' {
        return Some(vec![b'%']);
    }
    let (layout, size) = modifiers.split_at(modifiers.iter().take_while(|byte| !byte.is_ascii_alphabetic()).count());
    let mut prefix = vec![b'%'];
    for &byte in layout {
        if byte != b'*' {
            prefix.push(byte);
            continue;
        }
        let Value::Word(&number) = arguments.next()? else { return None };
        if prefix.ends_with(b".") && (number as c_int) < 0 {
            prefix.pop();
        } else {
            prefix.extend((number as c_int).to_string().bytes());
        }
    }
    macro_rules! with_libc {
        ($size:expr, $value:expr) => {{
            let template = [&prefix, &$size[..], &[*conversion, 0]].concat();
            // SAFETY: the template has one conversion, which takes a value of this type.
            sized(|buffer, length| unsafe { libc::snprintf(buffer, length, template.as_ptr().cast(), $value) })
        }};
    }
    match (conversion, arguments.next()?) {
        (b'd' | b'i' | b'u' | b'o' | b'x' | b'X', Value::Word(&word)) => match size {
            b"" | b"h" | b"hh" => with_libc!(size, word as c_int),
            _ => with_libc!(b"ll", word),
        },
        (b'c', Value::Word(&word)) => with_libc!(b"", word as c_int),
        (b'p', Value::Word(&word)) => with_libc!(b"", word as *const u8),
        (b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'a' | b'A', Value::Word(&word)) => {
            with_libc!(b"", f64::from_bits(word))
        }
        (b's', Value::Bytes(bytes)) => {
            let text = [bytes, &[0]].concat();
            with_libc!(b"", text.as_ptr())
        }
        _ => None,
    }
}

/// Calls `snprintf` for the length, and then for the text.
fn sized(snprintf: impl Fn(*mut c_char, usize) -> c_int) -> Option<Vec<u8>> {
    let length = usize::try_from(snprintf(std::ptr::null_mut(), 0)).ok()?;
    let mut text = vec![0u8; length + 1];
    snprintf(text.as_mut_ptr().cast(), text.len());
    text.truncate(length);
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::Value::{Bytes, Word};
    use super::*;

    fn formatted(template: &str, arguments: &[Value]) -> String {
        String::from_utf8(format(template.as_bytes(), arguments)).unwrap()
    }

    #[test]
    fn follows_c() {
        let (minus_one, half) = (u64::MAX, 0.5f64.to_bits());
        assert_eq!(formatted("%d %u %hhu %lx%%", &[Word(&minus_one); 4]), "-1 4294967295 255 ffffffffffffffff%");
        assert_eq!(
            formatted("%*.*f|%.*Lg", &[Word(&6), Word(&2), Word(&half), Word(&minus_one), Word(&half)]),
            "  0.50|0.5"
        );
        assert_eq!(formatted("%-5.3s|%c\n", &[Bytes(b"abcdef"), Word(&65)]), "abc  |A\n");
    }

    #[test]
    fn leaves_what_it_cannot_convert() {
        assert_eq!(formatted("%s %n %d %", &[Word(&1), Word(&2)]), "%s %n %d %");
    }
}
