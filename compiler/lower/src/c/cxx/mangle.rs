//! The Itanium ABI's names for functions and variables, so that a linker finds in an archive what device code uses.

use ompc_ir::Type;
use ompc_parse::Name;
use ompc_parse::c::ast::{self, StorageClass, UNNAMED_NAMESPACE, last_word};

use crate::c::types::{Kind, Length, Rank, Reference, Signature, Ty};

const OPERATORS: &str = "+ pl - mi * ml / dv % rm & an | or ^ eo ~ co ! nt == eq != ne < lt > gt <= le >= ge << ls >> rs && aa \
    || oo ++ pp -- mm += pL -= mI *= mL /= dV %= rM &= aN |= oR ^= eO <<= lS >>= rS";

#[derive(Default)]
struct Mangler {
    text: String,
    /// What a later part may refer back to, each as it would be written in full.
    seen: Vec<String>,
    writes_in_full: bool,
}

fn words(path: &str) -> Vec<String> {
    path.split("::").filter(|word| !word.is_empty()).map(|word| format!("{}{word}", word.len())).collect()
}

impl Mangler {
    fn refer_back(&mut self, full: &str) -> bool {
        let Some(index) = self.seen.iter().position(|seen| seen == full).filter(|_| !self.writes_in_full) else {
            return false;
        };
        let digits = std::iter::successors(index.checked_sub(1), |rest| Some(rest / 36).filter(|&rest| rest > 0));
        let digits: Vec<char> = digits.filter_map(|rest| char::from_digit(rest as u32 % 36, 36)).collect();
        self.text += &format!("S{}_", digits.iter().rev().collect::<String>().to_ascii_uppercase());
        true
    }

    fn name(&mut self, words: &[String], is_type: bool) {
        if is_type && self.refer_back(&words.concat()) {
            return;
        }
        self.text += if words.len() > 1 { "N" } else { "" };
        let known = (1..words.len()).rev().find(|&count| self.refer_back(&words[..count].concat())).unwrap_or(0);
        for count in known + 1..=words.len() {
            self.text += &words[count - 1];
            self.seen.extend((is_type || count < words.len()).then(|| words[..count].concat()));
        }
        self.text += if words.len() > 1 { "E" } else { "" };
    }

    fn parameters(&mut self, signature: &Signature) {
        signature.params.iter().for_each(|param| self.ty(&param.as_parameter()));
        self.text += if signature.variadic {
            "z"
        } else if signature.params.is_empty() {
            "v"
        } else {
            ""
        };
    }

    fn ty(&mut self, ty: &Ty) {
        let qualifiers = [(ty.is_restrict, "r"), (ty.is_volatile, "V"), (ty.is_const, "K")]
            .map(|(has, code)| if has { code } else { "" })
            .concat();
        let path = if let Kind::Record(record) = ty.kind() {
            Some(&record.path)
        } else {
            ty.enumeration.as_ref().map(|it| &it.path)
        };
        let real = |part: &Type| if *part == Type::F32 { "f" } else { "d" };
        let (prefix, inner) = match (ty.reference, ty.kind()) {
            (Some(kind), _) => ((if kind == Reference::Lvalue { "R" } else { "O" }).to_string(), ty.referent()),
            _ if !qualifiers.is_empty() => (qualifiers, ty.as_parameter()),
            _ if let Some(path) = path => return self.name(&words(path.get().map_or("unnamed", |path| path)), true),
            (_, Kind::Pointer(pointee)) => ("P".into(), pointee.clone()),
            (_, Kind::Array(element, Length::Fixed(count))) => (format!("A{count}_"), element.clone()),
            (_, Kind::Array(element, _)) => ("A_".into(), element.clone()),
            (_, Kind::Complex(part)) => ("C".into(), Ty::float(*part)),
            (_, Kind::Function(signature)) => ("F".into(), signature.result.clone()),
            (_, Kind::Void) => return self.text += "v",
            (_, Kind::Float(part)) => return self.text += real(part),
            (_, Kind::Integer(rank, signed)) => {
                let codes = ["bb", "cc", "ha", "ts", "ji", "ml", "yx"][*rank as usize];
                return self.text += &codes[usize::from(*signed && *rank != Rank::Bool)..][..1];
            }
            // Device code can only pass these on, and every file names them alike.
            _ => return self.name(&words(&ty.to_string().replace(|c: char| !c.is_ascii_alphanumeric(), "_")), true),
        };
        let write = |mangler: &mut Mangler| {
            mangler.text += &prefix;
            mangler.ty(&inner);
            if let (Kind::Function(signature), "F") = (ty.kind(), &*prefix) {
                mangler.parameters(signature);
                mangler.text += "E";
            }
        };
        if self.writes_in_full {
            return write(self);
        }
        let mut full = Mangler { writes_in_full: true, ..Mangler::default() };
        write(&mut full);
        if !self.refer_back(&full.text) {
            write(self);
            self.seen.push(full.text);
        }
    }
}

pub fn function_symbol(name: &Name, signature: &Signature) -> String {
    let (mut mangler, mut words) = (Mangler { text: "_Z".into(), ..Mangler::default() }, words(name));
    let codes: Vec<&str> = OPERATORS.split_whitespace().collect();
    let operator =
        last_word(name).strip_prefix("operator").and_then(|sign| codes.chunks(2).find(|pair| pair[0] == sign));
    if let Some((pair, last)) = operator.zip(words.last_mut()) {
        let unary = [("+", "ps"), ("-", "ng"), ("*", "de"), ("&", "ad")]
            .into_iter()
            .find(|it| it.0 == pair[0] && signature.params.len() == 1);
        *last = unary.map_or(pair[1], |it| it.1).into();
    }
    mangler.name(&words, false);
    mangler.parameters(signature);
    mangler.text
}

/// With whether other files cannot see it.
pub fn variable_symbol(
    name: &Name,
    ty: &Ty,
    specifiers: &ast::Specifiers,
    declarator: &ast::Declarator,
) -> (String, bool) {
    let ast::Linkage { is_c, namespaces, is_member } = &*declarator.linkage;
    let is_constant = ty.innermost().is_const && specifiers.storage != StorageClass::Extern && !specifiers.is_inline;
    let is_static = !is_member && (specifiers.storage == StorageClass::Static || is_constant);
    let word = last_word(name);
    if !is_static && (*is_c && !is_member || namespaces.is_empty()) {
        return (word.into(), specifiers.is_inline && ty.innermost().is_const);
    }
    let own = format!("{}{}{word}", if is_static { "L" } else { "" }, word.len());
    let mut mangler = Mangler { text: "_Z".into(), ..Mangler::default() };
    mangler.name(&namespaces.iter().flat_map(|it| words(it)).chain([own]).collect::<Vec<_>>(), false);
    // Each file has its own copy of a constant that a header defines.
    let is_repeated =
        (*is_member || specifiers.is_inline) && ty.innermost().is_const && declarator.initializer.is_some();
    (mangler.text, is_static || is_repeated || namespaces.iter().any(|it| **it == *UNNAMED_NAMESPACE))
}
